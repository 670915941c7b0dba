"""A detector's view: what is found, what is missed and which boxes are false."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from tinypareto.deploy.manifest import Manifest
from tinypareto.objectives.boxes import average_precision, matches, overlaps
from tinypareto.objectives.detection.decoder import BLOCK, HIT_IOUS, BoxDecoder
from tinypareto.objectives.task import Array
from tinypareto.reports.tasks.classification import SHOWN_CLASSES
from tinypareto.reports.tasks.view import Answers, TaskView, worst_samples

BANDS = 3  # of size, with equally many objects


class Tally(NamedTuple):
    label: str
    found: int
    missed: int
    false: int
    precision: float | None = None  # the average one, of a class


class Matching(NamedTuple):
    """Masks at the threshold: of (samples, objects), and `false` of (samples, boxes)."""

    found: Array
    missed: Array
    false: Array

    def tally(self, label: str, objects: Array, boxes: Array) -> Tally:
        """Of the objects and the boxes that two masks choose."""
        found, missed = (int(np.sum(mask & objects)) for mask in (self.found, self.missed))
        return Tally(label, found, missed, int(np.sum(self.false & boxes)))


def matching(decoder: BoxDecoder, predicted: Array, y: Array) -> Matching:
    """As mAP pairs them: a box finds the free object of its class that it overlaps most, by half or more."""
    reported = decoder.reported(predicted)
    found, false = np.zeros(y.shape[:2], bool), reported.copy()
    for start in range(0, len(y), BLOCK):
        rows = slice(start, start + BLOCK)
        most = reported[rows].sum(axis=1).max()
        boxes, truths = predicted[rows, :most], y[rows]
        able = (boxes[..., 5:] == truths[:, None, :, 4]) & reported[rows, :most, None]
        truth = matches(overlaps(boxes[..., 1:5], truths[..., :4]) * able, HIT_IOUS[0])
        hits = np.nonzero(truth >= 0)
        found[rows][hits[0], truth[hits]], false[rows][hits] = True, False
    return Matching(found, np.isfinite(y[..., 0]) & ~found, false)


def by_class(
    classes: Sequence[str], match: Matching, predicted: Array, y: Array, outcomes: Array
) -> list[Tally]:
    """The worst first. A class without an object has no average precision."""
    scores, _, bits = np.hsplit(outcomes[:, len(classes) :], 3)
    tallies = []
    for index, name in enumerate(classes):
        objects, boxes = y[..., 4] == index, (predicted[..., 5] == index) & (scores > 0)
        hits = bits[boxes].astype(int)[:, None] & 1
        precision = average_precision(scores[boxes], hits, objects.sum())[0] if objects.any() else None
        tallies.append(match.tally(name, objects, boxes)._replace(precision=precision))
    return sorted(tallies, key=lambda tally: np.inf if tally.precision is None else tally.precision)


def by_size(match: Matching, predicted: Array, y: Array) -> list[Tally]:
    """A box's size is the root of its area."""
    objects, boxes = (
        np.sqrt((b[..., 2:] - b[..., :2]).prod(axis=-1)) for b in (y[..., :4], predicted[..., 1:5])
    )
    if np.isnan(objects).all():
        return []
    cuts = np.unique(np.nanquantile(objects, np.arange(1, BANDS) / BANDS).round())
    labels = [f"under {cuts[0]:g}", *(f"{a:g} to {b:g}" for a, b in pairwise(cuts)), f"from {cuts[-1]:g}"]
    objects, boxes = np.digitize(objects, cuts), np.digitize(boxes, cuts)
    return [
        match.tally(f"{label} pixels", objects == band, boxes == band) for band, label in enumerate(labels)
    ]


def _details(view: Answers, _front: Sequence[Answers]) -> dict[str, Any]:
    decoder = cast(BoxDecoder, view.model.decoder())
    predicted, y = view.predictions["validation"], view.labels("validation")
    match = matching(decoder, predicted, y)
    found, missed, false = (mask.sum(axis=1) for mask in match)
    return {
        "threshold": decoder.threshold,
        "classes": by_class(decoder.classes, match, predicted, y, view.outcomes["validation"])[
            :SHOWN_CLASSES
        ],
        "sizes": by_size(match, predicted, y),
        "images": [
            Tally(name, found[row], missed[row], false[row])
            for row, name in worst_samples(view, missed + false)
        ],
    }


def _caption(boxes: Array, classes: Sequence[str]) -> str:
    counts = Counter(classes[int(index)] for index in boxes[np.isfinite(boxes[:, 4]), 4])
    return ", ".join(f"{name}: {count}" for name, count in counts.most_common()) or "no box"


def _has_objects(outcomes: Array, model: Manifest) -> bool:
    return bool(outcomes[:, : len(model.classes)].any())


VIEW = TaskView(
    "one fixed box", "Images by class", _caption, _details, beside=("map", "map_50_95"), scored=_has_objects
)
