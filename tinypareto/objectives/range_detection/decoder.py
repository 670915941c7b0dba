"""Segments to boxes, and how well boxes find people.

A prediction is (segments, 3): each box's score and its near and far edge in the raw sample's range bins, the
best first. A suppressed box has the score 0. Labels are (people, 2), with NaN for nobody.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from tinypareto.objectives.boxes import average_precision, matches, overlaps, survivors
from tinypareto.objectives.task import Array, Decoder, Scores

DUPLICATE_IOU = 0.3  # two neighbouring segments may both report a person on their border
HIT_IOU = 0.5  # for average precision
TOUCHING = 1e-6
_TOTALS = 5  # columns of an outcome before each box's score and hit


class RangeDecoder(Decoder):
    segments: PositiveInt
    start: float  # the range bin where the first segment begins
    length: PositiveFloat  # of a segment, in range bins
    threshold: float  # the least score of a box that is reported
    span: tuple[float, float]  # of the encoded training labels, with a margin
    bin_length: PositiveFloat  # metres
    first_bin: float  # metres to the middle of bin 0

    @property
    def size(self) -> int:
        return 3 * self.segments

    @property
    def output_range(self) -> tuple[float, float]:
        """The YOLO loss leaves the boxes of empty segments free to grow, which would coarsen the grid."""
        return self.span

    def decode(self, outputs: Array) -> Array:
        presence, centre, height = np.moveaxis(outputs.reshape(len(outputs), self.segments, 3), -1, 0)
        middle = self.start + (np.arange(self.segments) + centre) * self.length
        half = np.maximum(height * self.length, 1) / 2
        boxes = np.stack([presence.clip(0, 1), middle - half, middle + half], axis=-1, dtype=np.float32)
        boxes = _by_score(boxes, presence)
        boxes[..., 0] *= survivors(boxes[..., 1:], DUPLICATE_IOU)
        return _by_score(boxes, boxes[..., 0])

    def reported(self, predicted: Array) -> Array:
        return predicted[..., 0] >= np.float32(self.threshold)

    def metres(self, edges: Array) -> Array:
        """The distance to the middle of each box."""
        return self.first_bin + (edges.mean(axis=-1) - 0.5) * self.bin_length

    def outcomes(self, predicted: Array, y: Array) -> Array:
        scores, edges, reported = predicted[..., 0], predicted[..., 1:], self.reported(predicted)
        iou = overlaps(edges, y) * (scores > 0)[..., None]
        person = matches(iou * reported[..., None], TOUCHING)
        found, rows = person >= 0, np.arange(len(y))[:, None]
        people = np.isfinite(y[..., 0]).sum(axis=1)
        totals = [
            people,
            np.maximum(people, reported.sum(axis=1)),
            np.sum(iou[rows, np.arange(person.shape[1]), person], axis=1, where=found),
            found.sum(axis=1),
            np.sum(abs(self.metres(edges) - self.metres(y)[rows, person]), axis=1, where=found),
        ]
        return np.column_stack([*totals, scores, matches(iou, HIT_IOU) >= 0])

    def summarize(self, outcomes: Array) -> Scores:
        """A missed person and a false box each count as an IoU of 0. Distance is of the people found."""
        people, pairs, iou, found, metres = outcomes[:, :_TOTALS].sum(axis=0).tolist()
        scores, hits = np.hsplit(outcomes[:, _TOTALS:], 2)
        real = scores > 0
        return {
            "mean_iou": iou / pairs if pairs else 1.0,
            "average_precision": float(average_precision(scores[real], hits[real, None], people)[0]),
            "distance_error": metres / found if found else self.segments * self.length * self.bin_length,
        }

    def guess(self, y: Array, samples: int) -> Array:
        """One box where most people are."""
        people = y[np.isfinite(y[..., 0])][None]
        tried = people[:, :: -(-people.shape[1] // 200)]
        best = tried[0, overlaps(tried, people)[0].sum(axis=1).argmax()]
        return np.tile([1, *best], (samples, 1, 1))


def _by_score(boxes: Array, scores: Array) -> Array:
    return np.take_along_axis(boxes, np.argsort(-scores, axis=1, kind="stable")[..., None], axis=1)
