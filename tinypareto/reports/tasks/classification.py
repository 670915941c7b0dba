"""A classifier's view: its confusions, and the errors that the front shares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinypareto.objectives.task import Array
from tinypareto.reports.tasks.view import Answers, TaskView, worst_samples

SHOWN_CLASSES = 12


class Confusion(NamedTuple):
    classes: list[str]
    counts: list[list[int]]  # [true][predicted]
    totals: list[int]  # of each true class, with what went to classes that are not shown


class Mistake(NamedTuple):
    name: str
    label: str
    predicted: str
    models: int  # how many of the front get this sample wrong


def confusion(classes: Sequence[str], y: Array, predicted: Array) -> Confusion:
    """Of many classes, those that take part in most errors."""
    wrong = y != predicted
    errors = np.bincount(np.r_[y[wrong], predicted[wrong]], minlength=len(classes))
    shown = np.sort(np.argsort(-errors, kind="stable")[:SHOWN_CLASSES])
    rows = np.array([np.bincount(predicted[y == label], minlength=len(classes)) for label in shown])
    return Confusion([classes[label] for label in shown], rows[:, shown].tolist(), rows.sum(axis=1).tolist())


def worst_errors(view: Answers, front: Sequence[Answers]) -> list[Mistake]:
    """The validation errors that most of the front shares."""
    classes, y, predicted = view.model.classes, view.labels("validation"), view.predictions["validation"]
    shared = np.sum([other.predictions["validation"] != y for other in front], axis=0)
    return [
        Mistake(name, classes[y[row]], classes[predicted[row]], int(shared[row]))
        for row, name in worst_samples(view, shared * (predicted != y))
    ]


def _details(view: Answers, front: Sequence[Answers]) -> dict[str, Any]:
    return {
        "confusions": {
            split: confusion(view.model.classes, view.labels(split), view.predictions[split])
            for split in ("validation", "test")
        },
        "mistakes": worst_errors(view, front),
    }


def _caption(label: Array, classes: Sequence[str]) -> str:
    name = classes[int(label)]
    return f"class {name}" if name.isdigit() else name


VIEW = TaskView("the majority class", "Classes", _caption, _details)
