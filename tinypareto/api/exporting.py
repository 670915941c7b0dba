"""`export`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tinypareto.api.costing import read_model, tflite_target
from tinypareto.api.places import Location, find_model, holds
from tinypareto.constraints.cost import Cost
from tinypareto.constraints.device import Device, load_device
from tinypareto.constraints.target import Target
from tinypareto.deploy.bundle import bundle_files
from tinypareto.deploy.manifest import MODEL, BareManifest, Manifest
from tinypareto.deploy.results import Bundle
from tinypareto.deploy.retarget import adopt, retarget
from tinypareto.deploy.shipped import Shipped, read_bare
from tinypareto.deploy.verify import VerificationError, verify
from tinypareto.errors import UserError
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.store.files import write_folder

VERIFIED_INPUTS = 2

Files = Mapping[str, bytes | str]


def export(
    source: Location,
    model_id: str | None = None,
    *,
    out: Location,
    device: str | None = None,
    runtime: str | None = None,
) -> Bundle:
    """Verify a model of a run, a model's folder or an int8 .tflite file, and write its bundle to `out`."""
    path, named = find_model(Path(source), model_id), load_device(device, Path.cwd()) if device else None
    try:
        if not path.is_dir():
            target = tflite_target(named or load_device("esp32", Path.cwd()), runtime)
            files, cost = _adopted(path, target)
        elif bare := read_bare(path):
            target = tflite_target(named or bare.device, runtime or _kept_runtime(bare, named))
            files, cost = _adopted(path / MODEL, target)
        else:
            shipped = Shipped.read(path)
            target = Target(
                named or shipped.manifest.device, runtime or _kept_runtime(shipped.manifest, named)
            )
            files, cost = _retargeted(shipped, target)
    except VerificationError as error:
        raise UserError(f"{path} cannot be exported. {error}") from None
    _write_bundle(Path(out), files)
    return Bundle(Path(out), target.device, cost)


def _kept_runtime(manifest: Manifest | BareManifest, device: Device | None) -> str | None:
    """The model's own, unless it moves to another kind of device."""
    return manifest.runtime if device is None or type(device) is type(manifest.device) else None


def _adopted(file: Path, target: Target) -> tuple[Files, Cost]:
    model, cost = adopt(read_model(file), target)
    shape = (VERIFIED_INPUTS, *read_tflite(model).input_shape)
    verify(model, np.random.default_rng(0).integers(-128, 128, shape, np.int8), target)
    return bundle_files(model, target, None), cost


def _retargeted(shipped: Shipped, target: Target) -> tuple[Files, Cost]:
    model, manifest = retarget(shipped, target)
    shape = (VERIFIED_INPUTS, *shipped.preprocess.pipeline.output_shape)
    shipped.backend.verify(model, target, np.random.default_rng(0).standard_normal(shape, np.float32))
    manifest = manifest.model_copy(update={"artifacts": tuple(model)})
    return shipped.backend.bundle(model, target, manifest), manifest.cost


def _write_bundle(out: Path, files: Files) -> None:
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
