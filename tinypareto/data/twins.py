"""Identical samples, which flatter a score when they are on both sides of a split."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.holdout import MIN_PER_CLASS, Indices
from tinypareto.data.mapped import blocks

# A value that so many samples have, such as a blank frame, is how the data looks and not a copy.
COMMON_COUNT, COMMON_SHARE = 10, 0.02

Mask = NDArray[np.bool_]


def first_twins(x: NDArray[Any]) -> Indices:
    """The index of the first sample that each is a copy of, or else its own."""
    digests = np.empty(len(x), "V16")
    start = 0
    for block in blocks(x):
        rows = np.ascontiguousarray(block).reshape(len(block), -1).view(np.uint8)
        joined = b"".join(hashlib.sha256(row.data).digest()[:16] for row in rows)
        digests[start : (start := start + len(block))] = np.frombuffer(joined, "V16")
    _, firsts, index, counts = np.unique(digests, return_index=True, return_inverse=True, return_counts=True)
    common = counts >= max(COMMON_COUNT, COMMON_SHARE * len(x))
    return np.where(common[index], np.arange(len(x)), firsts[index])


def reunited(held: Mask, twins: Indices, y: Indices, keep: int) -> Mask:
    """Each copy joins the first, unless that leaves nothing held, or under `keep` samples of a class."""
    _, firsts, index = np.unique(twins, return_index=True, return_inverse=True)
    moved = held[firsts[index]]
    return moved if moved.any() and np.bincount(y[~moved], minlength=y.max() + 1).min() >= keep else held


def without_copies(rows: Indices, held: Indices, twins: Indices, y: Indices) -> Indices:
    """The `rows` that are no copy of a `held` sample, unless that leaves too few of a class."""
    own = rows[~np.isin(twins[rows], twins[held])]
    before, after = (np.bincount(y[part], minlength=y.max() + 1) for part in (rows, own))
    return own if (after >= np.minimum(before, MIN_PER_CLASS)).all() else rows


def copies_among(held: Indices, rows: Indices, twins: Indices) -> Indices:
    return held[np.isin(twins[held], twins[rows])]
