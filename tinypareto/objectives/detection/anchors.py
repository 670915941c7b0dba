"""Anchors: boxes of a few sizes on each cell of each map that predicts, in the network input's pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Pair
from tinypareto.objectives.task import Array

CELLS_A_BOX = 3  # the side of the boxes that suit a map, in its cells
SIZES_AN_OCTAVE = 4  # rounding lets folds share a trace


class Level(NamedTuple):
    """One map. Pairs are (x, y)."""

    cells: Pair
    stride: Pair
    sizes: tuple[tuple[float, float], ...]


def levels_for(network: Architecture, maps: Sequence[int], count: int, sizes: Array) -> tuple[Level, ...]:
    """Each training box, a row of `sizes`, goes to the map that suits it, and shapes its `count` anchors."""
    strides = np.array([network.stride(index)[::-1] for index in maps])
    misfit = np.log(sizes.prod(axis=1))[:, None] - np.log((CELLS_A_BOX * strides).prod(axis=1))
    home, levels = abs(misfit).argmin(axis=1), []
    for level, (index, stride) in enumerate(zip(maps, strides, strict=True)):
        own = sizes[home == level] if (home == level).any() else CELLS_A_BOX * stride[None]
        logs = np.log2(own[np.argsort(own.prod(axis=1))].repeat(count, axis=0))
        typical = np.array([np.median(part, axis=0) for part in np.split(logs, count)])
        rounded = 2 ** (np.rint(typical * SIZES_AN_OCTAVE) / SIZES_AN_OCTAVE)
        rows, columns, _ = network.nodes[index].shape
        levels.append(Level((columns, rows), tuple(stride.tolist()), tuple(map(tuple, rounded.tolist()))))
    return tuple(levels)


def anchor_table(levels: Sequence[Level]) -> Array:
    """(anchors, 3, 2) in the outputs' order: the centre, the size, and the unit of a centre's offset."""
    parts = []
    for cells, stride, sizes in levels:
        centres = (np.stack(np.meshgrid(*map(np.arange, cells)), axis=-1) + 0.5) * stride
        columns = np.broadcast_arrays(centres[:, :, None], sizes, np.maximum(sizes, stride))
        parts.append(np.stack(columns, axis=-2).reshape(-1, 3, 2))
    return np.concatenate(parts, dtype=np.float32)
