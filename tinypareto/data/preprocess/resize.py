"""Change the number of rows and columns."""

from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.ruler import Ruler, Rulers, recut
from tinypareto.data.preprocess.sized import SizedStep
from tinypareto.data.preprocess.step import Batch, Buffer, Tables

MAX_UNITS = 2**30  # old x new pixels along a side, which the C twin counts in int32


class Resize(SizedStep):
    """Each new pixel is the mean of the area that it covers: no aliasing, and the device holds one line."""

    name: ClassVar[str] = "resize"

    def output(self, grid: Grid) -> Grid:
        height, width = self.sides(grid)
        if not (height or width):
            raise self.refusal("it needs a size. Write, for example, 'resize: {height: 32, width: 32}'.")
        resized = Grid(height or grid.rows, width or grid.columns, grid.channels, by_column=grid.by_column)
        if max(grid.rows * resized.rows, grid.columns * resized.columns) > MAX_UNITS:
            raise self.refusal(f"a side's old length times its new one is past {MAX_UNITS:,}. Choose less.")
        return resized

    def rulers(self, grid: Grid, rows: Ruler | None, columns: Ruler | None) -> Rulers:
        resized = self.output(grid)
        return recut(rows, 0, grid.rows / resized.rows), recut(columns, 0, grid.columns / resized.columns)

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        resized = self.output(grid)
        if resized.rows > grid.rows:  # growing comes last, to keep what lies between small
            return _resample(_resample(x, 2, resized.columns), 1, resized.rows)
        return _resample(_resample(x, 1, resized.rows), 2, resized.columns)

    def flops(self, grid: Grid) -> int:
        resized = self.output(grid)
        (lines, length), (new_lines, new_length) = grid.lines, resized.lines
        overlaps = lines * (length + new_length) + new_length * (lines + new_lines)
        return 3 * overlaps * grid.channels

    def buffers(self, grid: Grid) -> list[Buffer]:
        _, length = self.output(grid).lines
        return [Buffer("pixel", grid.channels), Buffer("line", length * grid.channels)]


def _resample(x: Batch, axis: int, new: int) -> Batch:
    if (old := x.shape[axis]) == new:
        return x
    x = np.moveaxis(x, axis, 0)
    return np.moveaxis((_weights(old, new) @ x.reshape(old, -1)).reshape(new, *x.shape[1:]), 0, axis)


@lru_cache(maxsize=2)
def _weights(old: int, new: int) -> Any:
    from scipy.sparse import csr_array

    # On a line of old x new units, the edges of both kinds of pixel cut pieces that lie in one of each.
    edges = np.union1d(np.arange(old + 1) * new, np.arange(new + 1) * old)
    return csr_array((np.diff(edges) / old, (edges[:-1] // old, edges[:-1] // new)), dtype=np.float32)
