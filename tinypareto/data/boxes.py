"""Boxes as labels: left, top, right and bottom in a sample's pixels, and a category each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import PATH_KEY, Source, refuse_bytes
from tinypareto.data.settings import GRID_AXES, label_text
from tinypareto.errors import KeyPath, UserError, suggest

MAX_BOXES = 1000  # in one image
UNNAMED = "object"  # the category of boxes that come without one
KEY = ("data", "y")

Floats = NDArray[np.float64]


def with_boxes(source: Source, values: NDArray[Any], name: str) -> Source:
    """A row of NaN, of zeros or of negative numbers is no box."""
    count = len(source.x)
    rows = values[:, None] if values.ndim == 2 else values
    if (
        values.dtype.kind not in "iuf"
        or rows.ndim != 3
        or rows.shape[::2] not in ((count, 4), (count, 5))
        or not rows.size
    ):
        raise UserError(
            f"{name} holds {values.dtype} values in the shape {values.shape}. Detection needs each box's "
            f"left, top, right and bottom, then its category if there are several, in the shape ({count}, "
            "boxes, 4 or 5), with NaN for no box.",
            KEY,
        )
    refuse_crowding(count, rows.shape[1], name)
    rows = rows.astype(float)
    corners = rows[..., :4]
    present = ~(np.isnan(corners).all(axis=-1) | (corners <= 0).all(axis=-1))
    sound = np.isfinite(rows).all(axis=-1) & (corners[..., 2:] >= corners[..., :2]).all(axis=-1)
    if (bad := np.argwhere(present & ~(sound & (rows[..., 4:] == rows[..., 4:].round()).all(axis=-1)))).size:
        raise UserError(
            f"{name} has the box {rows[*bad[0]].round(2).tolist()} in sample {bad[0, 0]}. Give its left, "
            "top, right and bottom, not its width and height, and a whole number as its category.",
            KEY,
        )
    if present.any() and corners[present].max() <= 1:
        raise UserError(f"No box of {name} reaches past 1. Give them in pixels, not in shares.", KEY)
    categories = np.full(present.shape, UNNAMED, object)
    if rows.shape[2] == 5:
        categories[present] = [label_text(number) for number in rows[present, 4].tolist()]
    boxes = clipped(np.where(present[..., None], corners, np.nan), *_sides(source), name, KEY)
    return replace(source, boxes=boxes, categories=categories.astype(str))


def refuse_crowding(images: int, most: int, what: object) -> None:
    if most > MAX_BOXES:
        raise UserError(f"{what} has {most:,} boxes in an image, past the limit of {MAX_BOXES:,}.", PATH_KEY)
    refuse_bytes(images * most * 4 * 8, f"Room for {most} boxes in each of {images:,} images")


def clipped(corners: Floats, width: int, height: int, what: str, key: KeyPath) -> Floats:
    """The part of each box that is in the image; NaN where there is none."""
    inside = np.clip(corners, 0, (width, height, width, height))
    kept = (inside[..., 2] > inside[..., 0]) & (inside[..., 3] > inside[..., 1])
    if 2 * kept.sum() < (given := np.isfinite(corners[..., 0]).sum()):
        raise UserError(
            f"{given - kept.sum():,} of the {given:,} boxes of {what} are empty or outside their image. "
            "Check that they were drawn on images of this size.",
            key,
        )
    return np.where(kept[..., None], inside, np.nan)


def categories_in(source: Source, rows: NDArray[np.bool_] | slice = slice(None)) -> list[str]:
    """Those that have a box."""
    assert source.boxes is not None and source.categories is not None
    return list(np.unique(source.categories[rows][np.isfinite(source.boxes[rows, :, 0])]).tolist())


def box_targets(
    source: Source, selection: Mapping[str, str] | None, classes: tuple[str, ...]
) -> NDArray[np.float32]:
    """(samples, most boxes, 5): the selected boxes with their class, then rows of NaN."""
    assert source.boxes is not None and source.categories is not None
    index = np.full(source.categories.shape, np.nan)
    for category in categories_in(source):
        if category == UNNAMED and len(classes) == 1 and not selection:
            name = classes[0]
        elif selection and category not in selection:
            continue
        elif (name := selection[category] if selection else category) not in classes:
            raise UserError(
                f"The test data has the category '{name}', which the training data lacks. Correct it, or "
                f"select and merge categories with 'classes'. {suggest(name, classes)}",
                ("data", "test"),
            )
        index[source.categories == category] = classes.index(name)
    y = np.concatenate([source.boxes, index[..., None]], axis=-1, dtype=np.float32)
    absent = np.isnan(y).any(axis=-1)
    y[absent] = np.nan
    order = np.argsort(absent, axis=1, kind="stable")[:, : max(1, (~absent).sum(axis=1).max())]
    return np.take_along_axis(y, order[..., None], axis=1)


def rarest_classes(y: NDArray[np.float32], counted: NDArray[np.bool_], classes: int) -> NDArray[np.int64]:
    """Of each image, by the boxes of the `counted` images. It is 0 for an empty one."""
    present = np.isfinite(y[..., 4])
    index = np.where(present, y[..., 4], 0).astype(np.int64)
    counts = np.bincount(index[counted][present[counted]], minlength=classes)
    return index[np.arange(len(y)), np.where(present, counts[index], np.inf).argmin(axis=1)]


def _sides(source: Source) -> tuple[int, int]:
    """The width and height of samples that are arrays, as preprocessing sees them."""
    shape, axes = source.x.shape[1:], source.axes or ()
    if len(axes) == len(shape):
        grid = [side for side, axis in zip(shape, axes, strict=True) if axis in GRID_AXES]
    else:
        grid = list(shape[1:] if len(shape) == 3 and shape[0] <= 4 < shape[2] else shape)
    if len(grid) < 2:
        raise UserError(f"Boxes need images, but a sample has the shape {shape}.", ("data", "x"))
    return grid[1], grid[0]
