"""What every reader returns, and the limits that each one keeps."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.mapped import assembled, blocks, rows_of, spans
from tinypareto.errors import UserError
from tinypareto.settings.units import show_bytes

MAX_BYTES = 4 * 1024**3
MAX_SAMPLE_VALUES = 2**23
MAX_AXES = 6  # of one sample
PATH_KEY = ("data", "path")


@dataclass(frozen=True, eq=False)
class Source:
    x: NDArray[Any]
    names: NDArray[np.str_]
    labels: NDArray[np.str_] | None = None
    groups: NDArray[np.str_] | None = None
    axes: tuple[str, ...] | None = None  # of one sample
    found_groups: str | None = None  # an array that is named like groups, where the settings name none
    spans: NDArray[np.float64] | None = None  # (samples, people, 2); `labels` then counts the people
    boxes: NDArray[np.float64] | None = None  # (samples, boxes, 4), padded with NaN; `labels` is then None
    categories: NDArray[np.str_] | None = None  # (samples, boxes)
    cameras: NDArray[np.str_] | None = None  # empty where unknown; `labels` then names the people
    sizes: NDArray[np.int64] | None = None  # (samples, 2): each image file's own width and height
    folders: NDArray[np.str_] | None = None  # each file's recording
    in_sequence: bool = False  # whether each folder's samples follow each other in time
    notes: tuple[str, ...] = ()  # warnings
    recordings: NDArray[np.str_] | None = None  # of each row or window of a series
    starts: NDArray[np.int64] | None = None  # each window's first row, counted through all the recordings
    origins: NDArray[np.int64] | None = None  # the index of each window's file
    rate: float | None = None  # of sounds
    columns: tuple[str, ...] | None = None  # of a table: those that are the features
    held: NDArray[np.bool_] | None = None  # marks a table's own test set

    def where(self, keep: NDArray[np.bool_]) -> "Source":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, rows: NDArray[np.int64]) -> "Source":
        taken = {name: column[rows] for name, column in self._columns().items() if name != "x"}
        return replace(self, x=rows_of(self.x, rows), **taken)

    def spread(self, column: NDArray[np.str_]) -> NDArray[np.str_]:
        """A value for each sample, from one for each file."""
        return column if self.origins is None else column[self.origins]

    def spec(self) -> SampleSpec:
        return SampleSpec.of(self.x, self.axes).model_copy(
            update={"rate": self.rate, "columns": self.columns}
        )

    def selected(self, labels: Collection[str] | None) -> "Source":
        return (
            self if labels is None or self.labels is None else self.where(np.isin(self.labels, list(labels)))
        )

    def followed_by(self, other: "Source") -> "Source":
        """A column that either lacks is dropped."""
        second = other._columns()
        if self.starts is not None and other.starts is not None:
            second["starts"] = other.starts + self.starts.max() + self.x.shape[1]
        joined: dict[str, Any] = {
            name: _stacked(own, second[name]) if name in second else None
            for name, own in self._columns().items()
            if name != "x"
        }
        shape = (len(self.x) + len(other.x), *self.x.shape[1:])
        return replace(self, x=assembled((self.x, other.x), shape, np.result_type(self.x, other.x)), **joined)

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}


def _stacked(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The one with room for fewer people or boxes is padded."""
    if first.shape[1:] == second.shape[1:]:
        return np.concatenate([first, second])
    shape = (len(first) + len(second), max(first.shape[1], second.shape[1]), *first.shape[2:])
    both = np.full(shape, "" if first.dtype.kind == "U" else np.nan, np.result_type(first, second))
    both[: len(first), : first.shape[1]], both[len(first) :, : second.shape[1]] = first, second
    return both


def refuse_bytes(size: int, what: object) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{what} takes {show_bytes(size)} or more, past the limit of {MAX_BYTES // 1024**3} GB. "
            "Use fewer or smaller samples, 'size' for images, or one .npy file, which has no limit.",
            PATH_KEY,
        )


def refuse_sample_size(shape: tuple[int, ...], what: object) -> None:
    if prod(shape) > MAX_SAMPLE_VALUES or len(shape) > MAX_AXES:
        raise UserError(
            f"A sample of {what} has the shape {shape}, past the limit of {MAX_SAMPLE_VALUES:,} values and "
            f"{MAX_AXES} axes. Store the samples at the size that the device's sensor gives.",
            PATH_KEY,
        )


def refuse_non_finite(source: Source) -> None:
    """The device computes in float32, so a larger float64 is as infinite as infinity."""
    if source.x.dtype.kind not in "fc":
        return
    parts = (block.reshape(len(block), -1).view(block.real.dtype) for block in blocks(source.x))
    largest = np.concatenate([np.maximum(rows.max(axis=1), -rows.min(axis=1)) for rows in parts])
    if (bad := source.names[~(largest <= np.finfo(np.float32).max)]).size:
        raise UserError(
            f"{len(bad)} of {len(largest)} samples hold NaN or an infinite value, first in sample {bad[0]}. "
            "Fill those values or remove the samples.",
            ("data", "x"),
        )


def conform(x: NDArray[Any], spec: SampleSpec, what: object) -> NDArray[Any]:
    """Samples that are to join, or be scored like, those of `spec`."""
    found = SampleSpec.of(x)
    if (found.shape, found.complex) != (spec.shape, spec.complex):
        has, needs = (f"{'complex' if s.complex else 'real'} with the shape {s.shape}" for s in (found, spec))
        raise UserError(
            f"A sample of {what} is {has}, but a training sample is {needs}. Give raw samples of that kind.",
            PATH_KEY,
        )
    if found.dtype == spec.dtype or np.dtype(spec.dtype).kind == "f":
        return x
    with np.errstate(invalid="ignore"):
        whole = assembled((block.astype(spec.dtype) for block in blocks(x)), x.shape, np.dtype(spec.dtype))
    if not all(np.array_equal(whole[span], x[span]) for span in spans(x, len(x))):
        raise UserError(
            f"{what} holds {found.dtype} values that do not fit {spec.dtype}, as training samples do. "
            "Give raw values, on the same scale.",
            PATH_KEY,
        )
    return whole
