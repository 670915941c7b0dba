"""Tracklets: one person's detections in nearby frames of one stream (Yrjänäinen, 2020, section 6.2.1)."""

from dataclasses import dataclass

import numpy as np

from tinypareto.tracking.assignment import assign
from tinypareto.tracking.visitors.detections import Array, Detections

LOOK_BACK = 5  # frames
JOIN_REACH = 15  # frames; over a whole day, every single would find some look-alike
ALONE = -1


@dataclass(frozen=True)
class Tracklets:
    first: Array  # each one's first and last detection
    last: Array
    means: Array  # of unit vectors, so that 1 - a @ b is the mean distance of all pairs of detections

    @classmethod
    def of(cls, found: Detections, labels: Array) -> "Tracklets":
        order = np.argsort(labels, kind="stable")
        bounds = np.searchsorted(labels[order], np.arange(labels.max() + 2))
        means = np.zeros((len(bounds) - 1, found.vectors.shape[1]), np.float32)
        for mean, rows in zip(means, np.split(order, bounds)[1:-1], strict=True):
            for start in range(0, len(rows), 1024):
                mean += found.units(rows[start : start + 1024]).sum(axis=0) / len(rows)
        return cls(order[bounds[:-1]], order[bounds[1:] - 1], means)


def link(found: Detections, threshold: float) -> Array:
    """Each detection's tracklet, numbered from 0 as they start, or ALONE."""
    origin, ends = np.arange(len(found.frame)), np.zeros(0, int)
    for rows in found.frames:
        recent = found.frame[ends] >= found.frame[rows.start] - LOOK_BACK
        ends = ends[recent & (found.stream[ends] == found.stream[rows.start])]
        still_open = np.ones(len(ends), bool)
        if len(ends):
            distances = 1 - found.units(ends) @ found.units(rows).T
            costs = np.where(found.reachable(ends[:, None], rows), distances.astype(float), np.inf)
            for column, row in assign(costs, threshold).items():
                origin[rows.start + column], still_open[row] = origin[ends[row]], False
        ends = np.concatenate([ends[still_open], np.arange(rows.start, rows.stop)])
    several = np.bincount(origin) > 1
    return np.where(several, several.cumsum() - 1, ALONE)[origin]


def join_singles(found: Detections, labels: Array, threshold: float) -> Array:
    """Add singles, the nearest first, to tracklets that end shortly before them or start shortly after."""
    tracklets = Tracklets.of(found, labels)
    # One axis for all streams, on which no reach crosses from one to the next.
    steps = np.where(np.diff(found.stream), JOIN_REACH + 1, np.diff(found.frame).clip(0, JOIN_REACH + 1))
    clock = np.concatenate([[0], steps.cumsum()])
    by_end = np.argsort(tracklets.last)
    starts, ends = clock[tracklets.first], clock[tracklets.last[by_end]]
    offers = []
    for single in np.flatnonzero(labels == ALONE).tolist():
        now = clock[single]
        before = by_end[slice(*ends.searchsorted([now - JOIN_REACH, now]))]
        after = np.arange(*starts.searchsorted([now + 1, now + JOIN_REACH + 1]))
        if len(near := np.concatenate([before, after])):
            tips = np.concatenate([tracklets.last[before], tracklets.first[after]])
            distances = 1 - tracklets.means[near] @ found.units(slice(single, single + 1))[0]
            fit = (distances < threshold) & found.reachable(tips, single)
            offers += [
                (d, single, t) for d, t in zip(distances[fit].tolist(), near[fit].tolist(), strict=True)
            ]
    labels, taken = labels.copy(), set()
    for _, single, tracklet in sorted(offers):
        if labels[single] == ALONE and (tracklet, clock[single]) not in taken:
            labels[single] = tracklet
            taken.add((tracklet, clock[single]))
    return labels
