"""What each column of a table is for: the label, a group, a file, or a feature."""

import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import LabelKind, SampleSpec
from tinypareto.data.labels import MAX_LABEL_LENGTH
from tinypareto.data.readers.layout import GROUP_NAME, RECORDING_NAME
from tinypareto.data.readers.table import Table, plain, read_table
from tinypareto.data.settings import DataSettings, label_text
from tinypareto.errors import UserError, suggest

LABEL_WORDS = ("label", "labels", "class", "target", "category", "activity", "gesture")
LABEL_NAME = re.compile(f"({'|'.join(LABEL_WORDS)})(_?(id|idx|index|name|code|num))?")
TIME_NAME = re.compile(
    r"(t|time|timestamp|time_stamp|datetime|date|seconds|millis|micros|elapsed)([_(\[]+\w{1,7}[)\]]?)?"
)
INDEX_NAME = re.compile(
    r"(.*[_.])?(id|idx|uuid)|(row|sample|frame)?_?(index|no\.?|nr\.?|number|#)?|unnamed:.*|fold"
)
PART_NAME = re.compile(r"split|set|subset|partition")
FLOAT_LABEL = re.compile(r"-?\d{1,15}[.,]0+|-?\d([.,]\d+)?e\+\d\d", re.IGNORECASE)
NO_LABEL = ("", "nan", "n/a", "#n/a", "null")
COUNTER_ROWS = 10  # so many rows that count up by one are no coincidence


def open_table(path: Path, settings: DataSettings, spec: SampleSpec | None) -> Table:
    listed = settings.x if isinstance(settings.x, tuple) else ()
    return read_table(path, (settings.y, *LABEL_WORDS, *listed, *((spec and spec.columns) or ())))


def named_like(table: Table, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in table.columns if pattern.fullmatch(plain(name))]


def find_label(table: Table, y: str) -> str | None:
    """The default gives way to a column such as 'label', and is never one axis of a sensor."""
    if y != "y":
        return table.find(y)
    if table.find("y") and not (table.find("x") and (table.find("z") or named_like(table, LABEL_NAME))):
        return table.find("y")
    return next(iter(named_like(table, LABEL_NAME)), None)


def label_column(table: Table, y: str) -> str:
    if name := find_label(table, y):
        return name
    if y != "y":
        return table.require(y, "y")
    raise UserError(
        f"{table.path} has no column like 'label'. Name it with 'y'. {suggest('label', table.columns)}",
        ("data", "y"),
    )


def feature_columns(table: Table, settings: DataSettings, spec: SampleSpec | None) -> tuple[str, ...]:
    """As in training, or as `x` lists them, or else every numeric column that is no bookkeeping."""
    label = find_label(table, settings.y)
    if settings.x != "x" or (spec and spec.columns):
        listed = (settings.x,) if isinstance(settings.x, str) else settings.x
        wanted = spec.columns if spec and spec.columns and settings.x == "x" else listed
        names = tuple(table.require(name, "x") for name in wanted)
        if label in names and spec is None and settings.y != "y":
            raise UserError(f"'{label}' is the label, so it cannot be in 'x' too. Remove it.", ("data", "x"))
        return names
    taken = {label, *(table.find(name) for name in (settings.group, settings.recording) if name)}
    for pattern in (LABEL_NAME, TIME_NAME, INDEX_NAME, GROUP_NAME, RECORDING_NAME, PART_NAME):
        taken.update(named_like(table, pattern))
    taken.update(name for name in table.columns if re.search(r"[a-z]I[dD]$", name))
    names = tuple(
        name
        for name in table.columns
        if name not in taken and table.is_numeric(name) and not _counts(table, name)
    )
    if not names:
        raise UserError(
            f"{table.path} has no numbers to learn from, among {', '.join(table.columns):.200}. List "
            "them in 'x'.",
            ("data", "x"),
        )
    return names


def features(table: Table, names: tuple[str, ...]) -> NDArray[np.float32]:
    x = np.empty((len(table.lines), len(names)), np.float32)
    for index, name in enumerate(names):
        with np.errstate(over="ignore"):  # infinity is refused with the other formats'
            x[:, index] = table.numbers(name)
    return x


def label_values(table: Table, name: str, settings: DataSettings, kind: LabelKind) -> NDArray[np.generic]:
    """Labels take the spelling that `classes` gives them."""
    if kind == "values":
        return table.numbers(name)
    distinct, index = _distinct(table, name)
    if settings.selection is None:
        if blank := [at for at, text in enumerate(distinct) if text.lower() in NO_LABEL]:
            rule = "is no label. Fill or remove the row, or list the labels to keep in 'classes'"
            raise table.fault(name, int(np.isin(index, blank).argmax()), rule)
        if table.is_numeric(name) and any(re.fullmatch(r"-?\d*[.,]\d+", text) for text in distinct):
            return table.numbers(name)
    spelled = {plain(label): label for label in settings.selection or ()}
    for at, text in enumerate(distinct):
        if settings.selection is not None:
            distinct[at] = text if text in settings.selection else spelled.get(plain(text), text)
        elif (other := spelled.setdefault(plain(text), text)) != text:
            rule = (
                f"differs from '{other}' only in case, spacing or a full stop. "
                "Correct it, or list the labels in 'classes'"
            )
            raise table.fault(name, int((index == at).argmax()), rule)
    return np.array(distinct)[index]


def group_values(table: Table, name: str) -> NDArray[np.str_]:
    """Spellings that differ only in case are one group, since two would let it cross a split."""
    distinct, index = _distinct(table, name)
    if "" in distinct:
        raise table.fault(name, int((index == distinct.index("")).argmax()), "names no group. Fill it")
    spelled: dict[str, str] = {}
    return np.array([spelled.setdefault(plain(text), text) for text in distinct])[index]


def _distinct(table: Table, name: str) -> tuple[list[str], NDArray[np.int64]]:
    """In order of appearance. 7.0 is 7, as in an array."""
    seen: dict[str, int] = {}
    index = np.array([seen.setdefault(cell, len(seen)) for cell in table.columns[name].tolist()])
    if len(longest := max(seen, key=len)) > MAX_LABEL_LENGTH:
        rule = f"is past the limit of {MAX_LABEL_LENGTH} characters"
        raise table.fault(name, int((index == seen[longest]).argmax()), rule)
    return list(map(_as_label, seen)), index


def _as_label(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell)
    return label_text(float(text.replace(",", "."))) if FLOAT_LABEL.fullmatch(text) else text


def _counts(table: Table, name: str) -> bool:
    cells = table.columns[name][:100].tolist()
    if len(cells) < COUNTER_ROWS or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    return bool((np.diff([int(cell) for cell in cells]) == 1).all())
