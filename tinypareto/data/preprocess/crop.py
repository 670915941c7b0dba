"""Keep a rectangle."""

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.ruler import Ruler, Rulers, recut
from tinypareto.data.preprocess.sized import SizedStep
from tinypareto.data.preprocess.step import Batch, Tables


class Crop(SizedStep):
    """Without `top` or `left` it is centred; without a size it runs to the edge."""

    name: ClassVar[str] = "crop"

    top: int | None = Field(None, ge=0)
    left: int | None = Field(None, ge=0)

    def spans(self, grid: Grid) -> tuple[slice, slice]:
        height, width = self.sides(grid)
        return self._span(self.top, height, grid.rows, "rows"), self._span(
            self.left, width, grid.columns, "columns"
        )

    def output(self, grid: Grid) -> Grid:
        rows, columns = self.spans(grid)
        return replace(grid, rows=rows.stop - rows.start, columns=columns.stop - columns.start)

    def rulers(self, grid: Grid, rows: Ruler | None, columns: Ruler | None) -> Rulers:
        down, across = self.spans(grid)
        return recut(rows, down.start), recut(columns, across.start)

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        return x[:, *self.spans(grid)]

    def flops(self, grid: Grid) -> int:
        return 0

    def _span(self, start: int | None, length: int | None, available: int, unit: str) -> slice:
        length = length or max(available - (start or 0), 1)
        start = max(available - length, 0) // 2 if start is None else start
        if start + length > available:
            raise self.refusal(
                f"it reaches to {start + length} {unit}, but the sample has {available}. Crop a smaller part."
            )
        return slice(start, start + length)
