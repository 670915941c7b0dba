"""A range detector's view: who is found, who is missed and which boxes are false."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from tinypareto.objectives.boxes import matches, overlaps
from tinypareto.objectives.range_detection.decoder import TOUCHING, RangeDecoder
from tinypareto.objectives.task import Array
from tinypareto.reports.tasks.view import Answers, TaskView, worst_samples

BANDS = 4  # of distance, equally wide


class Tally(NamedTuple):
    label: str
    found: int
    missed: int
    false: int
    error: float | None  # metres, the mean over the people found


class Scene(NamedTuple):
    name: str
    people: list[float]  # metres
    boxes: list[float]


class Matching(NamedTuple):
    """Each is (samples, people) or (samples, boxes), in metres, with NaN where there is none."""

    people: Array
    errors: Array  # of each person who is found
    boxes: Array  # that are reported
    false: Array  # those of them that find nobody

    def tally(self, label: str, people: Array, boxes: Array) -> Tally:
        """Of the people and the boxes that two masks choose."""
        errors = self.errors[people & np.isfinite(self.errors)]
        missed = np.sum(people & np.isfinite(self.people)) - len(errors)
        false = np.sum(boxes & np.isfinite(self.false))
        return Tally(label, len(errors), int(missed), int(false), errors.mean() if len(errors) else None)


def matching(decoder: RangeDecoder, predicted: Array, y: Array) -> Matching:
    """As the distance error pairs them: a reported box finds the free person whom it overlaps most."""
    reported = decoder.reported(predicted)
    person = matches(overlaps(predicted[..., 1:], y) * reported[..., None], TOUCHING)
    people, boxes = decoder.metres(y), np.where(reported, decoder.metres(predicted[..., 1:]), np.nan)
    errors, hits = np.full(people.shape, np.nan), np.nonzero(person >= 0)
    errors[hits[0], person[hits]] = abs(boxes[hits] - people[hits[0], person[hits]])
    return Matching(people, errors, boxes, np.where(person < 0, boxes, np.nan))


def by_people(found: Matching) -> list[Tally]:
    counts = np.isfinite(found.people).sum(axis=1, keepdims=True)
    return [found.tally(str(count), counts == count, counts == count) for count in np.unique(counts)]


def by_distance(found: Matching) -> list[Tally]:
    places = np.r_[found.people.ravel(), found.false.ravel()]
    if np.isnan(places).all():
        return []
    edges = np.linspace(np.nanmin(places), np.nanmax(places), BANDS + 1)
    people, boxes = (np.digitize(metres, edges[1:-1]) for metres in (found.people, found.false))
    return [
        found.tally(f"{near:.1f} to {far:.1f} m", people == band, boxes == band)
        for band, (near, far) in enumerate(pairwise(edges))
    ]


def worst_scenes(view: Answers, found: Matching) -> list[Scene]:
    """By missed people and false boxes, and then by distance error."""
    faults = np.isfinite(np.hstack([found.people, found.false])).sum(axis=1)
    faults -= np.isfinite(found.errors).sum(axis=1)
    metres = np.nansum(found.errors, axis=1)
    return [
        Scene(name, _present(found.people[row]), _present(found.boxes[row]))
        for row, name in worst_samples(view, faults + metres / (metres.max() + 1))
    ]


def _present(metres: Array) -> list[float]:
    return sorted(metres[np.isfinite(metres)].tolist())


def _details(view: Answers, _front: Sequence[Answers]) -> dict[str, Any]:
    decoder = cast(RangeDecoder, view.model.decoder())
    found = matching(decoder, view.predictions["validation"], view.labels("validation"))
    return {
        "tallies": {"People": by_people(found), "Distance": by_distance(found)},
        "scenes": worst_scenes(view, found),
    }


def _caption(spans: Array, _classes: Sequence[str]) -> str:
    people = [f"{near:.0f}-{far:.0f}" for near, far in sorted(spans[np.isfinite(spans[:, 0])].tolist())]
    who = "1 person" if len(people) == 1 else f"{len(people)} people"
    return f"{who}, in raw bins {', '.join(people)}" if people else "nobody"


VIEW = TaskView(
    "one fixed box",
    "People",
    _caption,
    _details,
    beside=("mean_iou", "average_precision", "distance_error"),
)
