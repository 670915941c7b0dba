"""Raw samples, in memory or mapped from a file, and what one of them looks like."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tinypareto.data.mapped import blocks
from tinypareto.data.twins import first_twins
from tinypareto.settings.base import Settings

# What `y` holds for a sample:
#   classes     an index into `classes`
#   values      a number
#   spans       (people, 2): near and far range bins; NaN pads
#   boxes       (boxes, 5): left, top, right and bottom in the sample's pixels, and the class; NaN pads
#   identities  (2,): the index of the person and of the camera
LabelKind = Literal["classes", "values", "spans", "boxes", "identities"]


class SampleSpec(Settings):
    """One raw sample, as its array stores it. I/Q pairs are an axis of `shape`, and not `complex`."""

    shape: tuple[int, ...]
    axes: tuple[str, ...] | None = None  # None leaves them to be read from the shape
    complex: bool = False
    dtype: str = "float32"  # of a complex sample, the type of its real part
    # Of a sound, the rate that new files are brought to. Left out of a dump when unset, so that hashes hold.
    rate: float | None = Field(None, exclude_if=lambda rate: rate is None)
    columns: tuple[str, ...] | None = Field(None, exclude_if=lambda columns: columns is None)  # of a table

    @classmethod
    def of(cls, x: NDArray[Any], axes: tuple[str, ...] | None = None) -> "SampleSpec":
        """The spec of the samples along the first axis of `x`."""
        return cls(shape=x.shape[1:], axes=axes, complex=np.iscomplexobj(x), dtype=x.real.dtype.name)


@dataclass(frozen=True, eq=False)
class Samples:
    """New data for a finished model."""

    x: NDArray[Any]
    names: NDArray[np.str_]
    y: NDArray[Any] | None
    sizes: NDArray[np.int64] | None = None  # (samples, 2): each image file's own width and height, upright
    groups: NDArray[np.str_] | None = None  # the people, or the recordings' folders


@dataclass(frozen=True, eq=False)
class Dataset:
    x: NDArray[Any]
    spec: SampleSpec
    y: NDArray[Any]
    classes: tuple[str, ...]  # the names of the `strata`
    groups: NDArray[np.str_] | None
    names: NDArray[np.str_]
    simulated: bool = False
    rate: float | None = None
    given_test: NDArray[np.bool_] | None = None  # marks the test set, where it is not drawn at random
    found_groups: str | None = None  # an array that is named like groups, where the settings name none
    bands: NDArray[np.int64] | None = None  # the strata, where `y` holds no classes
    counts: dict[int, int] = field(default_factory=dict)  # where `y` counts something: each count's class
    bin_length: float | None = None  # metres
    first_bin: float = 0  # metres to the middle of range bin 0
    kind: LabelKind = "classes"
    sequences: NDArray[np.str_] | None = None  # each frame's recording, where they are too few to be groups
    notes: tuple[str, ...] = ()  # warnings from reading
    starts: NDArray[np.int64] | None = None  # each window's first row, counted through all the recordings

    @property
    def strata(self) -> NDArray[np.int64]:
        """What the splits keep in balance: indices into `classes`."""
        return self.y if self.bands is None else self.bands

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def twins(self) -> NDArray[np.int64]:
        """The index of the first sample that each is a copy of, or else its own."""
        return first_twins(self.x)

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """Content hashes, by which a resumed run says what changed."""
        return {
            "samples": _digest(self.x, self.given_test),
            "labels": _digest(self.y, np.array(self.classes)),
            "groups": _digest(self.groups),
        }


def _digest(*arrays: NDArray[Any] | None) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        if array is not None:
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            for block in blocks(array):
                digest.update(np.ascontiguousarray(block).data)
    return digest.hexdigest()[:16]
