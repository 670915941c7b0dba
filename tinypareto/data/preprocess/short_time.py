"""What `spectrogram` and `log_mel` share: Hann frames of a signal, their power, and its logarithm."""

from abc import abstractmethod
from math import log
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.ruler import Ruler, Rulers, recut
from tinypareto.data.preprocess.step import LIBM_FLOPS, Batch, Buffer, Step, Tables

MIN_FRAME, MAX_FRAME = 8, 2**13
USUAL_SECONDS, USUAL_FRAME = 0.03, 64  # the default frame is the longer of the two
NEPERS_PER_DB = log(10) / 20


class ShortTime(Step):
    """The result is frames x frequencies x channels, in natural logarithms of amplitude."""

    logarithmic: ClassVar[bool] = True
    relative_floor: ClassVar[float] = 1e-8  # of a frame's energy: float32's rounding errors lie under it
    held_steps: ClassVar[int] = 512  # to a unit of the held levels: that of any float then fits 16 bits

    frame: int | None = Field(None, ge=MIN_FRAME, le=MAX_FRAME)  # in readings
    hop: int | None = Field(None, ge=1)
    low: float | None = Field(None, ge=0)  # Hz
    high: float | None = Field(None, gt=0)
    normalize: bool = False  # levels count from each sample's loudest
    dynamic_range: float = Field(60, ge=10, le=120)  # dB under the loudest, where `normalize` cuts off
    rate: float | None = Field(None, gt=0)  # readings a second

    @abstractmethod
    def band_count(self, grid: Grid) -> int: ...

    @abstractmethod
    def band_power(self, power: Batch, grid: Grid) -> Batch:
        """From the power of the `bins`, along the last axis."""

    def frame_length(self, grid: Grid) -> int:
        usual = min(max(round(USUAL_SECONDS * (self.rate or 0)), USUAL_FRAME), grid.rows // 2, MAX_FRAME)
        return self.frame or max(usual, MIN_FRAME)

    def hop_length(self, grid: Grid) -> int:
        return min(self.hop or self.frame_length(grid) * 2 // 3, grid.rows)

    def points(self, grid: Grid) -> int:
        return 1 << (self.frame_length(grid) - 1).bit_length()

    def limits(self) -> tuple[float, float]:
        """The lowest and the highest frequency, in cycles a reading."""
        if self.rate is None:
            if self.low or self.high:
                raise self.rate_refusal()
            return 0, 0.5
        low, high = self.low or 0, self.high or self.rate / 2
        if not low < high <= self.rate / 2:
            raise self.refusal(
                f"{low:g} to {high:g} Hz is no band within 0 to {self.rate / 2:g} Hz, half the rate. "
                "Change 'low' or 'high'."
            )
        return low / self.rate, high / self.rate

    def bins(self, grid: Grid) -> slice:
        """The FFT's bins within the limits."""
        low, high = (limit * self.points(grid) for limit in self.limits())
        if (first := int(np.ceil(low))) > high:
            raise self.refusal("no frequency of the FFT lies between 'low' and 'high'. Raise 'frame'.")
        return slice(first, int(high) + 1)

    def silence(self, grid: Grid) -> float:
        """The power of a frame of zeros. Padding must not take up most of the int8 range."""
        return 1e-10 if grid.dtype == "float32" and not self.normalize else grid.least_power

    @property
    def depth(self) -> float:
        return self.dynamic_range * NEPERS_PER_DB

    def rate_refusal(self) -> Exception:
        return self.refusal("it needs the readings a second. Add 'rate', as in 'rate: 16000'.")

    def output(self, grid: Grid) -> Grid:
        self.require_plane(grid)
        self.require_raw(grid)
        if grid.columns > 1 or grid.iq:
            raise self.refusal(
                f"it takes a real signal, not {'I/Q pairs' if grid.iq else f'{grid.columns} columns'}. "
                "Remove the step; or, for a signal, set 'axes: [sample, time, channel]'."
            )
        if (frame := self.frame_length(grid)) > grid.rows:
            raise self.refusal(f"a frame of {frame} is longer than a sample of {grid.rows}. Lower 'frame'.")
        return Grid((grid.rows - frame) // self.hop_length(grid) + 1, self.band_count(grid), grid.channels)

    def rulers(self, grid: Grid, rows: Ruler | None, columns: Ruler | None) -> Rulers:
        hop = self.hop_length(grid)
        return recut(rows, (self.frame_length(grid) - hop) / 2, hop), None

    def louder(self, grid: Grid) -> Batch | None:
        return None if self.normalize else super().louder(grid)

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        from scipy.fft import rfft

        frames = np.lib.stride_tricks.sliding_window_view(x[:, :, 0], self.frame_length(grid), axis=1)
        windowed = frames[:, :: self.hop_length(grid)] * self._window(grid)
        spectrum = rfft(windowed, self.points(grid))[..., self.bins(grid)]
        power = self.band_power(spectrum.real**2 + spectrum.imag**2, grid)
        energy = np.vecdot(windowed, windowed)[..., None]
        power += np.where(energy > 0, self.relative_floor * energy + grid.least_power, self.silence(grid))
        levels: Batch = np.log(power, out=power)
        levels *= 0.5
        if self.normalize:
            levels[:] = np.rint(levels * self.held_steps) / self.held_steps
            levels = np.maximum(levels - levels.max(axis=(1, 2, 3), keepdims=True), -self.depth)
        return levels.swapaxes(2, 3)

    def buffers(self, grid: Grid) -> list[Buffer]:
        bands = self.band_count(grid)
        held = [Buffer("levels", self.output(grid).rows * grid.channels * bands, "int16")]
        return [
            Buffer("frame", self.frame_length(grid) * grid.channels, grid.held_type),
            Buffer("spectrum", self.points(grid)),
            Buffer("bands", bands),
            *held * self.normalize,
        ]

    def tables(self, grid: Grid) -> Tables:
        points = self.points(grid)
        cosine = np.cos(2 * np.pi * np.arange(points) / points).astype(np.float32)
        return {"window": self._window(grid), "cosine": cosine}

    def flops(self, grid: Grid) -> int:
        half, bins = self.points(grid) // 2, self.bins(grid)
        transform = 4 * self.frame_length(grid) + 5 * half * (half.bit_length() - 1)
        levels = self.band_count(grid) * (2 + LIBM_FLOPS + 6 * self.normalize)
        return self.output(grid).rows * grid.channels * (transform + 22 * (bins.stop - bins.start) + levels)

    def _window(self, grid: Grid) -> NDArray[np.float32]:
        return np.hanning(self.frame_length(grid) + 1)[:-1].astype(np.float32)
