"""Claiming a folder for one search at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tinypareto.errors import UserError

STARTING = ".starting"  # marks the folder as ours until run.json, which is written last, does


@contextmanager
def locked(path: Path, record: str) -> Iterator[None]:
    """A folder that is new, or has the file `record`."""
    lock = FileLock(path / ".lock", timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir()}
        if not names & {record, STARTING} and any(not name.startswith(".") for name in names):
            raise UserError(
                f"{path} holds other files, and no run of this experiment. Choose an empty one with --out."
            )
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another search is running in {path}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise UserError(f"Cannot use {path} as the run folder: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
