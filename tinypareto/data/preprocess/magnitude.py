"""The magnitude of complex values."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.step import LIBM_FLOPS, Batch, Buffer, Step, Tables


class Magnitude(Step):
    name: ClassVar[str] = "magnitude"
    expects_iq: ClassVar[bool] = True

    def output(self, grid: Grid) -> Grid:
        self.require_raw(grid)
        if not grid.iq:
            raise self.refusal("the samples are real. Name their 'iq' axis in 'axes', or remove the step.")
        return replace(grid, channels=grid.signals, dtype="float32", iq=False, raw=False)

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        return np.hypot(x[..., 0::2], x[..., 1::2])

    def flops(self, grid: Grid) -> int:
        return self.output(grid).size * (3 + LIBM_FLOPS)

    def buffers(self, grid: Grid) -> list[Buffer]:
        return [Buffer("in_phase", None)]
