"""The cosine distance that parts one person from two, read from the detections themselves."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tinypareto.tracking.visitors.detections import Array, Detections
from tinypareto.tracking.visitors.tracklets import Tracklets

USUAL = 0.4  # Yrjänäinen (2020), section 6.2.1
BIN, BINS = 0.01, 142  # of the distance's root, which also resolves an embedder whose distances are all small
MOST_FRAMES = 20_000
LEAST_PAIRS = 50


class Reading(NamedTuple):
    valley: float | None  # of the frame-to-frame distances
    ceiling: (
        float  # the usual threshold, lowered until 95% of the pairs that are surely two people lie beyond
    )


def read_distances(found: Detections) -> Reading:
    across, strangers = np.zeros((2, BINS))
    for first, second in list(pairwise(found.frames))[:: len(found.frames) // MOST_FRAMES + 1]:
        a, b, units = first.start, second.start, found.units(first)
        # Boxes that are close in one frame share pixels, or are one person found twice.
        apart = ~found.reachable(np.arange(a, b)[:, None], first)
        strangers += _histogram(units, units, np.nonzero(np.triu(apart)))
        if found.stream[a] == found.stream[b] and found.frame[a] + 1 == found.frame[b]:
            across += _histogram(units, found.units(second), slice(None))
    valley = _valley(across)
    nearest = max(int(np.searchsorted(strangers.cumsum(), 0.05 * strangers.sum())), 1) * BIN
    ceiling = min(USUAL, nearest**2) if strangers.sum() >= LEAST_PAIRS else USUAL
    return Reading(None if valley is None else round(valley**2, 4), round(ceiling, 4))


def drift(found: Detections, tracklets: Tracklets) -> float:
    """How far a person's looks move from a tracklet's start to its end: more than from frame to frame."""
    step = len(tracklets.first) // MOST_FRAMES + 1
    first, last = found.units(tracklets.first[::step]), found.units(tracklets.last[::step])
    return round(float(np.quantile(1 - (first * last).sum(axis=1), 0.9)), 4) if len(first) else 0


def _histogram(first: Array, second: Array, pairs: tuple[Array, ...] | slice) -> Array:
    bins = (np.sqrt(abs(1 - first @ second.T)[pairs]) / BIN).astype(int)
    return np.bincount(bins.ravel(), minlength=BINS)


def _valley(counts: Array) -> float | None:
    """The middle of the deepest valley's floor, if it is below half of both peaks and deeper than noise."""
    smooth = np.convolve(counts, np.ones(5), "same")
    rim = np.minimum(np.maximum.accumulate(smooth), np.maximum.accumulate(smooth[::-1])[::-1])
    depth = rim - smooth
    low = int(depth.argmax())
    if depth[low] <= max(rim[low] / 2, 4 * np.sqrt(rim[low] + smooth[low]), 0.002 * counts.sum()):
        return None
    walls = np.flatnonzero(depth < 0.95 * depth[low])
    return float(walls[walls < low][-1] + walls[walls > low][0] + 1) / 2 * BIN
