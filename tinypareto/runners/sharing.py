"""One copy of a large array for the driver and all its local workers: a file that each of them maps."""

import pickle
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.mapped import on_disk
from tinypareto.errors import UserError
from tinypareto.runners.jobs import Problem

LEAST_BYTES = 16 * 1024**2

_guard = threading.Lock()  # each worker's thread asks at once


def share(problem: Problem) -> None:
    """Replace the large arrays of its data by equal, mapped ones. It is done in place, to free the others."""
    lineage = problem.origin and problem.origin.lineage
    datasets = [problem.dataset, *([lineage.dataset] if lineage else [])]
    with _guard:
        fields = [(vars(dataset), name) for dataset in datasets for name in vars(dataset)]
        for owner, name in fields:
            array = owner[name]
            if isinstance(array, np.ndarray) and array.nbytes >= LEAST_BYTES and _mapping(array) is None:
                with suppress(UserError):  # with a full disk, each worker gets a copy
                    (mapped := np.asarray(on_disk(array.shape, array.dtype)))[...] = array
                    for other, field in fields:
                        if other[field] is array:
                            other[field] = mapped


class SharingPickler(pickle.Pickler):
    """A mapped array goes as its place in its file."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, np.ndarray) or (whole := _mapping(obj)) is None:
            return NotImplemented
        offset = whole.offset + obj.ctypes.data - whole.ctypes.data
        return _mapped, (whole.filename, obj.shape, obj.dtype, offset, obj.strides)


def _mapped(path: str, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]) -> Any:
    return np.ndarray(shape, dtype, np.memmap(path, mode="r"), offset, strides)


def _mapping(array: NDArray[Any]) -> np.memmap[Any, Any] | None:
    """The map that an array is a view of, if another process can open its file and see the same."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    if (
        isinstance(array, np.memmap)
        and array.mode != "c"
        and array.filename
        and Path(array.filename).exists()
    ):
        return array
    return None
