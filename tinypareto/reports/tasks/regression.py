"""A regressor's view: predicted against true, and the largest errors."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from tinypareto.objectives.regression.decoder import ValueDecoder
from tinypareto.objectives.task import Array
from tinypareto.reports.tasks.classification import confusion
from tinypareto.reports.tasks.view import Answers, TaskView, worst_samples

SHOWN_POINTS = 300
SPLITS = ("validation", "test")


class Scatter(NamedTuple):
    low: float  # of both axes
    high: float
    points: list[list[float]]  # true and predicted, from 0 at `low` to 100 at `high`


class Miss(NamedTuple):
    name: str
    label: float
    predicted: float


def scatter(y: Array, predicted: Array) -> Scatter:
    """Of many samples, some at even steps through the true values."""
    pairs = np.column_stack([y, predicted])[np.argsort(y, kind="stable")]
    shown = pairs[np.unique(np.linspace(0, len(y) - 1, SHOWN_POINTS).astype(int))]
    low, high = float(pairs.min()), float(pairs.max())
    return Scatter(low, high, (100 * (shown - low) / (high - low or 1)).round(1).tolist())


def _details(view: Answers, _front: Sequence[Answers]) -> dict[str, Any]:
    decoder = cast(ValueDecoder, view.model.decoder())
    pairs = {split: (view.labels(split), view.predictions[split]) for split in SPLITS}
    y, predicted = pairs["validation"]
    found: dict[str, Any] = {
        "misses": [
            Miss(name, y[row], predicted[row]) for row, name in worst_samples(view, abs(predicted - y))
        ]
    }
    if not decoder.counts:
        return found | {"scatters": {split: scatter(*pair) for split, pair in pairs.items()}}
    confusions = {
        split: confusion(decoder.classes, *map(decoder.class_of, pair)) for split, pair in pairs.items()
    }
    return found | {"confusions": confusions}


VIEW = TaskView(
    "the median",
    "Values",
    lambda label, _: f"value {label:.4g}",
    _details,
    beside=("mae", "accuracy"),
    titles={"accuracy": "rounded accuracy"},
)
