"""A first `data` block for a path, from a look at what it holds."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import LabelKind
from tinypareto.data.readers import arrays, columns, folders, people, scenes, table, tables
from tinypareto.data.readers.layout import GROUP_NAME, RECORDING_NAME, folders_below, telling
from tinypareto.data.readers.source import PATH_KEY
from tinypareto.data.settings import DataSettings
from tinypareto.data.sources import ARRAYS, require
from tinypareto.errors import UserError

WINDOW = 128
SERIES_ROWS, SERIES_CHANNELS = 1000, 64  # a series has at least, and at most, so many
SMOOTH = 0.5  # the correlation of neighbouring rows of one label, from which they are a series
MOST_CLASSES = 100  # more whole numbers than this are measurements
LOOK = 100_000  # rows

Block = dict[str, Any]
Guess = tuple[Block, LabelKind]


def describe(path: Path) -> dict[str, Any]:
    """`data` is the block that reads `path`, without preprocessing. `labels` is the `LabelKind` found."""
    require(path, (*ARRAYS, *table.SUFFIXES, *scenes.SUFFIXES))
    if path.suffix.lower() in table.SUFFIXES and path.is_file():
        block, kind = _describe_table(path)
    elif path.suffix.lower() in ARRAYS and path.is_file():
        block, kind = _describe_arrays(path)
    else:
        block, kind = _describe_folder(path) if path.is_dir() else ({}, "boxes")
    return {"data": {"path": str(path), **block}, "labels": kind}


def _describe_arrays(path: Path) -> Guess:
    block: Block = {}
    if arrays.is_archive(path):
        sizes = arrays.member_sizes(path)
        if not sizes:
            raise UserError(f"{path} holds no arrays.", PATH_KEY)
        block["x"] = "x" if "x" in sizes else max(sizes, key=sizes.__getitem__)
        others = [name for name in sizes if name != block["x"]]
    else:
        others = sorted(file.stem for file in path.parent.glob("*.npy") if file != path)
    x = np.atleast_1d(arrays.read_stored(path, block.get("x", "x")))
    if (label := _label_among(others, block.get("x", path.stem))) is None:
        raise UserError(f"{path} comes with no labels. Save them as the array 'y'.", PATH_KEY)
    block["y"] = label
    y = arrays.read_column(path, label, "y")
    twin = re.compile("train", re.IGNORECASE)
    held = {
        key: next(
            (name for name in others if name.lower() == twin.sub("test", own).lower() != own.lower()), None
        )
        for key, own in block.items()
    }
    if arrays.is_archive(path) and all(held.values()):
        block["test"] = {"path": str(path), **held}
    if y.ndim == 3 and y.shape[2] in (2, 4, 5):
        return block, "spans" if y.shape[2] == 2 else "boxes"
    kind = _kind(y)
    if x.ndim <= 2 and y.size == len(x) and _is_series(x.reshape(len(x), -1), y.ravel(), kind):
        block |= _windows(y.ravel(), kind, [name for name in others if name != label])
    elif x.ndim == 3 and not np.iscomplexobj(x) and x.shape[1] >= 4 * x.shape[2] <= SERIES_CHANNELS:
        block["axes"] = ["sample", "time", "channel"]
    if any(map(arrays.CAMERA_NAME.fullmatch, others)) and x.ndim == 4:
        return block, "identities"
    groups = [name for name in others if name != label and GROUP_NAME.fullmatch(name)]
    for name in groups if "test" not in block and y.size == len(x) else ():
        if "group" not in block:
            block |= _group(name, arrays.read_column(path, name, "group"), y, kind)
    return block, kind


def _describe_table(path: Path) -> Guess:
    settings = DataSettings(path=path)
    rows = columns.open_table(path, settings, None)
    files = tables.file_column(rows, settings)
    others = [name for name in rows.columns if name != files and not GROUP_NAME.fullmatch(name)] or list(
        rows.columns
    )
    words = [
        name
        for name in others
        if not rows.is_numeric(name)
        and 1 < len(set(rows.columns[name])) <= min(MOST_CLASSES, len(rows.lines) // 3)
        and name not in columns.named_like(rows, columns.PART_NAME)
    ]
    label = columns.find_label(rows, "y") or (words or others)[-1]
    y = rows.numbers(label) if rows.is_numeric(label) else np.array(rows.columns[label].tolist())
    block: Block = {"y": label}
    kind = _kind(y)
    if not (files and tables.listed_file(rows, rows.columns[files][0]).is_file()):
        names = columns.feature_columns(rows, settings.model_copy(update=block), None)
        if files:
            block["x"] = list(names)
        if _is_series(columns.features(rows, names), y, kind):
            block |= _windows(y, kind, [name for name in rows.columns if name != label])
    for name in [name for name in columns.named_like(rows, GROUP_NAME) if name != label][:1]:
        block |= _group(name, columns.group_values(rows, name), y, kind)
    return block, kind


def _describe_folder(root: Path) -> Guess:
    files = folders.list_samples(root)
    images = files[0].suffix.lower() in folders.IMAGE_SUFFIXES
    if images and not (root / "wnids.txt").is_file() and folders.list_files(root, scenes.SUFFIXES):
        try:
            scenes.list_parts(root)
        except UserError:
            pass  # text files that are no boxes
        else:
            return {}, "boxes"
    if images and 2 * sum(bool(people.MARKET_NAME.match(file.name)) for file in files) >= len(files):
        return {}, "identities"
    if len({tuple(telling(folders_below(root, file))[:1]) for file in files} - {()}) > 1:
        return {}, "classes"
    for manifest in sorted(file for file in root.iterdir() if file.suffix.lower() in table.SUFFIXES)[:1]:
        if manifest not in files:
            block, kind = _describe_table(manifest)
            return {"path": str(manifest), **block}, kind
    return {"names": _name_pattern(root, [file.stem for file in files])}, "classes"


def _name_pattern(root: Path, stems: list[str]) -> str:
    """The first field that varies and repeats is the label. The next one of words is the group."""
    for mark in "_-. ":
        split = [stem.split(mark) for stem in stems]
        width = min(map(len, split))
        fields = [{parts[index] for parts in split} for index in range(width)]
        varied = [index for index, own in enumerate(fields) if 1 < len(own) <= len(stems) // 3]
        if width > 1 and varied:
            pattern = ["*"] * width
            pattern[varied[0]] = "{label}"
            for index in [index for index in varied[1:] if not any(map(str.isdecimal, fields[index]))][:1]:
                pattern[index] = "{group}"
            return mark.join(pattern)
    raise UserError(
        f"Neither the folders nor the names of the files in {root} show classes of three files or more. Keep "
        "a folder a class, or name the files like cat_1.wav.",
        PATH_KEY,
    )


def _label_among(names: list[str], x: str) -> str | None:
    """Such as y, labels, or y_train for x_train."""
    paired = re.sub("^x", "y", x.lower()).replace("images", "labels").replace("data", "labels")
    named = [
        name for name in names if name.lower() in (paired, "y") or columns.LABEL_NAME.fullmatch(name.lower())
    ]
    others = [name for name in names if not (GROUP_NAME.fullmatch(name) or RECORDING_NAME.fullmatch(name))]
    return next(iter(named or others), None)


def _kind(y: NDArray[Any]) -> LabelKind:
    if y.dtype.kind not in "iuf":
        return "classes"
    counts = np.unique(y, return_counts=True)[1]
    few = len(counts) <= MOST_CLASSES and counts.min() >= 3
    return "classes" if (y == y.round()).all() and (few or counts.min() >= 10) else "values"


def _is_series(x: NDArray[Any], y: NDArray[Any], kind: LabelKind) -> bool:
    """Whether rows resemble their neighbours more than their label explains, as no sorted table's do."""
    if len(x) < SERIES_ROWS or x.shape[1] > SERIES_CHANNELS or x.dtype.kind not in "iuf":
        return False
    x, y = np.nan_to_num(x[:LOOK].astype(np.float32)), y[:LOOK]
    edges = np.flatnonzero(y[1:] != y[:-1]) + 1 if kind == "classes" else np.array([], int)
    if len(x) / (len(edges) + 1) < WINDOW:
        return False
    x = np.concatenate([part - part.mean(axis=0) for part in np.split(x, edges)])
    correlation = (x[1:] * x[:-1]).sum(axis=0) / np.maximum((x * x).sum(axis=0), 1e-30)
    return bool(np.median(correlation) > SMOOTH)


def _windows(y: NDArray[Any], kind: LabelKind, names: list[str]) -> Block:
    """The longest window, up to the usual one, that a typical stretch of each class holds."""
    length = WINDOW
    if kind == "classes":
        starts = np.r_[0, np.flatnonzero(y[1:] != y[:-1]) + 1]
        lengths = np.diff(starts, append=len(y))
        shortest = min(np.median(lengths[y[starts] == label]) for label in np.unique(y[starts]))
        length = min(WINDOW, 2 ** int(np.log2(max(shortest, 2))))
    recording = next(filter(RECORDING_NAME.fullmatch, names), None)
    return {"window": length} | ({"recording": recording} if recording else {})


def _group(name: str, groups: NDArray[Any], y: NDArray[Any], kind: LabelKind) -> Block:
    """Only where each class has a group to test on and another to train on."""
    if groups.size != y.size:
        return {}
    groups, labels = groups.ravel(), y.ravel() if kind == "classes" else np.zeros(y.size)
    spread = min(len(np.unique(groups[labels == label])) for label in np.unique(labels))
    return {"group": name} if spread >= 2 else {}
