"""Boxes on any number of axes, for all samples at once.

A box is its low corner and then its high one. Arrays are (samples, boxes, ...), NaN boxes are absent ones,
and predictions come best score first.
"""

import numpy as np

from tinypareto.objectives.task import Array

RECALLS = np.linspace(0, 1, 101)  # where COCO reads the precision


def overlaps(first: Array, second: Array) -> Array:
    """Intersection over union: (samples, boxes of `first`, boxes of `second`)."""
    (low, high), (other_low, other_high) = (
        np.split(first[:, :, None], 2, -1),
        np.split(second[:, None], 2, -1),
    )
    shared = (np.minimum(high, other_high) - np.maximum(low, other_low)).clip(0).prod(axis=-1)
    union = (high - low).prod(axis=-1) + (other_high - other_low).prod(axis=-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def survivors(boxes: Array, most: float, classes: Array | None = None) -> Array:
    """Non-maximum suppression: whether no better survivor of its class overlaps a box by more than `most`."""
    kept = np.ones(boxes.shape[:2], bool)
    for index in range(1, boxes.shape[1]):
        clashes = overlaps(boxes[:, index : index + 1], boxes[:, :index])[:, 0] > most
        if classes is not None:
            clashes &= classes[:, :index] == classes[:, index, None]
        kept[:, index] = ~(clashes & kept[:, :index]).any(axis=1)
    return kept


def matches(iou: Array, least: float) -> Array:
    """Each box in turn takes the free true box that it overlaps most. -1 if none reaches `least`."""
    samples, (_, boxes, truths) = np.arange(len(iou)), iou.shape
    taken, found = np.zeros((len(iou), truths), bool), np.full((len(iou), boxes), -1)
    for index in range(boxes):
        free = np.where(taken, -1, iou[:, index])
        best = free.argmax(axis=1)
        hit = free[samples, best] >= least
        found[hit, index] = best[hit]
        taken[samples[hit], best[hit]] = True
    return found


def average_precision(scores: Array, hits: Array, truths: float) -> Array:
    """As COCO defines it, for each column of `hits`, whose rows are the boxes that have these `scores`."""
    right = np.cumsum(hits[np.argsort(-scores, kind="stable")].T, axis=1)
    precisions = np.pad(right / np.arange(1, len(scores) + 1), ((0, 0), (0, 1)))
    envelopes = np.maximum.accumulate(precisions[:, ::-1], axis=1)[:, ::-1]
    recalls = right / max(float(truths), 1)
    return np.array([e[np.searchsorted(r, RECALLS)].mean() for e, r in zip(envelopes, recalls, strict=True)])
