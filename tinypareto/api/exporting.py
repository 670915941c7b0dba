"""`export`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tinypareto.api.costing import open_target, read_model
from tinypareto.api.places import Location, find_model, holds
from tinypareto.constraints.target import Target
from tinypareto.deploy.bundle import bundle_files
from tinypareto.deploy.manifest import MODEL
from tinypareto.deploy.results import Bundle
from tinypareto.deploy.retarget import adopt, retarget
from tinypareto.deploy.shipped import Shipped, read_bare
from tinypareto.deploy.verify import VerificationError, verify
from tinypareto.errors import UserError
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.store.files import write_folder

VERIFIED_INPUTS = 2


def export(
    source: Location,
    model_id: str | None = None,
    *,
    out: Location,
    device: str | None = None,
    runtime: str | None = None,
) -> Bundle:
    """Verify a model of a run, a model's folder or an int8 .tflite file, and write its bundle to `out`."""
    path, target, manifest = find_model(Path(source), model_id), open_target(device, runtime), None
    if not path.is_dir():
        model, cost = adopt(read_model(path), target)
    elif bare := read_bare(path):
        target = target if device else Target(bare.device, target.runtime)
        model, cost = adopt(read_model(path / MODEL), target)
    else:
        shipped = Shipped.read(path)
        target = target if device else Target(shipped.manifest.device, target.runtime)
        model, manifest = retarget(shipped, target)
        manifest, cost = manifest.model_copy(update={"artifacts": (MODEL,)}), manifest.cost
    shape = (VERIFIED_INPUTS, *read_tflite(model).input_shape)
    try:
        verify(model, np.random.default_rng(0).integers(-128, 128, shape, np.int8), target)
    except VerificationError as error:
        raise UserError(f"{path} cannot be exported. {error}") from None
    _write_bundle(Path(out), bundle_files(model, target, manifest))
    return Bundle(Path(out), target.device, cost)


def _write_bundle(out: Path, files: Mapping[str, bytes | str]) -> None:
    folder = out.resolve()
    try:
        if all(holds(folder / name, content) for name, content in files.items()):
            return
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(
                f"{out} holds something else, and was left as it is. Name a new folder with --out."
            )
        if folder == Path.cwd():  # replacing it would strand the user's shell
            raise UserError(f"{out} is the current folder. Name a new one with --out.")
        write_folder(folder, files)
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from None
