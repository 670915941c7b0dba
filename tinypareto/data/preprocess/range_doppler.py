"""From scans to a range-Doppler map: a Hann window, an FFT along slow time, and the log of the magnitude."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.ruler import Ruler, Rulers, recut
from tinypareto.data.preprocess.step import LIBM_FLOPS, Batch, Buffer, Step, Tables

MIN_SCANS = 4
MAX_FFT = 2**15
MATRIX_WORK = 48  # products for each point of the FFT, up to which NumPy's matrix product is the quicker
MATRIX_POINTS = 1024  # past which the matrix takes longer to make than it saves


class RangeDoppler(Step):
    name: ClassVar[str] = "range_doppler"
    expects_iq: ClassVar[bool] = True
    expects_time: ClassVar[bool] = True
    logarithmic: ClassVar[bool] = True
    # The logarithm of a dead range bin would take up the whole int8 range. So the power has a floor, 70 dB
    # under the energy of what moves in the window, which suits samples in any unit.
    relative_floor: ClassVar[float] = 1e-7

    fft: int | None = Field(None, ge=MIN_SCANS, le=MAX_FFT)
    skip_range_bins: int = Field(0, ge=0)
    range_stride: int = Field(1, ge=1)  # keeps the middle one of every so many range bins
    doppler_bins: int | None = Field(None, ge=1)  # kept around zero
    clutter_removal: bool = False  # subtracts each range bin's mean over the window

    @field_validator("fft")
    @classmethod
    def _power_of_two(cls, fft: int | None) -> int | None:
        if fft and fft.bit_count() != 1:
            raise ValueError(f"{fft} is not a power of two. Use {2 ** fft.bit_length()}.")
        return fft

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """A candidate's key comes from its repr, and saved runs name their checkpoints by it."""
        return [pair for pair in super().__repr_args__() if pair != ("range_stride", 1)]

    def points(self, grid: Grid) -> int:
        return self.fft or 1 << (grid.rows - 1).bit_length()

    def range_bins(self, grid: Grid) -> slice:
        first = self.skip_range_bins + self.range_stride // 2
        return slice(first, first + self.output(grid).rows * self.range_stride, self.range_stride)

    def output(self, grid: Grid) -> Grid:
        self.require_raw(grid)
        points = self.points(grid)
        if not MIN_SCANS <= grid.rows <= MAX_FFT:
            raise self.refusal(f"it needs {MIN_SCANS} to {MAX_FFT:,} scans, not {grid.rows}. Check 'axes'.")
        if grid.rows > points:
            raise self.refusal(
                f"a recording has {grid.rows} scans, more than 'fft: {points}'. Raise it, or 'crop' first."
            )
        if self.skip_range_bins >= grid.columns:
            raise self.refusal(
                f"'skip_range_bins: {self.skip_range_bins}' leaves none of the {grid.columns} bins. Lower it."
            )
        if self.range_stride > (left := grid.columns - self.skip_range_bins):
            raise self.refusal(
                f"'range_stride: {self.range_stride}' is more than the {left} range bins. Lower it."
            )
        if (bins := self.doppler_bins or points) > points:
            raise self.refusal(
                f"'doppler_bins: {bins}' is more than the FFT's {points}. Lower it, or raise 'fft'."
            )
        return Grid(left // self.range_stride, bins, grid.signals)

    def rulers(self, grid: Grid, rows: Ruler | None, columns: Ruler | None) -> Rulers:
        centre = self.range_bins(grid).start + 0.5
        return recut(columns, centre - self.range_stride / 2, self.range_stride), None

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        mapped = self.output(grid)
        kept = np.ascontiguousarray(x[:, :, self.range_bins(grid)], np.float64).reshape(len(x), grid.rows, -1)
        motion = (kept - kept[:, :1]).reshape(len(x), -1)
        energy = np.vecdot(motion, motion) / (mapped.rows * mapped.channels)
        floor = self.relative_floor * energy + grid.least_power
        series = (kept.view(np.complex128) if grid.iq else kept).swapaxes(1, 2)
        if (
            grid.rows * mapped.columns <= MATRIX_WORK * (points := self.points(grid))
            and points <= MATRIX_POINTS
        ):
            spectrum = series @ _matrix(self, grid)
        else:
            spectrum = self.spectrum(series, grid)
        power = spectrum.real**2 + spectrum.imag**2 + floor[:, None, None]
        logarithm: Batch = (0.5 * np.log(power)).astype(np.float32)
        return logarithm.reshape(len(x), mapped.rows, mapped.channels, -1).swapaxes(2, 3)

    def spectrum(self, series: NDArray[Any], grid: Grid) -> NDArray[np.complex128]:
        """The kept Doppler bins of series that run along the last axis."""
        series = np.ascontiguousarray(series)
        if self.clutter_removal:
            series = series - series.mean(axis=-1, keepdims=True)
        return np.fft.fft(series * np.hanning(grid.rows), self.points(grid))[..., self._bins(grid)]

    def keeps_scans(self, grid: Grid) -> bool:
        """Whether the device holds the scans for an FFT, or else running sums of the kept Doppler bins."""
        scans, sums = (sum(buffer.bytes for buffer in way) for way in self._ways(grid))
        return scans <= sums

    def buffers(self, grid: Grid) -> list[Buffer]:
        scans, sums = self._ways(grid)
        return [*(scans if self.keeps_scans(grid) else sums), Buffer("energy", None)]

    def tables(self, grid: Grid) -> Tables:
        points, window = self.points(grid), np.hanning(grid.rows)
        tables = {
            "window": window,
            "cosine": np.cos(2 * np.pi * np.arange(points) / points),
            "leakage": np.fft.fft(window, points)[self._bins(grid)].view(np.float64),
        }
        return {name: table.astype(np.float32) for name, table in tables.items()}

    def flops(self, grid: Grid) -> int:
        mapped, points = self.output(grid), self.points(grid)
        values = grid.rows * mapped.rows * grid.channels
        if self.keeps_scans(grid):
            transform = mapped.rows * mapped.channels * 5 * points * (points.bit_length() - 1)
        else:
            transform = 4 * values * mapped.columns
        return 6 * values + transform + mapped.size * (13 + LIBM_FLOPS)

    def _bins(self, grid: Grid) -> NDArray[np.int64]:
        count = self.output(grid).columns
        return np.arange(count) - count // 2

    def _ways(self, grid: Grid) -> tuple[list[Buffer], list[Buffer]]:
        mapped = self.output(grid)
        scan, held = mapped.rows * grid.channels, grid.held_type
        scans = [Buffer("scans", grid.rows * scan, held), Buffer("spectrum", 2 * self.points(grid))]
        sums = [Buffer("sums", 2 * mapped.size), Buffer("first", scan, held)]
        return scans, sums + [Buffer("drift", scan)] * self.clutter_removal


@lru_cache(maxsize=1)
def _matrix(step: RangeDoppler, grid: Grid) -> NDArray[np.complex128]:
    """The spectrum is linear in the series, so those of the unit impulses give it: (scans, Doppler bins)."""
    return np.ascontiguousarray(step.spectrum(np.eye(grid.rows), grid))
