"""`cost` and `devices`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tinypareto.api.experiments import Source, open_document
from tinypareto.constraints.device import Device, builtin_devices, load_device
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.sheet import CostSheet, cost_sheet
from tinypareto.constraints.target import Target
from tinypareto.errors import KeyPath, UserError
from tinypareto.network.layers import InvalidArchitectureError
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.settings.document import Document

MAX_MODEL_BYTES = 256 * 1024**2


def devices() -> list[Device]:
    """The built-in device profiles."""
    return builtin_devices()


def cost(
    source: Source,
    *,
    device: str | None = None,
    runtime: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> CostSheet:
    """The costs of an int8 .tflite file, or of an experiment whose knobs are all fixed."""
    if isinstance(source, Mapping) or Path(source).suffix.lower() in (".yaml", ".yml"):
        given = {
            "device": device and load_device(device, Path.cwd()).model_dump(mode="json"),
            "runtime": runtime,
        }
        document = open_document(
            source, {**(overrides or {}), **{key: value for key, value in given.items() if value}}
        )
        with document.blame():
            return _experiment_cost(document)
    if overrides:
        raise UserError("--set changes an experiment file, and a .tflite file has no settings.")
    target = tflite_target(load_device(device or "esp32", Path.cwd()), runtime)
    return cost_sheet(read_tflite(read_model(source)), target, Limits().on(target.device))


def tflite_target(device: Device, runtime: str | None) -> Target:
    """The target of a .tflite file."""
    if not (target := Target(device, runtime)).int8:
        raise UserError(f"{device.name} runs FP16 only, and no .tflite file. Run a search with that device.")
    return target


def read_model(path: str | PathLike[str]) -> bytes:
    try:
        if Path(path).stat().st_size > MAX_MODEL_BYTES:
            raise UserError(f"{path} is larger than {MAX_MODEL_BYTES // 1024**2} MB, the limit for a model.")
        return Path(path).read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def _experiment_cost(document: Document) -> CostSheet:
    from tinypareto.experiment.parsing import parse_experiment
    from tinypareto.runners.plan import make_space, with_data
    from tinypareto.search_spaces.networks import Members

    experiment = parse_experiment(document)
    if len(experiment.targets) > 1:
        raise UserError("costs belong to one runtime. Choose it with --runtime.", ("runtime",))
    experiment, dataset, origin = with_data(experiment)
    space = make_space(experiment, dataset, origin)
    searched: list[KeyPath] = [("space", name) for name in space.family.knobs]
    searched += [(*b.key, field) for b in (*space.preprocess, space.compression) for field in b.searched]
    if searched:
        names = [".".join(map(str, key)) for key in searched]
        # A stage's or a layer's knob is not named by its key.
        plain = not space.family.knobs or (
            isinstance(space.family, Members) and space.family.template.searched
        )
        override = f" or with --set {names[0]}=VALUE" if plain else ""
        raise UserError(
            f"costs belong to one network, and these are searched: {', '.join(names)}. Fix each, in the "
            f"file{override}. 'search check' tells what share of a space fits.",
            searched[0],
        )
    try:
        candidate = space.candidate({name: knob.at(0) for name, knob in space.knobs.items()})
    except InvalidArchitectureError as error:
        raise UserError(f"{error}.", ("space",)) from None
    pipeline, limits = candidate.pipeline, experiment.limits
    around = (pipeline.held_bytes, pipeline.flops, candidate.task.labels == "boxes")
    sparsity = candidate.compression.magnitude_pruning
    return cost_sheet(lower(candidate.shipped), experiment.target, limits, *around, sparsity)
