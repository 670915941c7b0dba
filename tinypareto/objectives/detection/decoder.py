"""Anchors' outputs to boxes, and mean average precision.

An anchor gives x, y, width and height, and then a logit for each class. A prediction is (most_boxes, 6): the
score, left, top, right, bottom in the raw sample's pixels, and the class, the best first. A row with the
score 0 is no box. Labels are (boxes, 5), without the score, and NaN for no box.
"""

import numpy as np
from pydantic import PositiveInt

from tinypareto.objectives.boxes import average_precision, matches, overlaps, survivors
from tinypareto.objectives.detection.anchors import Level, anchor_table
from tinypareto.objectives.task import Array, Decoder, Scores

# One int8 scale serves offsets and logits, so these bring all to about the same range.
CENTRE_GAIN, SIZE_GAIN = 6.0, 3.0
PRIOR_LOGIT = -3.0  # added to each logit: most anchors are empty
OUTPUT_RANGE = (-6.0, 9.0)
LEAST_SCORE = 0.01
CANDIDATES = 4  # boxes that enter suppression, for each that may be kept
HIT_IOUS = np.linspace(0.5, 0.95, 10)
BLOCK = 256  # samples that are decoded together


class BoxDecoder(Decoder):
    resamples = 300  # each sorts all the boxes

    levels: tuple[Level, ...]
    origin: tuple[float, float]  # of the network's input on the raw sample, as (x, y)
    pixel: tuple[float, float]  # of the input, in raw pixels
    extent: tuple[int, int]  # of the input, in its own pixels
    threshold: float  # the least score of a box that is reported
    suppression: float  # the IoU above which the worse of two boxes of a class goes
    most_boxes: PositiveInt

    @property
    def size(self) -> int:
        return len(anchor_table(self.levels)) * (4 + len(self.classes))

    @property
    def output_range(self) -> tuple[float, float]:
        return OUTPUT_RANGE

    def decode(self, outputs: Array) -> Array:
        rows = outputs.reshape(len(outputs), -1, 4 + len(self.classes)).clip(*OUTPUT_RANGE)
        return np.concatenate([self._decode(rows[at : at + BLOCK]) for at in range(0, len(rows), BLOCK)])

    def reported(self, predicted: Array) -> Array:
        return predicted[..., 0] >= np.float32(self.threshold)

    def outcomes(self, predicted: Array, y: Array) -> Array:
        """The true boxes of each class; then each box's score, its class, and a bit for each IoU's hit."""
        scores, classes = predicted[..., 0], predicted[..., 5]
        iou = overlaps(predicted[..., 1:5], y[..., :4]) * (classes[..., None] == y[:, None, :, 4])
        hits = sum((matches(iou, least) >= 0) << bit for bit, least in enumerate(HIT_IOUS))
        truths = (y[..., 4:] == np.arange(len(self.classes))).sum(axis=1)
        return np.column_stack([truths, scores, classes, hits]).astype(np.float32)

    def summarize(self, outcomes: Array) -> Scores:
        by_iou = self._precisions(outcomes, len(HIT_IOUS))
        return {"map": float(by_iou[0]), "map_50_95": float(by_iou.mean())}

    def one_score(self, outcomes: Array, metric: str) -> float:
        return float(self._precisions(outcomes, 1 if metric == "map" else len(HIT_IOUS)).mean())

    def _precisions(self, outcomes: Array, ious: int) -> Array:
        """The mean AP at each of the first few `HIT_IOUS`."""
        truths, boxes = np.hsplit(outcomes, [len(self.classes)])
        scores, classes, bits = np.hsplit(boxes, 3)
        real = scores > 0
        scores, classes, bits = scores[real], classes[real], bits[real].astype(int)
        hits = bits[:, None] >> np.arange(ious) & 1
        precisions = [
            average_precision(scores[classes == index], hits[classes == index], count)
            for index, count in enumerate(truths.sum(axis=0))
            if count
        ]
        return np.mean(precisions or [np.zeros(ious)], axis=0)

    def guess(self, y: Array, samples: int) -> Array:
        """One box where most objects are."""
        boxes = y[np.isfinite(y[..., 0])]
        some = boxes[None, :: -(-len(boxes) // 500)]
        best = some[0, (overlaps(some[..., :4], some[..., :4])[0] > HIT_IOUS[0]).sum(axis=1).argmax()]
        return np.tile([1, *best], (samples, 1, 1))

    def _decode(self, rows: Array) -> Array:
        logits = rows[..., 4:].reshape(len(rows), -1)
        best = np.argsort(-logits, axis=1, kind="stable")[:, : CANDIDATES * self.most_boxes]
        scores = 1 / (1 + np.exp(-np.take_along_axis(logits, best, axis=1) - np.float32(PRIOR_LOGIT)))
        anchors, classes = np.divmod(best, len(self.classes))
        offsets = np.take_along_axis(rows[..., :4], anchors[..., None], axis=1)
        centre, size, unit = np.moveaxis(anchor_table(self.levels)[anchors], -2, 0)
        centre = centre + offsets[..., :2] / CENTRE_GAIN * unit
        half = size * np.exp(offsets[..., 2:] / SIZE_GAIN) / 2
        corners = np.stack([centre - half, centre + half], axis=-2).clip(0, self.extent)
        boxes = (self.origin + corners * self.pixel).reshape(len(rows), -1, 4)
        kept = scores >= LEAST_SCORE
        live = int(kept.sum(axis=1).max())
        kept[:, :live] &= survivors(boxes[:, :live], self.suppression, classes[:, :live])
        found = np.dstack([scores, boxes, classes]).astype(np.float32) * kept[..., None]
        order = np.argsort(~kept, axis=1, kind="stable")[:, : self.most_boxes]
        return np.take_along_axis(found, order[..., None], axis=1).astype(np.float32)
