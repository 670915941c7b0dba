"""One file a recording. Each becomes a sample of one length, or as many windows as fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers import columns, table
from tinypareto.data.readers.arrays import as_samples, read_recording, sample_axes
from tinypareto.data.readers.source import PATH_KEY, Source, conform, refuse_bytes, refuse_sample_size
from tinypareto.data.settings import DataSettings, WindowSettings
from tinypareto.data.windows import cut, signal_axes, window_starts
from tinypareto.errors import UserError

SOUND_SUFFIXES = (".wav", ".flac")
WHOLE = 0.99  # the share of the recordings that the default length does not cut


def read_recordings(
    files: Sequence[Path], names: NDArray[np.str_], settings: DataSettings, spec: SampleSpec | None
) -> Source:
    rate, features = None, None
    if files[0].suffix.lower() in SOUND_SUFFIXES:
        from tinypareto.data.readers.audio import Format

        sound = Format.of(files, settings.rate, spec)
        series, rate = _collected(files, map(sound.read, files), spec), sound.rate
    elif files[0].suffix.lower() in table.SUFFIXES:
        features = columns.feature_columns(columns.open_table(files[0], settings, spec), settings, spec)
        own = settings.model_copy(update={"x": features})
        tables = (columns.open_table(file, own, None) for file in files)
        arrays = (
            columns.features(rows, tuple(rows.require(name, "x") for name in features)) for rows in tables
        )
        series = _collected(files, arrays, spec)
    elif settings.window or settings.length:
        arrays = (as_samples(read_recording(file, settings.x), None, None, file) for file in files)
        series = _collected(files, arrays, spec)
    else:
        return Source(_stacked(files, settings, spec), names, axes=sample_axes(settings.axes))
    if settings.window:
        source = _windows(series, names, settings.window)
    else:
        source = _fitted(series, names, spec.shape[0] if spec else settings.length)
    return replace(source, axes=signal_axes(source.x, settings), rate=rate, columns=features)


def _collected(
    files: Sequence[Path], series: Iterable[NDArray[Any]], spec: SampleSpec | None
) -> list[NDArray[Any]]:
    found, size = [], 0
    for file, rows in zip(files, series, strict=True):
        spec = spec or SampleSpec.of(rows[None])
        if rows.shape[1:] != spec.shape[1:]:
            raise UserError(
                f"{file} has the shape {rows.shape}, where the other recordings have (time, "
                f"{', '.join(map(str, spec.shape[1:]))}). Give each the same channels, with time first.",
                PATH_KEY,
            )
        refuse_bytes(size := size + rows.nbytes, f"A set of {len(files):,} recordings")
        found.append(conform(rows[None], spec.model_copy(update={"shape": rows.shape}), file)[0])
    return found


def _windows(series: list[NDArray[Any]], names: NDArray[np.str_], window: WindowSettings) -> Source:
    edges = np.cumsum([0, *map(len, series)])
    starts = window_starts(edges, window)
    origins = np.searchsorted(edges, starts, side="right") - 1
    short = names[np.diff(edges) < window.length]
    return Source(
        cut(np.concatenate(series), starts, window.length),
        np.array([f"{names[i]}:{start - edges[i]}" for i, start in zip(origins, starts, strict=True)]),
        recordings=names[origins],
        starts=starts,
        origins=origins,
        notes=tuple(
            f"{len(short):,} recordings are shorter than a window and are left out, such as {name}."
            for name in short[:1]
        ),
    )


def _fitted(series: list[NDArray[Any]], names: NDArray[np.str_], length: int | None) -> Source:
    """A short recording ends in zeros, and a long one loses its end."""
    lengths = np.array([len(rows) for rows in series])
    length = length or int(np.quantile(lengths, WHOLE, method="higher"))
    shape, dtype = (length, *series[0].shape[1:]), np.result_type(*{rows.dtype for rows in series})
    refuse_sample_size(shape, names[0])
    refuse_bytes(len(series) * int(np.prod(shape)) * dtype.itemsize, f"A set of {len(series):,} recordings")
    x = np.zeros((len(series), *shape), dtype)
    for sample, rows in zip(x, series, strict=True):
        sample[: len(rows)] = rows[:length]
    note = (
        f"{np.sum(lengths > length):,} recordings are longer than the 'length' of {length:,}, up to "
        f"{lengths.max():,}, and lose their end."
    )
    return Source(x, names, notes=(note,) if lengths.max() > length else ())


def _stacked(files: Sequence[Path], settings: DataSettings, spec: SampleSpec | None) -> NDArray[Any]:
    refuse_bytes(
        sum(file.stat().st_size for file in files if file.exists()), f"A set of {len(files):,} files"
    )
    axes = settings.axes and ("sample", *(sample_axes(settings.axes) or ()))
    x = np.empty(0)
    for row, file in enumerate(files):
        sample = as_samples(read_recording(file, settings.x)[None], axes, spec, file)
        spec = spec or SampleSpec.of(sample)
        sample = conform(sample, spec, file)
        if not row:
            refuse_bytes(len(files) * sample.nbytes, f"A set of {len(files):,} files")
            x = np.empty((len(files), *spec.shape), sample.dtype)
        x = x.astype(np.result_type(x, sample), copy=False)
        x[row] = sample[0]
    return x
