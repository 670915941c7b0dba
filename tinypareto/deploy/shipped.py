"""A model's folder, read back and run on this machine as the device would run it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.deploy.backend import Backend, Model
from tinypareto.deploy.backends import BACKENDS
from tinypareto.deploy.manifest import MANIFEST, MODEL, BareManifest, Manifest, digest
from tinypareto.errors import UserError
from tinypareto.objectives.task import Array, Decoder

_BLOCK_VALUES = 2**24  # preprocessed at a time


@dataclass(frozen=True, eq=False)
class Shipped:
    files: Model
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
        damaged = UserError(f"{folder / MANIFEST} is damaged, or was written by a later tinypareto.")
        if (backend := BACKENDS.get(manifest.runtime)) is None:
            raise damaged
        try:
            files = {name: (folder / name).read_bytes() for name in backend.files}
        except OSError as error:
            raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from None
        if manifest.sha256 not in (None, digest(files.values())):
            named = " or ".join(str(folder / name) for name in files)
            raise UserError(f"{named} is not the file that {MANIFEST} describes. Export it again.")
        ends = backend.ends(files)
        with suppress(KeyError, TypeError, ValueError, UserError):
            fitted, decoder = FittedPipeline.from_json(manifest.preprocess), manifest.decoder()
            if ends == (fitted.pipeline.output_shape, decoder.size):
                return cls(files, manifest, fitted, decoder)
        raise damaged

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.manifest.runtime]

    @property
    def model(self) -> bytes:
        """The .tflite file."""
        if MODEL not in self.files:
            raise UserError(
                f"{self.manifest.id} is an FP16 model for {self.manifest.device.name}, and this takes an "
                "int8 one. Name a model of a search for an ESP32."
            )
        return self.files[MODEL]

    def outputs(self, x: Array) -> Array:
        """The network's outputs for raw samples."""
        block = max(1, _BLOCK_VALUES // max(grid.size for grid in self.preprocess.pipeline.grids))
        inputs = (self.preprocess.apply(x[start : start + block]) for start in range(0, len(x), block))
        return np.concatenate([self.backend.run(self.files, values) for values in inputs])


def read_bare(folder: Path) -> BareManifest | None:
    """The manifest, if the folder was exported from a .tflite file."""
    try:
        return BareManifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return None
