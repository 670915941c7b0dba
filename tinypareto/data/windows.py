"""Windows over a series of rows, and keeping those that share rows on one side of a split."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinypareto.data.dataset import Dataset, LabelKind, SampleSpec
from tinypareto.data.holdout import Indices
from tinypareto.data.mapped import rows_of
from tinypareto.data.readers.source import Source, refuse_bytes, refuse_sample_size
from tinypareto.data.settings import DataSettings, WindowSettings
from tinypareto.errors import UserError

KEY = ("data", "window")
SIGNAL_AXES = ("time", "channel")
RECORDINGS_A_CLASS = 2  # one to test on and one to train on


def windowed(rows: Source, settings: DataSettings, spec: SampleSpec | None, kind: LabelKind | None) -> Source:
    """A window lies within one recording, group and class. It takes the labels of its last row."""
    if (window := settings.window) is None or (spec and rows.x.shape[1:] == spec.shape):
        return rows
    changes = np.zeros(len(rows.x) - 1, bool)
    for column in (rows.recordings, rows.groups, rows.held, rows.labels if kind == "classes" else None):
        if column is not None:
            changes |= column[1:] != column[:-1]
    edges = np.r_[0, np.flatnonzero(changes) + 1, len(rows.x)]
    starts = window_starts(edges, window)
    last = starts + window.length - 1
    if kind == "classes" and rows.labels is not None and spec is None:
        refuse_lost_classes(rows.labels[edges[:-1]], rows.labels[last], settings)
    x = cut(rows.x, starts, window.length)
    return replace(
        rows.take(last),
        x=x,
        names=rows.names[starts],
        starts=starts,
        axes=signal_axes(x, settings),
    )


def window_starts(edges: Indices, window: WindowSettings) -> Indices:
    """The first row of each window that lies between two neighbouring edges."""
    lengths = np.diff(edges)
    if lengths.max() < window.length:
        raise UserError(
            f"A window of {window.length:,} rows fits nowhere: the longest stretch of one recording and one "
            f"label has {lengths.max():,}. Shorten 'window', or check that the rows are in order of time.",
            KEY,
        )
    long = np.flatnonzero(lengths >= window.length).tolist()
    return np.concatenate([np.arange(edges[i], edges[i + 1] - window.length + 1, window.hop) for i in long])


def cut(rows: NDArray[Any], starts: Indices, length: int) -> NDArray[Any]:
    refuse_sample_size((length, *rows.shape[1:]), "the windows")
    if not isinstance(rows, np.memmap):
        refuse_bytes(len(starts) * length * rows[0].nbytes, f"A set of {len(starts):,} windows")
    return rows_of(np.moveaxis(sliding_window_view(rows, length, axis=0), -1, 1), starts)


def signal_axes(x: NDArray[Any], settings: DataSettings) -> tuple[str, ...] | None:
    """The axes of samples that have time first."""
    if settings.axes is None:
        return SIGNAL_AXES if x.ndim == 3 and not np.iscomplexobj(x) else None
    if len(settings.axes) != x.ndim or settings.axes[:2] != ("sample", "time"):
        raise UserError(
            f"A sample has the shape {x.shape[1:]}, with time first. Name each axis, or remove 'axes'.",
            ("data", "axes"),
        )
    return settings.axes[1:]


def refuse_lost_classes(before: NDArray[np.str_], after: NDArray[np.str_], settings: DataSettings) -> None:
    lost = set(before.tolist()) - set(after.tolist())
    if lost := lost & set(settings.selection or lost):
        raise UserError(
            f"The label '{min(lost)}' never lasts for a whole window. Shorten 'window', or leave the label "
            "out with 'classes'.",
            KEY,
        )


def with_recording_groups(
    source: Source, settings: DataSettings, kind: LabelKind, rows: NDArray[np.bool_] | slice
) -> Source:
    """Windows without groups are grouped by recording, if the `rows` outside the test have enough."""
    if source.groups is not None or source.recordings is None or settings.group is False:
        return source
    owners = source.recordings[rows]
    labels = source.labels[rows] if kind == "classes" and source.labels is not None else np.zeros(len(owners))
    spread = min(len(np.unique(owners[labels == label])) for label in np.unique(labels))
    if spread < RECORDINGS_A_CLASS and not (settings.test and (settings.test.groups or settings.test.count)):
        return source
    return replace(source, groups=source.recordings, folders=None)


def window_sequences(source: Source, kind: LabelKind) -> NDArray[np.str_] | None:
    """What is split in blocks, where windows have no groups: each class, or else each recording."""
    if source.starts is None or source.groups is not None:
        return None
    sequences = source.labels if kind == "classes" else source.recordings
    return np.full(len(source.x), "") if sequences is None else sequences


def clear_of(dataset: Dataset, rows: Indices, held: Indices) -> Indices:
    """The `rows` whose windows share nothing with a `held` one."""
    if dataset.starts is None or not len(held):
        return rows
    taken, own, length = np.sort(dataset.starts[held]), dataset.starts[rows], dataset.spec.shape[0]
    return rows[np.searchsorted(taken, own - length, side="right") == np.searchsorted(taken, own + length)]
