"""A model's folder, read back and run on this machine as the device would run it."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.deploy.interpreter import run_float
from tinypareto.deploy.manifest import MANIFEST, MODEL, BareManifest, Manifest
from tinypareto.errors import UserError
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.task import Array, Decoder

_BLOCK_VALUES = 2**24  # preprocessed at a time


@dataclass(frozen=True, eq=False)
class Shipped:
    model: bytes
    manifest: Manifest
    preprocess: FittedPipeline
    decoder: Decoder

    @classmethod
    def read(cls, folder: Path) -> "Shipped":
        if read_bare(folder):
            raise UserError(
                f"{folder} was exported from a .tflite file, so it has no preprocessing and no classes. "
                "Name a model of a run, such as RUN/models/m017."
            )
        manifest = Manifest.read(folder)
        try:
            model = (folder / MODEL).read_bytes()
        except OSError as error:
            raise UserError(f"Cannot read {folder / MODEL}: {error.strerror}.") from None
        if manifest.sha256 not in (None, sha256(model).hexdigest()):
            raise UserError(f"{folder / MODEL} is not the file that {MANIFEST} describes. Export it again.")
        graph = read_tflite(model)
        with suppress(KeyError, TypeError, ValueError, UserError):
            fitted, decoder = FittedPipeline.from_json(manifest.preprocess), manifest.decoder()
            ends = (fitted.pipeline.output_shape, decoder.size)
            if ends == (graph.input_shape, graph.output.size):
                return cls(model, manifest, fitted, decoder)
        raise UserError(f"{folder / MANIFEST} is damaged, or was written by a later tinypareto.")

    def outputs(self, x: Array) -> Array:
        """The network's outputs for raw samples."""
        block = max(1, _BLOCK_VALUES // max(grid.size for grid in self.preprocess.pipeline.grids))
        inputs = (self.preprocess.apply(x[start : start + block]) for start in range(0, len(x), block))
        return np.concatenate([run_float(self.model, values) for values in inputs])


def read_bare(folder: Path) -> BareManifest | None:
    """The manifest, if the folder was exported from a .tflite file."""
    try:
        return BareManifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return None
