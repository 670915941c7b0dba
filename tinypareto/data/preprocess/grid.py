"""Every step sees a sample as rows x columns x channels. The device receives it row by row."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.ruler import Ruler, Rulers
from tinypareto.data.settings import GRID_AXES
from tinypareto.errors import UserError

DEVICE_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32")  # all else arrives as float32


@dataclass(frozen=True)
class Grid:
    rows: int
    columns: int
    channels: int
    dtype: str = "float32"
    iq: bool = False  # the channels alternate I and Q
    raw: bool = False  # the values are still the sensor's, in the order of their arrival
    vector: bool = False  # one row and one column, which the network takes flat
    by_column: bool = False  # on the device, the values come column by column

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.columns, self.channels

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def signals(self) -> int:
        """Channels, with an I/Q pair counted once."""
        return self.channels // 2 if self.iq else self.channels

    @property
    def lines(self) -> tuple[int, int]:
        """How many rows or columns come one after another on the device, and how long each is."""
        return (self.columns, self.rows) if self.by_column else (self.rows, self.columns)

    @property
    def held_type(self) -> str:
        """In which the device stores a value."""
        return self.dtype if np.dtype(self.dtype).itemsize < 4 else "float32"

    @property
    def least_power(self) -> float:
        """Under which none is taken for a logarithm. For whole numbers it is one count."""
        return 1e-30 if self.dtype == "float32" else 1.0


def name_axes(spec: SampleSpec, expects_iq: bool, expects_time: bool) -> SampleSpec:
    """The spec with its axes named, by the user or else from its shape.

    What the steps expect changes the names, but never the order in which the device takes the values.
    """
    if spec.axes is not None:
        return spec
    pairs = expects_iq and not spec.complex and len(spec.shape) > 1 and spec.shape[-1] == 2
    shape = spec.shape[:-1] if pairs else spec.shape
    plane = ("time", "range") if expects_time else ("height", "width")
    if len(shape) == 1:
        axes: tuple[str, ...] = ("time",) if pairs else ("feature",)
    elif len(spec.shape) == 3 and spec.shape[0] <= 4 < spec.shape[2]:
        axes = ("channel", *plane)
    else:
        axes = (*plane, *["channel"] * (len(shape) - 2))
    axes += ("iq",) * pairs
    if "range" in axes and shape[axes.index("range")] > shape[axes.index("time")]:
        raise UserError(
            f"A sample has the shape {spec.shape}, which leaves in doubt which axis is time. Name the axes "
            f"under 'data' in the order of the array, for example 'axes: [sample, {', '.join(axes)}]'.",
            ("data", "preprocess"),
        )
    return spec.model_copy(update={"axes": axes})


def raw_grid(spec: SampleSpec) -> Grid:
    """The grid of a sample whose axes are named."""
    plane, others = axis_order(spec)
    rows, columns, *_ = *(spec.shape[axis] for axis in plane), 1, 1
    return Grid(
        rows,
        columns,
        channels=prod(spec.shape[axis] for axis in others) * (2 if spec.complex else 1),
        dtype=spec.dtype if spec.dtype in DEVICE_TYPES else "float32",
        iq=spec.complex or "iq" in (spec.axes or ()),
        raw=True,
        vector=not plane,
    )


def raw_rulers(spec: SampleSpec) -> Rulers:
    plane, _ = axis_order(spec)
    rulers = [*(Ruler((spec.axes or ())[axis], 0.0, 1.0) for axis in plane), None, None]
    return rulers[0], rulers[1]


def arrange(spec: SampleSpec, x: NDArray[Any]) -> NDArray[Any]:
    """Raw samples as (samples, rows, columns, channels), in their own type."""
    plane, others = axis_order(spec)
    x = x.transpose(0, *(axis + 1 for axis in plane + others))
    if spec.complex:
        x = np.ascontiguousarray(x).view(x.real.dtype)
    return x.reshape(len(x), *raw_grid(spec).shape)


def row_axes(spec: SampleSpec) -> list[tuple[str, int]]:
    """The name and length of each axis within a row, outermost first."""
    plane, others = axis_order(spec)
    axes = list(zip(spec.axes or (), spec.shape, strict=True))
    return [axes[axis] for axis in plane[1:] + others] + [("iq", 2)] * spec.complex


def axis_order(spec: SampleSpec) -> tuple[list[int], list[int]]:
    """The axes of the rows and columns, time first; and those of the channels, I/Q last."""
    names = spec.axes
    assert names is not None
    plane = [axis for axis, name in enumerate(names) if name in GRID_AXES]
    plane = sorted(plane, key=lambda axis: (names[axis] != "time", names[axis] != "range"))[:2]
    if "time" not in names:
        plane.sort()
    others = [axis for axis in range(len(names)) if axis not in plane]
    return plane, sorted(others, key=lambda axis: names[axis] == "iq")
