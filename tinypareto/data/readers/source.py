"""What every reader returns, and the limits that each one keeps."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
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

    def where(self, keep: NDArray[np.bool_]) -> "Source":
        if keep.all():
            return self
        return replace(self, **{name: column[keep] for name, column in self._columns().items()})

    def followed_by(self, other: "Source") -> "Source":
        people = max((part.spans.shape[1] for part in (self, other) if part.spans is not None), default=0)
        first, second = (part._with_room_for(people)._columns() for part in (self, other))
        joined: dict[str, Any] = {name: np.concatenate([own, second[name]]) for name, own in first.items()}
        return replace(self, **joined)

    def _with_room_for(self, people: int) -> "Source":
        if self.spans is None:
            return self
        room = ((0, 0), (0, people - self.spans.shape[1]), (0, 0))
        return replace(self, spans=np.pad(self.spans, room, constant_values=np.nan))

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}


def refuse_bytes(size: int, what: object) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{what} takes {show_bytes(size)} or more, past the limit of {MAX_BYTES // 1024**3} GB. "
            "Use fewer or smaller samples.",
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
    rows = source.x.reshape(len(source.x), -1).view(source.x.real.dtype)
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    if (bad := source.names[~(largest <= np.finfo(np.float32).max)]).size:
        raise UserError(
            f"{len(bad)} of {len(rows)} samples hold NaN or an infinite value, first in sample {bad[0]}. "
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
        whole = x.astype(spec.dtype)
    if not np.array_equal(whole, x):
        raise UserError(
            f"{what} holds {found.dtype} values that do not fit {spec.dtype}, as training samples do. "
            "Give raw values, on the same scale.",
            PATH_KEY,
        )
    return whole
