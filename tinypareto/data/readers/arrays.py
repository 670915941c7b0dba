"""Files of arrays: NumPy's .npz and .npy, and MATLAB's .mat."""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib.format import open_memmap, read_array, read_array_header_1_0, read_magic
from numpy.typing import NDArray

from tinypareto.data.dataset import LabelKind, SampleSpec
from tinypareto.data.groups import with_found_group
from tinypareto.data.labels import column_text, with_labels
from tinypareto.data.mapped import LARGE_BYTES, assembled, blocks
from tinypareto.data.readers import matlab
from tinypareto.data.readers.layout import GROUP_NAME, RECORDING_NAME
from tinypareto.data.readers.source import PATH_KEY, Source, refuse_bytes, refuse_sample_size
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError, suggest

ZIP_LENGTHS = 26  # where a member's header gives the lengths of its name and its extra field
CAMERA_NAME = re.compile(r"cam(era)?(s|_?ids?)?", re.IGNORECASE)


def read_arrays(
    path: Path, settings: DataSettings, spec: SampleSpec | None, kind: LabelKind | None
) -> Source:
    """The arrays that `settings` names, with labels of any `kind`. Given `spec`, one bare sample will do."""
    x = as_rows(read_stored(path, settings.x), settings, spec, path)
    source = Source(x, numbered(len(x)), axes=sample_axes(settings.axes))
    if kind:
        source = with_labels(source, read_column(path, settings.y, "y"), f"'{settings.y}'", kind)
    if kind == "identities" and (camera := settings.camera or _camera_in(path)):
        values = read_column(path, camera, "camera")
        source = replace(source, cameras=column_text(values, len(x), f"'{camera}'", ("data", "camera")))
    if settings.group:
        values = read_column(path, settings.group, "group")
        source = replace(source, groups=column_text(values, len(x), f"'{settings.group}'", ("data", "group")))
    found = filter(
        RECORDING_NAME.fullmatch, member_names(path) if settings.window and is_archive(path) else ()
    )
    if (name := settings.recording or next(found, None)) and (spec is None or has_column(path, name)):
        values = read_column(path, name, "recording")
        source = replace(source, recordings=column_text(values, len(x), f"'{name}'", ("data", "recording")))
    return source


def as_rows(x: NDArray[Any], settings: DataSettings, spec: SampleSpec | None, path: Path) -> NDArray[Any]:
    """Samples, or the rows of a series that is yet to be cut into windows."""
    return as_samples(x, None, None, path) if settings.window else as_samples(x, settings.axes, spec, path)


def numbered(count: int) -> NDArray[np.str_]:
    return np.arange(count).astype(f"U{len(str(count - 1))}")


def has_column(path: Path, name: str) -> bool:
    return name in member_names(path) if is_archive(path) else file_beside(path, name).is_file()


def read_stored(path: Path, x: str | tuple[str, ...]) -> NDArray[Any]:
    """The samples as the file holds them."""
    if not isinstance(x, str):
        raise UserError(f"'x' lists columns, but {path} is no table. Name one array.", ("data", "x"))
    if is_archive(path):
        return _read_member(path, x, "x")
    with _reading(path):
        return open_memmap(path, "r")


def read_recording(path: Path, x: str | tuple[str, ...]) -> NDArray[Any]:
    """Of several arrays, it is the largest unless `x` names one."""
    if is_archive(path) and x == "x" and (sizes := member_sizes(path)) and x not in sizes:
        x = max(sizes, key=sizes.__getitem__)
    return read_stored(path, x) if is_archive(path) else read_npy(path)


def with_found_groups(source: Source, path: Path, settings: DataSettings, kind: LabelKind) -> Source:
    others = (
        member_names(path) if is_archive(path) and settings.group is None and source.groups is None else []
    )
    for name in (name for name in others if name != settings.y and GROUP_NAME.fullmatch(name)):
        try:
            groups = column_text(_read_member(path, name, "group"), len(source.x), name, ())
        except UserError:
            continue  # not one value a sample
        return with_found_group(source, groups, name, settings, kind)
    return source


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".npz", ".mat")


def member_names(path: Path) -> list[str]:
    return list(member_sizes(path))


def member_sizes(path: Path) -> dict[str, int]:
    """In bytes or in values, which serves to compare them."""
    with _reading(path):
        if path.suffix.lower() == ".mat":
            return matlab.variables(path)
        with ZipFile(path) as archive:
            return {member.filename.removesuffix(".npy"): member.file_size for member in archive.infolist()}


