"""Stratified holdouts that leave every class behind, which scikit-learn's do not promise."""

import numpy as np
from numpy.typing import NDArray

MIN_PER_CLASS = 2  # outside the test set: one sample to train on and one to validate
DRAWS = 200
MAX_CELLS = 2_000_000  # groups x classes, over all draws

Indices = NDArray[np.int64]


def hold_out_samples(y: Indices, fraction: float, order: Indices, keep: int) -> NDArray[np.bool_]:
    """Marks the first `fraction` of each class in `order`: at least one sample, and leaving `keep`."""
    held = np.zeros(len(y), bool)
    for label in np.unique(y):
        members = order[y[order] == label]
        held[members[: np.clip(round(fraction * len(members)), 1, len(members) - keep)]] = True
    return held


def hold_out_groups(
    y: Indices, groups: NDArray[np.str_], fraction: float, rng: np.random.Generator, keep: int
) -> NDArray[np.bool_] | None:
    """Marks whole groups with about `fraction` of each class, or is None if all draws leave under `keep`."""
    _, group = np.unique(groups, return_inverse=True)
    counts = np.zeros((group.max() + 1, y.max() + 1), np.int64)
    np.add.at(counts, (group, y), 1)
    totals = counts.sum(axis=0)
    best, least = None, np.inf
    for _ in range(np.clip(MAX_CELLS // counts.size, 1, DRAWS)):
        order = rng.permutation(len(counts))
        held = counts[order].cumsum(axis=0)
        # A class that goes unscored is worse than one that is held out by half.
        misfit = np.where(held == 0, 1.0, abs(held / totals - fraction)).mean(axis=1)
        misfit[(totals - held < keep).any(axis=1)] = np.inf
        if misfit.min() < least:
            best, least = order[: misfit.argmin() + 1], misfit.min()
    return None if best is None else np.isin(group, best)


def hold_out_count(
    y: Indices, groups: NDArray[np.str_], count: int, rng: np.random.Generator, keep: int
) -> NDArray[np.bool_] | None:
    """Marks `count` groups, or is None if all draws leave under `keep` of a class."""
    names, group = np.unique(groups, return_inverse=True)
    for _ in range(DRAWS):
        held = np.isin(group, rng.permutation(len(names))[:count])
        if np.bincount(y[~held], minlength=y.max() + 1).min() >= keep:
            return held
    return None


def hold_out_stretch(sequences: NDArray[np.str_], fraction: float, earlier: float) -> NDArray[np.bool_]:
    """Marks the last `fraction` of each sequence, moved `earlier` by that share of the remaining frames."""
    held = np.zeros(len(sequences), bool)
    for name in np.unique(sequences):
        frames = np.flatnonzero(sequences == name)
        length = min(max(round(fraction * len(frames)), 1), max(len(frames) - MIN_PER_CLASS, 0))
        start = round((1 - earlier) * (len(frames) - length))
        held[frames[start : start + length]] = True
    return held
