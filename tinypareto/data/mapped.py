"""Arrays of samples that may be larger than memory: they are mapped from a file, and passed in blocks."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.errors import UserError
from tinypareto.settings.units import show_bytes

BLOCK_BYTES = 16 * 1024**2
LARGE_BYTES = 256 * 1024**2  # a second copy of more goes to a temporary file


def spans(x: NDArray[Any], count: int) -> Iterator[slice]:
    """Slices of `count` rows, each of which takes about a block of `x`."""
    step = max(BLOCK_BYTES // max(x[:1].nbytes, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))


def blocks(x: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (np.asarray(x[span]) for span in spans(x, len(x)))


def assembled(parts: Iterable[NDArray[Any]], shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The parts one after another, in C order."""
    x = np.empty(shape, dtype) if prod(shape) * dtype.itemsize <= LARGE_BYTES else on_disk(shape, dtype)
    start = 0
    for part in parts:
        x[start : start + len(part)] = part
        start += len(part)
    return x


def rows_of(x: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[Any]:
    return assembled((x[rows[span]] for span in spans(x, len(rows))), (len(rows), *x.shape[1:]), x.dtype)


def on_disk(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The file has no name, and goes with its last reader, however the processes end."""
    size, folder = prod(shape) * dtype.itemsize, tempfile.gettempdir()
    if size > shutil.disk_usage(folder).free:  # a full disk under a mapping kills the process
        raise UserError(
            f"The samples need {show_bytes(size)} in {folder}, which has less free. Set TMPDIR to a folder "
            "with room.",
            ("data", "path"),
        )
    with tempfile.TemporaryFile() as file:
        x = np.memmap(file, dtype, "w+", shape=shape)
        descriptor = os.dup(file.fileno())
    weakref.finalize(x, os.close, descriptor)
    x.filename = f"/proc/{os.getpid()}/fd/{descriptor}"  # by which Linux lets this user's workers open it
    return x
