"""From a sound to the logarithm of its mel bands, or to their cepstral coefficients."""

from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.short_time import ShortTime
from tinypareto.data.preprocess.step import Batch, Tables

MEL_KNEE = 700  # Hz, of HTK's scale


class LogMel(ShortTime):
    name: ClassVar[str] = "log_mel"

    bands: int = Field(40, ge=1, le=512)
    coefficients: int = Field(0, ge=0)  # the first of the bands' orthonormal DCT; 0 keeps the bands

    def band_count(self, grid: Grid) -> int:
        return self.bands

    def output(self, grid: Grid) -> Grid:
        result = super().output(grid)
        if self.coefficients > self.bands:
            raise self.refusal(
                f"'coefficients: {self.coefficients}' is more than the {self.bands} bands. Lower it."
            )
        if not _triangles(self, grid).any(axis=0).all():
            raise self.refusal(
                f"with a frame of {self.frame_length(grid)}, some of the {self.bands} bands hold no "
                "frequency. Lower 'bands', or raise 'frame'."
            )
        return replace(result, columns=self.coefficients or self.bands)

    def places(self, grid: Grid) -> NDArray[np.float32]:
        """Where each of the `bins` lies among the bands. Band b rises from b, peaks, and ends at b + 2."""
        if self.rate is None:
            raise self.rate_refusal()
        knee, (low, high) = MEL_KNEE / self.rate, self.limits()
        edges = np.geomspace(low + knee, high + knee, self.bands + 2) - knee
        frequencies = np.fft.rfftfreq(self.points(grid))[self.bins(grid)]
        return np.interp(frequencies, edges, np.arange(self.bands + 2)).astype(np.float32)

    def band_power(self, power: Batch, grid: Grid) -> Batch:
        return (power.reshape(-1, power.shape[-1]) @ _triangles(self, grid)).reshape(*power.shape[:-1], -1)

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        return self._cepstrum(super().apply(x, grid, statistics))

    def louder(self, grid: Grid) -> Batch | None:
        ones = np.ones((1, self.output(grid).rows, self.bands, grid.channels), np.float32)
        return None if self.normalize else self._cepstrum(ones)

    def tables(self, grid: Grid) -> Tables:
        return {**super().tables(grid), "places": self.places(grid), "dct": self._dct().ravel()}

    def flops(self, grid: Grid) -> int:
        return super().flops(grid) + 2 * self.bands * self.output(grid).size * bool(self.coefficients)

    def _cepstrum(self, levels: Batch) -> Batch:
        return (levels.swapaxes(2, 3) @ self._dct().T).swapaxes(2, 3) if self.coefficients else levels

    def _dct(self) -> NDArray[np.float32]:
        orders = np.arange(self.coefficients)[:, None]
        waves = np.cos(np.pi * orders * (np.arange(self.bands) + 0.5) / self.bands)
        return np.asarray(waves * np.sqrt((1 + (orders > 0)) / self.bands), np.float32)


@lru_cache(maxsize=16)
def _triangles(step: LogMel, grid: Grid) -> NDArray[np.float32]:
    """(bins, bands)"""
    peaks = np.arange(1, step.bands + 1, dtype=np.float32)
    return np.asarray(np.maximum(1 - abs(step.places(grid)[:, None] - peaks), 0), np.float32)
