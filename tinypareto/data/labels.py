"""From labels as files hold them to a data set's `y`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.boxes import box_targets, with_boxes
from tinypareto.data.dataset import LabelKind
from tinypareto.data.identities import identity_targets
from tinypareto.data.readers.source import Source
from tinypareto.data.settings import label_text
from tinypareto.data.targets import numbers, people_in, read_spans
from tinypareto.errors import KeyPath, UserError, suggest

MAX_CLASSES = 1000
MAX_LABEL_LENGTH = 255


def column_text(values: NDArray[Any], count: int, source: str, key: KeyPath) -> NDArray[np.str_]:
    """One word or number for each of `count` samples, as text."""
    if values.shape not in ((count,), (count, 1), (1, count)) and not values.size == count == 1:
        raise UserError(
            f"{source} has the shape {values.shape}, but there are {count} samples. "
            "It should hold one value a sample.",
            key,
        )
    if values.dtype.kind not in "biufSUM":
        raise UserError(f"{source} holds {values.dtype} values. It should hold words or numbers.", key)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        first = np.flatnonzero(~np.isfinite(values))[0]
        raise UserError(f"{source} is NaN or infinite for sample {first}. Fill or remove such samples.", key)
    distinct, index = np.unique(
        values.astype(str) if values.dtype.kind == "M" else values, return_inverse=True
    )
    texts = [label_text(value) for value in distinct.tolist()]
    if max(map(len, texts)) > MAX_LABEL_LENGTH:
        raise UserError(f"{source} has a value past the limit of {MAX_LABEL_LENGTH} characters.", key)
    return np.array(texts)[index.reshape(-1)]


def labels_text(values: NDArray[Any], count: int, source: str, kind: LabelKind) -> NDArray[np.str_]:
    """Classes or values as text; one-hot rows become their column's index."""
    table = values.ndim == 2 and len(values) == count and values.shape[1] > 1
    if table and np.isin(values, (0, 1)).all() and (np.count_nonzero(values, axis=1) == 1).all():
        values = values.argmax(axis=1)
    text = column_text(values, count, source, ("data", "y"))
    if (
        kind == "classes"
        and values.dtype.kind == "f"
        and (fractions := values[values != values.round()]).size
    ):
        raise UserError(
            f"{source} holds {fractions[0]:g}, which is not a class. Use words or whole numbers, "
            "or 'task: regression'.",
            ("data", "y"),
        )
    return text


def with_labels(source: Source, values: NDArray[Any], name: str, kind: LabelKind) -> Source:
    if kind == "boxes":
        return with_boxes(source, values, name)
    if kind == "identities":
        people = column_text(values, len(source.x), name, ("data", "y"))
        return replace(source, labels=people, groups=people, cameras=np.full(len(people), ""))
    if kind == "spans":
        spans = read_spans(values, len(source.x), name)
        return replace(source, labels=people_in(spans), spans=spans)
    return replace(source, labels=labels_text(values, len(source.x), name, kind))


def targets_of(
    source: Source, kind: LabelKind, selection: Mapping[str, str] | None, classes: tuple[str, ...]
) -> NDArray[Any]:
    """The `y` of labelled samples."""
    if kind == "boxes":
        return box_targets(source, selection, classes)
    if kind == "identities":
        return identity_targets(source)
    assert source.labels is not None
    if kind != "spans":
        return (
            numbers(source.labels) if kind == "values" else class_indices(source.labels, selection, classes)
        )
    if source.spans is None:
        raise UserError(
            "Range detection needs each person's place, which this data does not give. Use an .npz file "
            "with such labels, or 'simulate: uwb_room'.",
            ("data",),
        )
    return source.spans


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels: whole numbers by value, then words."""
    return sorted(
        set(labels),
        key=lambda text: (int(text) if text.removeprefix("-").isdecimal() else np.inf, text),
    )


def require_labels(wanted: Iterable[str], present: Collection[str], what: str, key: KeyPath) -> None:
    for label in wanted:
        if label not in present:
            raise UserError(f"No sample has the {what} '{label}'. {suggest(label, in_order(present))}", key)


def find_classes(labels: NDArray[np.str_], selection: Mapping[str, str] | None) -> tuple[str, ...]:
    """The class names, given the labels outside the test set."""
    if selection is not None:
        return tuple(dict.fromkeys(selection.values()))
    classes = tuple(in_order(np.unique(labels).tolist()))
    if len(classes) == 1:
        raise UserError(
            f"Every sample to train on has the label '{classes[0]}'. It takes two classes or more.",
            ("data", "y"),
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"There are {len(classes):,} different labels, past the limit of {MAX_CLASSES:,} classes. "
            "Check that these are the labels, or select some with 'classes'.",
            ("data", "y"),
        )
    return classes


def find_categories(present: list[str], selection: Mapping[str, str] | None) -> tuple[str, ...]:
    """The class names, given the categories that have a box outside the test set."""
    if not present:
        raise UserError("No image to train on has a box. Detection needs some.", ("data", "path"))
    if selection is not None:
        require_labels(selection, present, "category", ("data", "classes"))
    return find_classes(np.array(present), selection) if len(present) > 1 or selection else (present[0],)


def class_indices(
    labels: NDArray[np.str_], selection: Mapping[str, str] | None, classes: tuple[str, ...]
) -> NDArray[np.int64]:
    """The class of each label, all of which are selected ones."""
    distinct, index = np.unique(labels, return_inverse=True)
    names = [selection[label] if selection else label for label in distinct.tolist()]
    for name in names:
        if name not in classes:
            raise UserError(
                f"The test data has the label '{name}', which the training data lacks. "
                f"Correct it, or select classes with 'classes'. {suggest(name, classes)}",
                ("data", "test"),
            )
    return np.array([classes.index(name) for name in names], np.int64)[index]
