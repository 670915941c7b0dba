"""Writes that a kill or a full disk cannot leave half done."""

import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from tinypareto.errors import SearchError

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS)
_SQLITE_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


def write_file(path: Path, content: bytes | str) -> None:
    draft = _draft(path)
    try:
        _write(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_folder(path: Path, files: Mapping[str, bytes | str]) -> None:
    """Create `path` with all of its files or not at all. A folder that holds anything is never replaced."""
    draft = _draft(path)
    try:
        for name, content in files.items():
            _write(draft / name, content)
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def disk_faults(folder: Path) -> Iterator[None]:
    """Make one message of a full or failing disk, however libraries have wrapped its error."""
    try:
        yield
    except Exception as error:
        if not (fault := _disk_fault(error)):
            raise
        raise SearchError(
            f"Cannot write to {folder}: {fault}. What was saved is whole. "
            "Make room on the disk, then run the same command again to go on."
        ) from None


def npz_bytes(**arrays: Any) -> bytes:
    np.savez_compressed(buffer := BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def _disk_fault(error: BaseException | None) -> str | None:
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return error.strerror
    if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorname", "").startswith(
        _SQLITE_DISK_ERRORS
    ):
        return str(error)
    return _disk_fault(error.__cause__ or error.__context__) if error else None


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.draft")


def _write(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
