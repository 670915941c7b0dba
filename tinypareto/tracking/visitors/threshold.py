"""The cosine distance that parts one person from two, read from the detections themselves."""

from itertools import pairwise

import numpy as np

from tinypareto.tracking.visitors.detections import Array, Detections

USUAL = 0.4  # Yrjänäinen (2020), section 6.2.1
BIN, BINS = 0.01, 142  # of the distance's root, which also resolves an embedder whose distances are all small
MOST_FRAMES = 20_000
LEAST_PAIRS = 50


def read_threshold(found: Detections) -> tuple[float, bool]:
    """The threshold, and whether it is a valley of the frame-to-frame distances.

    With no valley it is the usual one, lowered until 95% of the pairs within a frame lie beyond it: those are
    surely two people.
    """
    across, within = np.zeros((2, BINS))
    for first, second in list(pairwise(found.frames))[:: len(found.frames) // MOST_FRAMES + 1]:
        a, b, units = first.start, second.start, found.units(first)
        within += _histogram(units, units, np.triu_indices(len(units), 1))
        if found.stream[a] == found.stream[b] and found.frame[a] + 1 == found.frame[b]:
            across += _histogram(units, found.units(second), slice(None))
    if (valley := _valley(across)) is not None:
        return round(valley**2, 4), True
    if within.sum() < LEAST_PAIRS:
        return USUAL, False
    strangers = max(int(np.searchsorted(within.cumsum(), 0.05 * within.sum())), 1) * BIN
    return round(min(USUAL, strangers**2), 4), False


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
