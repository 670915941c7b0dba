"""`export`, `predict` and `evaluate`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tinypareto.api.costing import open_target, read_model
from tinypareto.api.experiments import Source, open_document
from tinypareto.constraints.target import Target
from tinypareto.deploy.bundle import bundle_files
from tinypareto.deploy.interpreter import EXACT_KERNELS
from tinypareto.deploy.manifest import MANIFEST, MODEL
from tinypareto.deploy.new_data import NewData, from_arrays, from_dataset, from_file
from tinypareto.deploy.predictions.base import Outputs, Predictions
from tinypareto.deploy.predictions.registry import PREDICTIONS
from tinypareto.deploy.results import Bundle, Evaluation, class_scores
from tinypareto.deploy.retarget import adopt, retarget
from tinypareto.deploy.shipped import Shipped, read_bare
from tinypareto.deploy.verify import VerificationError, verify
from tinypareto.errors import UserError, suggest
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.interval import scores_with_interval
from tinypareto.objectives.task import Array
from tinypareto.reports.deployment import predictions_csv
from tinypareto.store.files import write_file, write_folder
from tinypareto.store.folder import RUN

Location = str | PathLike[str]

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
    path, target, manifest = _find_model(Path(source), model_id), open_target(device, runtime), None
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


def predict(
    model: Location,
    data: Source | Array,
    *,
    x: str | None = None,
    out: Location | None = None,
    group: Any = None,
    gate: float | None = None,
) -> Predictions:
    """Run a model's folder on raw samples: a file, a folder, an array, or an experiment's test set.

    `x` names the file's array of samples, and `out` a CSV file to write. For tracks, `group` parts the
    sequences, as it is given to `evaluate`, and `gate` is how many metres a person may move between two maps.
    """
    shipped = Shipped.read(_model_folder(Path(model)))
    kind = PREDICTIONS[task := shipped.manifest.task]
    if not kind.tracked and (gate is not None or group is not None):
        raise UserError(f"'gate' and 'group' are for tracks, which {task} has none of. Leave them out.")
    if gate is not None and not 0 < gate < np.inf:
        raise UserError(f"A gate of {gate:g} is not valid. Give a number of metres above 0.")
    new = _read(shipped, data, labelled=False, ordered=kind.tracked, x=x, group=group)
    outputs = Outputs(shipped.outputs(new.x), new.names, new.simulated, new.groups, gate)
    found = kind.of(shipped.decoder, outputs)
    if out is not None:
        _write_csv(Path(out), predictions_csv(found))
    return found


def evaluate(
    model: Location, data: Source | Array, y: Any = None, *, x: str | None = None, group: Any = None
) -> Evaluation:
    """Score a model's folder on labelled raw samples, given as to `predict`.

    With an array, `y` and `group` hold a value a sample. With a file, `x`, `y` and `group` name its arrays.
    """
    shipped = Shipped.read(_model_folder(Path(model)))
    manifest, new = shipped.manifest, _read(shipped, data, labelled=True, x=x, y=y, group=group)
    if new.y is None:
        raise UserError("An array of samples needs its labels. Give them as 'y'.")
    predicted = shipped.decoder.decode(shipped.outputs(new.x))
    scores = scores_with_interval(shipped.decoder, manifest.metric, predicted, new.y, new.groups)
    groups = None if new.groups is None else len(np.unique(new.groups))
    notes = []
    if _is_experiment(data) and scores != manifest.test:
        notes.append(
            "These scores are not those of the run's own test set. If the experiment splits the same data "
            "with another seed or 'test', the model was trained on some of these samples."
        )
    if groups == 1:
        notes.append("All samples are of one group, so the interval leaves out how groups differ.")
    indices = PREDICTIONS[manifest.task].as_classes(shipped.decoder, predicted, new.y)
    per_class = class_scores(manifest.classes, *indices) if indices else {}
    return Evaluation(scores, manifest.metric, groups, per_class, EXACT_KERNELS, new.simulated, tuple(notes))


def _find_model(source: Path, model_id: str | None) -> Path:
    """A model's folder, or a .tflite file that has none."""
    if not (source / RUN).is_file():
        if model_id is not None:
            raise UserError(
                f"{source} is no run folder, so it has no model '{model_id}'. Name a run, or no id."
            )
        return source.parent if source.name == MODEL and source.with_name(MANIFEST).is_file() else source
    ids = sorted(file.parent.name for file in source.glob(f"models/m*/{MANIFEST}"))
    if not ids:
        raise UserError(f"The run in {source} has exported no model yet. Let 'search run' finish.")
    if model_id is None:
        raise UserError(f"{source} is a run. Name one of its models, such as {source / 'models' / ids[-1]}.")
    if model_id not in ids:
        raise UserError(f"{source} has no exported model '{model_id}'. {suggest(model_id, ids)}")
    return source / "models" / model_id


def _model_folder(source: Path) -> Path:
    if (path := _find_model(source, None)).is_file():
        raise UserError(
            f"{path} has no preprocessing or classes. Name a model's folder, such as RUN/models/m017."
        )
    return path


def _is_experiment(data: Source | Array) -> bool:
    named = isinstance(data, str | PathLike) and Path(data).suffix.lower() in (".yaml", ".yml")
    return named or isinstance(data, Mapping)


def _read(shipped: Shipped, data: Any, labelled: bool, ordered: bool = False, **columns: Any) -> NewData:
    given = {key: value for key, value in columns.items() if value is not None}
    if _is_experiment(data):
        if given:
            raise UserError(f"An experiment names its own arrays. Leave out '{next(iter(given))}'.")
        return _test_set(shipped, data, labelled)
    if not isinstance(data, str | PathLike):
        return from_arrays(shipped, data, given.get("y"), given.get("group"))
    for key, value in given.items():
        if not isinstance(value, str):
            raise UserError(f"With a file, '{key}' is the name of one of its arrays.")
    return from_file(shipped, Path(data), labelled, ordered, given)


def _test_set(shipped: Shipped, source: Source, labelled: bool) -> NewData:
    from tinypareto.data.loading import load_dataset
    from tinypareto.data.splits import make_splits
    from tinypareto.experiment.parsing import parse_experiment

    document = open_document(source, None)
    with document.blame():
        experiment = parse_experiment(document)
        if labelled and (task := experiment.task.kind.name) != shipped.manifest.task:
            raise UserError(
                f"The experiment is for {task}, but the model for {shipped.manifest.task}. "
                "Give the model's own experiment, or the data's file.",
                ("task",),
            )
        dataset = load_dataset(experiment.data, experiment.task.kind.labels)
        splits = make_splits(dataset, experiment.data, experiment.validation, experiment.seed)
    return from_dataset(shipped, dataset, splits.test, labelled)


def _write_bundle(out: Path, files: Mapping[str, bytes | str]) -> None:
    folder = out.resolve()
    try:
        if all(_holds(folder / name, content) for name, content in files.items()):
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


def _write_csv(out: Path, text: str) -> None:
    try:
        if not out.exists():
            write_file(out, text)
        elif not _holds(out, text):
            raise UserError(f"{out} holds something else, and was left as it is. Name a new file with --out.")
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from None


def _holds(path: Path, content: bytes | str) -> bool:
    return path.is_file() and path.read_bytes() == (content.encode() if isinstance(content, str) else content)
