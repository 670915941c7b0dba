"""From a signal to the logarithm of its spectrum, frame by frame."""

from typing import ClassVar

from pydantic import Field

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.short_time import ShortTime
from tinypareto.data.preprocess.step import Batch


class Spectrogram(ShortTime):
    name: ClassVar[str] = "spectrogram"

    bands: int | None = Field(None, ge=1)  # each sums equally many bins; those left at the top are dropped

    def band_count(self, grid: Grid) -> int:
        bins = self.bins(grid)
        if (bands := self.bands or bins.stop - bins.start) > bins.stop - bins.start:
            raise self.refusal(
                f"'bands: {bands}' is more than the {bins.stop - bins.start} frequencies of a frame. "
                "Lower it, or raise 'frame'."
            )
        return bands

    def bins_per_band(self, grid: Grid) -> int:
        bins = self.bins(grid)
        return (bins.stop - bins.start) // self.band_count(grid)

    def band_power(self, power: Batch, grid: Grid) -> Batch:
        bands, each = self.band_count(grid), self.bins_per_band(grid)
        summed: Batch = power[..., : bands * each].reshape(*power.shape[:-1], bands, each).sum(axis=-1)
        return summed
