"""The size settings that `crop` and `resize` share."""

from typing import Self

from pydantic import Field, model_validator

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.step import Step

MAX_SIDE = 65_536


class SizedStep(Step):
    size: int | None = Field(None, ge=1, le=MAX_SIDE)  # both sides as one knob; a signal's length
    height: int | None = Field(None, ge=1, le=MAX_SIDE)
    width: int | None = Field(None, ge=1, le=MAX_SIDE)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.size and (self.height or self.width):
            raise ValueError("'size' sets both sides. Give either it, or 'height' and 'width'.")
        return self

    def sides(self, grid: Grid) -> tuple[int | None, int | None]:
        """The rows and columns asked for."""
        self.require_plane(grid)
        return self.height or self.size, self.width or (self.size if grid.columns > 1 else None)
