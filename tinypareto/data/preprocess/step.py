"""What a preprocessing step provides."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.ruler import Ruler, Rulers
from tinypareto.errors import UserError
from tinypareto.settings.base import Settings

Batch = NDArray[np.float32]  # (samples, rows, columns, channels)
Tables = Mapping[str, NDArray[np.float32]]

LIBM_FLOPS = 40  # what a logarithm or a square root counts as


class Buffer(NamedTuple):
    """An array in the device's RAM, zero at the start of a window."""

    name: str
    length: int | None  # None for a single value
    dtype: str = "float32"

    @property
    def bytes(self) -> int:
        """Rounded up to whole words, so that a struct of buffers has no padding on any compiler."""
        return -(-(self.length or 1) * np.dtype(self.dtype).itemsize // 4) * 4

    @property
    def padded_length(self) -> int:
        return self.bytes // np.dtype(self.dtype).itemsize


class Step(Settings):
    """Every method's `grid` is that of the step's input."""

    name: ClassVar[str]
    fitted: ClassVar[bool] = False  # it needs statistics of the training data
    expects_iq: ClassVar[bool] = False  # before it, an unnamed last axis of 2 is I/Q
    expects_time: ClassVar[bool] = False  # before it, the rows are slow time
    logarithmic: ClassVar[bool] = False  # it gives natural logarithms of amplitude

    enabled: bool = True

    @abstractmethod
    def output(self, grid: Grid) -> Grid:
        """Raises `UserError` where the step cannot apply."""

    @abstractmethod
    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch: ...

    @abstractmethod
    def flops(self, grid: Grid) -> int:
        """Float operations a window on the device."""

    def rulers(self, grid: Grid, rows: Ruler | None, columns: Ruler | None) -> Rulers:
        """Those of the output, from those of the input."""
        return rows, columns

    def louder(self, grid: Grid) -> Batch | None:
        """What a `logarithmic` step's output gains from an input e times as strong; None for nothing."""
        return np.ones((1, *self.output(grid).shape), np.float32)

    def fit(self, x: Batch) -> Tables:
        return {}

    def buffers(self, grid: Grid) -> list[Buffer]:
        """All that the C twin keeps in RAM."""
        return []

    def tables(self, grid: Grid) -> Tables:
        """What the C twin keeps in flash, besides its statistics."""
        return {}

    def refusal(self, message: str) -> UserError:
        return UserError(f"{self.name}: {message}", ("data", "preprocess"))

    def require_raw(self, grid: Grid) -> None:
        if not grid.raw:
            raise self.refusal("it needs raw values, so only 'crop' may come before it. Reorder the steps.")

    def require_plane(self, grid: Grid) -> None:
        if grid.vector:
            raise self.refusal(
                f"a sample is a vector of {grid.channels} features, without rows. Remove the step; "
                "or, for a signal, set 'axes: [sample, time]'."
            )
