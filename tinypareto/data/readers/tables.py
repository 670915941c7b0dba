"""Tables as data: a row a sample, a row a moment of a series, or a row a file."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import LabelKind, SampleSpec
from tinypareto.data.groups import with_found_group
from tinypareto.data.labels import with_labels
from tinypareto.data.readers import columns, folders
from tinypareto.data.readers.arrays import as_rows, numbered, sample_axes
from tinypareto.data.readers.layout import GROUP_NAME, RECORDING_NAME, by_part, part_of
from tinypareto.data.readers.source import PATH_KEY, Source
from tinypareto.data.readers.table import Table
from tinypareto.data.settings import DataSettings
from tinypareto.data.windows import windowed
from tinypareto.errors import UserError


def read_rows(path: Path, settings: DataSettings, spec: SampleSpec | None, kind: LabelKind | None) -> Source:
    """New data, which comes with `spec`, may lack the group's and the recording's column."""
    if kind not in ("classes", "values", None):
        raise UserError(
            f"A table holds classes or values, not {kind}. Give an .npz file or a folder.", PATH_KEY
        )
    table = columns.open_table(path, settings, spec)
    rows = Source(np.empty((len(table.lines), 0)), numbered(len(table.lines)), held=_own_test(table))
    if kind:
        label = columns.label_column(table, settings.y)
        rows = with_labels(rows, columns.label_values(table, label, settings, kind), f"'{label}'", kind)
    rows = _with_groups(rows, table, settings, spec, kind)
    if files := file_column(table, settings):
        return _read_listed(rows, table, files, settings, spec)
    names = columns.feature_columns(table, settings, spec)
    x = as_rows(columns.features(table, names), settings, spec, path)
    used = {*names, columns.find_label(table, settings.y), rows.found_groups}
    used.update(table.find(name) for name in (settings.group, settings.recording) if name)
    unused = [f"'{name}'" for name in table.columns if name not in used and settings.x == "x"]
    note = f"These columns are no features: {', '.join(unused):.300}. To choose others, list them in 'x'."
    rows = replace(rows, x=x, axes=sample_axes(settings.axes), columns=names, notes=(note,) if unused else ())
    if settings.window:
        rows = replace(rows, recordings=_recordings(table, settings, spec))
    return windowed(rows, settings, spec, kind)


def file_column(table: Table, settings: DataSettings) -> str | None:
    """The column that makes the table a manifest."""
    if isinstance(settings.x, tuple):
        return None
    names = [own] if settings.x != "x" and (own := table.find(settings.x)) else table.columns
    middle = {name: table.columns[name][len(table.lines) // 2].lower() for name in names}
    return next((name for name, cell in middle.items() if cell.endswith(folders.SAMPLE_SUFFIXES)), None)


def listed_file(table: Table, cell: str) -> Path:
    return table.path.parent / cell.replace("\\", "/")


def _read_listed(
    rows: Source, table: Table, name: str, settings: DataSettings, spec: SampleSpec | None
) -> Source:
    """Only the files of the selected classes are opened."""
    if not len((chosen := rows.selected(settings.selection)).x):
        return chosen
    files = [listed_file(table, cell) for cell in table.columns[name][chosen.names.astype(int)].tolist()]
    kind = next((kind for kind in folders.KINDS if files[0].name.lower().endswith(kind)), ())
    for row, file in zip(chosen.names.astype(int).tolist(), files, strict=True):
        if not os.path.isfile(file):  # noqa: PTH113  Path.is_file raises on a name that is too long
            rule = "is no file. Give its path from the table's folder, or list feature columns in 'x'"
            raise table.fault(name, row, rule)
        if not file.name.lower().endswith(kind):
            raise table.fault(name, row, f"is another kind of file than {files[0].name}. Keep one kind")
    own = settings.model_copy(update={"x": "x"}) if table.find(str(settings.x)) == name else settings
    source = folders.read_files(files, table.path.parent, own, spec)
    chosen = chosen if source.origins is None else chosen.take(source.origins)
    return replace(
        source, labels=chosen.labels, groups=chosen.groups, held=chosen.held, found_groups=chosen.found_groups
    )


def _with_groups(
    rows: Source, table: Table, settings: DataSettings, spec: SampleSpec | None, kind: LabelKind | None
) -> Source:
    if settings.group and (spec is None or table.find(settings.group)):
        return replace(rows, groups=columns.group_values(table, table.require(settings.group, "group")))
    label = columns.find_label(table, settings.y)
    found = [name for name in columns.named_like(table, GROUP_NAME) if name != label]
    if settings.group is False or not found or (table.columns[found[0]] == "").any():
        return rows
    groups = columns.group_values(table, found[0])
    if spec:
        return replace(rows, groups=groups)
    return with_found_group(rows, groups, found[0], settings, kind)


def _recordings(table: Table, settings: DataSettings, spec: SampleSpec | None) -> NDArray[np.str_] | None:
    """By their column, or else by where the time starts again."""
    if settings.recording and (spec is None or table.find(settings.recording)):
        return columns.group_values(table, table.require(settings.recording, "recording"))
    if found := columns.named_like(table, RECORDING_NAME):
        return columns.group_values(table, found[0])
    for name in filter(table.is_numeric, columns.named_like(table, columns.TIME_NAME)):
        try:
            restarts = np.r_[0, np.cumsum(np.diff(table.numbers(name)) < 0)]
        except UserError:
            continue  # a date, such as 1.2.2024
        return numbered(restarts[-1] + 1)[restarts]
    return None


def _own_test(table: Table) -> NDArray[np.bool_] | None:
    """A column such as 'split' marks a test set as folders named train and test do."""
    for name in columns.named_like(table, columns.PART_NAME):
        cells = table.columns[name].tolist()
        parts = {word: part_of([word]) for word in set(cells)}
        if all(parts.values()) and (held := by_part(parts, parts)[1]):
            return np.array([cell in held for cell in cells])
    return None
