"""COCO's JSON files, as COCO itself, Roboflow and CVAT lay them out."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from tinypareto.data.readers.annotated import Annotated, missing_image, read_annotation
from tinypareto.data.readers.source import PATH_KEY
from tinypareto.data.settings import label_text
from tinypareto.errors import UserError

SECTIONS = ("images", "annotations", "categories")


def home_of(file: Path) -> Path:
    """The folder under which the file's images are."""
    return file.parent.parent if file.parent.name.lower() in ("annotations", "labels") else file.parent


def read_coco(file: Path, images: Sequence[Path]) -> dict[Path, Annotated]:
    """The boxes of those `images` that the file lists. JSON of another kind lists none."""
    text = read_annotation(file)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        if not any(f'"{section}"'.encode() in text for section in SECTIONS):
            return {}
        raise UserError(f"{file} is not valid JSON: {error}. Export it again.", PATH_KEY) from None
    if not isinstance(document, dict) or not all(section in document for section in SECTIONS):
        return {}
    try:
        entries = _entries(document, file)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise UserError(
            f"{file} is not in COCO's format: {fault:.120}. Each annotation needs a listed 'image_id' and "
            "'category_id', and a 'bbox' of left, top, width and height.",
            PATH_KEY,
        ) from None
    corners = np.concatenate([np.empty((0, 4)), *(entry.corners for entry in entries.values())])
    if corners.size and (corners[:, :2] <= 1).all() and (corners[:, 2:] - corners[:, :2] <= 1).all():
        raise UserError(
            f"No box of {file} is larger than 1, so they are shares of the image. COCO's boxes are in "
            "pixels: multiply them by the image's width and height.",
            PATH_KEY,
        )
    return dict(zip(_find(list(entries), file, images), entries.values(), strict=True))


def _entries(document: dict[str, Any], file: Path) -> dict[PurePosixPath, Annotated]:
    categories = {str(entry["id"]): label_text(entry["name"]) for entry in document["categories"]}
    boxes: dict[str, list[Any]] = {str(image["id"]): [] for image in document["images"]}
    if len(boxes) < len(document["images"]):
        raise ValueError("two images have the same 'id'")
    for box in document["annotations"]:
        if not int(box.get("iscrowd") or 0):
            boxes[str(box["image_id"])].append(box)
    entries = {}
    for image in document["images"]:
        own = boxes[str(image["id"])]
        corners = np.array([box["bbox"] for box in own], float).reshape(len(own), 4)
        corners[:, 2:] += corners[:, :2]
        width, height = (float(image.get(side) or 0) for side in ("width", "height"))
        name = PurePosixPath(image["file_name"].replace("\\", "/"))
        if name in entries:
            raise ValueError(f"'{name}' is listed twice")
        names = [categories[str(box["category_id"])] for box in own]
        entries[name] = Annotated(corners, names, file, (width, height) if width > 0 < height else None)
    return entries


def _find(names: list[PurePosixPath], file: Path, images: Sequence[Path]) -> list[Path]:
    """Each name in the usual places, or else the only image of that name."""
    home, subset = home_of(file), file.stem.rpartition("_")[2]
    folders = (home / "images" / subset, home / subset, file.parent, home, home / "images", home / "data")
    namesakes = defaultdict(list)
    for image in images:
        namesakes[image.name].append(image)
    found: dict[Path, PurePosixPath] = {}
    for name in names:
        near = [image for image in namesakes[name.name] if image.is_relative_to(home)]
        if len(near) > 1:
            near = [image for folder in folders if (image := folder / name) in near][:1] or near
        if len(near) > 1:
            raise UserError(
                f"'{name}' in {file} could be {near[0]} or {near[1]}. Give its folder in 'file_name'.",
                PATH_KEY,
            )
        if not near or near[0] in found:
            raise missing_image(file, f"'{found[near[0]]}' and '{name}'" if near else f"'{name}'")
        found[near[0]] = name
    return list(found)
