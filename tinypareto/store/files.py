"""Writes that a kill or a full disk cannot leave half done."""

import os
import shutil
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np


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


def npz_bytes(**arrays: Any) -> bytes:
    np.savez_compressed(buffer := BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.draft")


def _write(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
