"""A classifier's view, for `templates/tasks/classification.html.j2`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinypareto.reports.model_view import ModelView

SHOWN_CLASSES = 12
SHOWN_ERRORS = 8


class Confusion(NamedTuple):
    classes: list[str]
    counts: list[list[int]]  # [true][predicted]
    totals: list[int]  # of each true class, with what went to classes that are not shown


class Mistake(NamedTuple):
    name: str
    label: str
    predicted: str
    models: int  # how many of the front get this sample wrong


def classification_view(view: ModelView, front: Sequence[ModelView]) -> dict[str, Any]:
    return {
        "confusions": {split: confusion(view, split) for split in ("validation", "test")},
        "rescored": len(set(view.samples["validation"])) < len(view.samples["validation"]),
        "mistakes": worst_errors(view, front),
    }


def confusion(view: ModelView, split: str) -> Confusion:
    """Of many classes, those that take part in most errors."""
    classes, y, predicted = view.model.classes, view.labels(split), view.predictions[split]
    wrong = y != predicted
    errors = np.bincount(np.r_[y[wrong], predicted[wrong]], minlength=len(classes))
    shown = np.sort(np.argsort(-errors, kind="stable")[:SHOWN_CLASSES])
    rows = np.array([np.bincount(predicted[y == label], minlength=len(classes)) for label in shown])
    return Confusion([classes[label] for label in shown], rows[:, shown].tolist(), rows.sum(axis=1).tolist())


def worst_errors(view: ModelView, front: Sequence[ModelView]) -> list[Mistake]:
    """The validation errors that most of the front shares. Test samples stay unnamed, and so unfixed."""
    classes, y, predicted = view.model.classes, view.labels("validation"), view.predictions["validation"]
    rows = view.samples["validation"]
    names = view.samples["names"][rows]
    shared = np.sum([other.predictions["validation"] != y for other in front], axis=0)
    wrong = np.flatnonzero(predicted != y)
    wrong = wrong[np.argsort(-shared[wrong], kind="stable")]
    once = np.sort(np.unique(rows[wrong], return_index=True)[1])  # a second scoring repeats each sample
    return [
        Mistake(str(names[row]), classes[y[row]], classes[predicted[row]], int(shared[row]))
        for row in wrong[once[:SHOWN_ERRORS]]
    ]
