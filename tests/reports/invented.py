"""For each task: labels, and the answers of a model that is right about some samples."""

import numpy as np

from tinypareto.objectives.classification.decoder import ClassDecoder
from tinypareto.objectives.range_detection.decoder import RangeDecoder
from tinypareto.objectives.regression.decoder import ValueDecoder


class Classes:
    """A wrong answer is the next class."""

    task, metric = "classification", "accuracy"

    def labels(self, strata):
        return strata

    def decoder(self, classes, number=0):
        return ClassDecoder(classes=classes)

    def answers(self, decoder, y, right):
        return np.where(right, y, (y + 1) % len(decoder.classes))


class Counts(Classes):
    """0 to 3, of which the last two are one class. A wrong answer is 2 off."""

    task, metric = "regression", "mae"

    def labels(self, strata):
        return strata + (np.arange(len(strata)) % 6 == 5).astype(float)

    def decoder(self, classes, number=0):
        return ValueDecoder(classes=classes, offset=0, scale=1, counts={0: 0, 1: 1, 2: 2, 3: 2})

    def answers(self, decoder, y, right):
        return np.where(right, y, (y + 2) % 4)


class Values(Counts):
    """From 1,000 to 1,200. A wrong answer is 200 too high."""

    def labels(self, strata):
        return 1000.0 + 100 * strata

    def decoder(self, classes, number=0):
        return ValueDecoder(classes=(), offset=0, scale=1, counts={})

    def answers(self, decoder, y, right):
        return np.where(right, y, y + 200)


class People:
    """Nobody, one person at 1.5 m, or a second at 4.5 m. Models differ in their segments.

    A right answer is 0.1 m too far. A wrong one is a single box at 8.5 m.
    """

    task, metric = "range_detection", "mean_iou"

    def labels(self, strata):
        return np.where(np.arange(2)[:, None] < strata[:, None, None], [[10.0, 20], [40, 50]], np.nan)

    def decoder(self, classes, number=0):
        segments = 2 + number
        scale = {"start": 0, "length": 100 / segments, "bin_length": 0.1, "first_bin": 0.05}
        return RangeDecoder(classes=(), segments=segments, threshold=0.5, span=(0, 1), **scale)

    def answers(self, decoder, y, right):
        boxes = np.tile([0.0, 0, 1], (len(y), decoder.segments, 1))
        seen = np.isfinite(y[..., 0]) & right[:, None]
        boxes[:, :2][seen] = np.insert(y[seen] + 1, 0, 0.9, axis=1)
        boxes[~right, 0] = 0.8, 80, 90
        return boxes


CLASSES, COUNTS, VALUES, PEOPLE = Classes(), Counts(), Values(), People()
