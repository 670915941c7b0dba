"""The encoding: the range axis is cut in segments, each of which holds one person at most."""

import numpy as np

from tinypareto.objectives.task import Array


def encode_segments(y: Array, count: int, start: float, length: float) -> Array:
    """(samples, segments, 3): presence, the centre within the segment, and the height in segments.

    Where two people share a segment, one goes to a free neighbour, with a centre outside 0 to 1. People a
    segment or more past either end are out of the network's view, and are left out.
    """
    from scipy.optimize import linear_sum_assignment

    centres, heights = (y.mean(axis=-1) - start) / length, (y[..., 1] - y[..., 0]) / length
    targets = np.zeros((len(y), count, 3), np.float32)
    for target, centre, height in zip(targets, centres, heights, strict=True):
        seen = np.flatnonzero((centre > -1) & (centre < count + 1))
        person, segment = linear_sum_assignment((centre[seen, None] - np.arange(count) - 0.5) ** 2)
        target[segment, 0] = 1
        target[segment, 1] = centre[seen[person]] - segment
        target[segment, 2] = height[seen[person]]
    return targets