def read_npy(path: Path) -> NDArray[Any]:
    with _reading(path), path.open("rb") as file:
        refuse_bytes(path.stat().st_size, path)
        return read_array(file, allow_pickle=False)


def file_beside(path: Path, name: str) -> Path:
    return path.parent / (name if name.lower().endswith(".npy") else f"{name}.npy")


def sample_axes(axes: tuple[str, ...] | None) -> tuple[str, ...] | None:
    return axes and tuple(axis for axis in axes if axis != "sample")


def as_samples(
    x: NDArray[Any], axes: tuple[str, ...] | None, spec: SampleSpec | None, path: Path
) -> NDArray[Any]:
    """A C-ordered array in this machine's byte order, with the samples along its first axis."""
    if x.dtype.kind not in "biufc":
        raise UserError(
            f"The samples in {path} are of type {x.dtype}. They should be numbers.", ("data", "x")
        )
    if spec and x.shape == spec.shape:
        x = x[None]
    elif axes and len(axes) == x.ndim:
        x = np.moveaxis(x, axes.index("sample"), 0)
    elif axes and not spec:
        raise UserError(
            f"'axes' names {len(axes)} axes ({', '.join(axes)}), but the samples in {path} have the shape "
            f"{x.shape}. Name each axis once.",
            ("data", "axes"),
        )
    if x.ndim == 0 or x.size == 0:
        raise UserError(f"{path} holds no samples: their array has the shape {x.shape}.", ("data", "x"))
    if x.ndim == 1 and (spec is None or spec.shape == (1,)):
        x = x[:, None]
    refuse_sample_size(x.shape[1:], path)
    if axes and "iq" in axes and not spec:
        length = x.shape[1 + [axis for axis in axes if axis != "sample"].index("iq")]
        if length != 2 or np.iscomplexobj(x):
            raise UserError(
                f"The 'iq' axis should hold 2 real values, but holds {length} of type {x.dtype}. "
                "Check the order of 'axes'; complex samples need no 'iq'.",
                ("data", "axes"),
            )
    dtype = np.dtype(np.uint8) if x.dtype.kind == "b" else x.dtype.newbyteorder("=")
    return x if x.flags.c_contiguous and x.dtype == dtype else assembled(blocks(x), x.shape, dtype)


def _camera_in(path: Path) -> str | None:
    return next(filter(CAMERA_NAME.fullmatch, member_names(path) if is_archive(path) else ()), None)


def read_column(path: Path, name: str, setting: str) -> NDArray[Any]:
    if is_archive(path):
        return _read_member(path, name, setting)
    file = file_beside(path, name)
    if not file.is_file():
        others = sorted(other.name for other in path.parent.glob("*.npy") if other != path)
        fix = suggest(file.name, others) if others else "Save one value a sample there with numpy.save."
        raise UserError(
            f"'{setting}' names a file beside {path}, but there is no {file.name}. {fix}", ("data", setting)
        )
    return read_npy(file)


def _read_member(path: Path, name: str, setting: str) -> NDArray[Any]:
    if name not in (names := member_names(path)):
        raise UserError(
            f"{path} has no array '{name}'. Set '{setting}' to one that it has. {suggest(name, names)}",
            ("data", setting),
        )
    if path.suffix.lower() == ".mat":
        with _reading(path):
            return matlab.read_variable(path, name)
    with _reading(path), ZipFile(path) as archive:
        member = next(own for own in archive.infolist() if own.filename.removesuffix(".npy") == name)
        large = member.compress_type == ZIP_STORED and member.file_size > LARGE_BYTES and setting == "x"
        if large and (x := _mapped_member(path, member)) is not None:
            return x
        refuse_bytes(member.file_size, f"'{name}' in {path}")
        with archive.open(member) as file:
            return read_array(file, allow_pickle=False)


def _mapped_member(path: Path, member: ZipInfo) -> NDArray[Any] | None:
    """What numpy.savez stores lies in the archive as in an .npy file, after the member's own header."""
    with path.open("rb") as file:
        file.seek(member.header_offset + ZIP_LENGTHS)
        file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
        if read_magic(file) != (1, 0):
            return None
        shape, fortran, dtype = read_array_header_1_0(file)
        return (
            None
            if dtype.hasobject
            else np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.", PATH_KEY) from None
    except (ValueError, EOFError, MemoryError, RuntimeError, TokenError, BadZipFile, zlib.error) as error:
        raise UserError(
            f"Cannot read {path}: {str(error)[:120].rstrip('.')}. Save plain arrays of numbers or strings, "
            "not Python objects, with numpy.savez or numpy.save.",
            PATH_KEY,
        ) from None
