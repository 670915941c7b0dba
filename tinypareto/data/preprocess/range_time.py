"""From scans to a range-time map: the log of the magnitude of what moves, a column at a time."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.ruler import Ruler, Rulers, recut
from tinypareto.data.preprocess.step import LIBM_FLOPS, Batch, Buffer, Step, Tables


class RangeTime(Step):
    """Clutter removal takes from each scan the mean of the t before it, so the device keeps no scans.

    With its power weighted by t / (t + 1), the noise is as strong in every scan, and the window's total is
    the energy about the window's mean (Welford's recurrence). The first scan takes the second's power.
    """

    name: ClassVar[str] = "range_time"
    expects_iq: ClassVar[bool] = True
    expects_time: ClassVar[bool] = True
    logarithmic: ClassVar[bool] = True
    # The logarithm of a dead range bin would take up the whole int8 range. So the power has a floor, 60 dB
    # under its column's mean, which suits samples in any unit.
    relative_floor: ClassVar[float] = 1e-6

    scans_per_column: int = Field(1, ge=1)  # whose power is averaged; scans left over at the end are dropped
    clutter_removal: bool = True

    def output(self, grid: Grid) -> Grid:
        self.require_raw(grid)
        if grid.rows < 2:
            raise self.refusal("it needs at least 2 scans, not 1. Check 'axes'.")
        if self.scans_per_column > grid.rows:
            raise self.refusal(
                f"'scans_per_column: {self.scans_per_column}' is more than a recording's {grid.rows}. "
                "Lower it."
            )
        return Grid(grid.columns, grid.rows // self.scans_per_column, grid.signals, by_column=True)

    def rulers(self, grid: Grid, rows: Ruler | None, columns: Ruler | None) -> Rulers:
        return columns, recut(rows, 0, self.scans_per_column)

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        scans = x[:, : self._scans(grid)]
        power = _moving_power(scans) if self.clutter_removal else np.square(scans)
        if self.scans_per_column > 1:
            power = power.reshape(len(x), -1, self.scans_per_column, *x.shape[2:]).mean(axis=2)
        if grid.iq:
            power = power[..., 0::2] + power[..., 1::2]
        power += self.relative_floor * power.mean(axis=(2, 3), keepdims=True) + grid.least_power
        logarithm: Batch = 0.5 * np.log(power)
        return logarithm.swapaxes(1, 2)

    def buffers(self, grid: Grid) -> list[Buffer]:
        scan = grid.columns * grid.channels
        clutter = [Buffer("first", scan, grid.held_type), Buffer("drift", scan)]
        return [Buffer("power", grid.columns * grid.signals), *clutter * self.clutter_removal]

    def flops(self, grid: Grid) -> int:
        values = self._scans(grid) * grid.columns * grid.channels
        return values * (8 if self.clutter_removal else 2) + self.output(grid).size * (4 + LIBM_FLOPS)

    def _scans(self, grid: Grid) -> int:
        return grid.rows - grid.rows % self.scans_per_column


def _moving_power(scans: Batch) -> Batch:
    # Summing the changes since the first scan keeps the rounding errors of strong clutter out of float32.
    changes = scans - scans[:, :1]
    earlier = np.arange(1, scans.shape[1], dtype=np.float32)[:, None, None]
    means = np.cumsum(changes[:, :-1], axis=1)
    means /= earlier
    changes[:, 1:] -= means
    power = np.square(changes, out=changes)
    power[:, 1:] *= earlier / (earlier + 1)
    power[:, 0] = power[:, 1]
    return power
