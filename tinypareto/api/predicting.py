"""`predict` and `evaluate`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tinypareto.api.experiments import Source, open_document
from tinypareto.api.places import Location, find_model, holds
from tinypareto.data.identities import NO_CAMERAS
from tinypareto.deploy.new_data import NewData, from_arrays, from_dataset, from_file
from tinypareto.deploy.predictions.base import Outputs, Predictions
from tinypareto.deploy.predictions.registry import PREDICTIONS
from tinypareto.deploy.results import Evaluation, class_scores
from tinypareto.deploy.shipped import Shipped
from tinypareto.errors import UserError
from tinypareto.objectives.interval import scores_with_interval
from tinypareto.objectives.task import Array
from tinypareto.objectives.tasks import TASKS
from tinypareto.reports.deployment import predictions_csv
from tinypareto.store.files import write_file


def predict(
    model: Location,
    data: Source | Array,
    *,
    x: str | None = None,
    out: Location | None = None,
    group: Any = None,
    gate: float | None = None,
    threshold: float | None = None,
) -> Predictions:
    """Run a model's folder on raw samples: a file, a folder, an array, or an experiment's test set.

    `x` names the file's array of samples, and `out` a CSV file to write. For tracks, `group` parts the
    sequences, as it is given to `evaluate`, and `gate` is how many metres a person may move between two maps.
    `threshold` is the least score of a detector's box, in place of the one that it was exported with.
    """
    shipped = Shipped.read(_model_folder(Path(model)))
    kind = PREDICTIONS[task := shipped.manifest.task]
    if not kind.tracked and (gate is not None or group is not None):
        raise UserError(f"'gate' and 'group' are for tracks, which {task} has none of. Leave them out.")
    if gate is not None and not 0 < gate < np.inf:
        raise UserError(f"A gate of {gate:g} is not valid. Give a number of metres above 0.")
    decoder = shipped.decoder
    if threshold is not None:
        if (least := kind.least_threshold) is None:
            raise UserError(
                f"'threshold' is for the task detection, and the model is for {task}. Leave it out."
            )
        if not least <= threshold <= 1:
            raise UserError(f"A threshold of {threshold:g} is not valid. Give a score from {least:g} to 1.")
        decoder = decoder.model_copy(update={"threshold": threshold})
    new = _read(shipped, data, labelled=False, ordered=kind.tracked, x=x, group=group)
    raw = shipped.preprocess.pipeline.grids[0]
    stretch = None if new.sizes is None else new.sizes / (raw.columns, raw.rows)
    outputs = Outputs(shipped.outputs(new.x), new.names, new.simulated, new.groups, gate, stretch)
    found = kind.of(decoder, outputs)
    if out is not None:
        _write_csv(Path(out), predictions_csv(found))
    return found


def evaluate(
    model: Location,
    data: Source | Array,
    y: Any = None,
    *,
    x: str | None = None,
    group: Any = None,
    camera: Any = None,
) -> Evaluation:
    """Score a model's folder on labelled raw samples, given as to `predict`.

    With an array, `y`, `group` and `camera` hold a value a sample. With a file, they and `x` name its arrays.
    """
    shipped = Shipped.read(_model_folder(Path(model)))
    manifest = shipped.manifest
    people = TASKS[manifest.task].labels == "identities"
    if camera is not None and not people:
        raise UserError(
            f"'camera' is for re-identification, and the model is for {manifest.task}. Leave it out."
        )
    if group is not None and people:
        raise UserError("In re-identification each person is a group. Leave 'group' out.")
    new = _read(shipped, data, labelled=True, x=x, y=y, group=group, camera=camera)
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
    if people:
        notes.append("Scores fall as there are more people to tell apart, so compare them on the same data.")
        if len(np.unique(new.y[:, 1])) == len(new.y):
            notes.append(NO_CAMERAS)
    if groups == 1:
        notes.append("All samples are of one group, so the interval leaves out how groups differ.")
    indices = PREDICTIONS[manifest.task].as_classes(shipped.decoder, predicted, new.y)
    per_class = class_scores(manifest.classes, *indices) if indices else {}
    return Evaluation(
        scores, manifest.metric, groups, per_class, shipped.backend.kernels, new.simulated, tuple(notes)
    )


def _model_folder(source: Path) -> Path:
    if (path := find_model(source, None)).is_file():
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
        return from_arrays(shipped, data, given.get("y"), given.get("group"), given.get("camera"))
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


def _write_csv(out: Path, text: str) -> None:
    try:
        if not out.exists():
            write_file(out, text)
        elif not holds(out, text):
            raise UserError(f"{out} holds something else, and was left as it is. Name a new file with --out.")
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from None
