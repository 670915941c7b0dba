"""YOLO's labels: a text file an image, with a line a box in shares of the image."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tinypareto.data.readers.annotated import Annotated, missing_image, read_annotation, read_lines
from tinypareto.data.readers.source import PATH_KEY
from tinypareto.errors import UserError

NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
MAX_SHARE = 1.5  # a box may reach over the edge, but a larger number is in pixels


def read_yolo(
    root: Path, images: Sequence[Path], texts: Collection[Path], known: Collection[Path]
) -> dict[Path, Annotated]:
    """The boxes of the `images` that are not `known`, in the folders that have labels among `texts`."""
    by_folder = defaultdict(list)
    for image in images:
        by_folder[image.parent].append(image)
    labels: dict[Path, dict[str, Path]] = defaultdict(dict)
    for text in texts:
        if text.name not in NAME_LISTS:
            labels[text.parent][text.stem] = text
    found = {}
    for folder, own in by_folder.items():
        stems, apart = {image.stem for image in own}, _labels_folder(folder)
        home = apart if apart and labels[apart] else folder
        unread = [image for image in own if image not in known]
        if home != folder and (lost := sorted(labels[home].keys() - stems)) and unread:
            raise missing_image(labels[home][lost[0]], folder / lost[0])
        if unread and not stems.isdisjoint(labels[home]):
            names = _names(root, home)
            for image in unread:
                file = labels[home].get(image.stem)
                found[image] = _read_boxes(file, names) if file else Annotated(np.empty((0, 4)), [], home)
    return found


def _labels_folder(folder: Path) -> Path | None:
    for above in (folder, *folder.parents):
        if above.name.lower() == "images":
            return above.with_name("labels") / folder.relative_to(above)
    return None


def _names(root: Path, folder: Path) -> dict[int, str] | None:
    """From the nearest list, which for one part of a data set is just above `root`."""
    for above in (folder, *folder.parents):
        for file in sorted([*above.glob("*.yaml"), *above.glob("*.yml")]):
            if names := _names_in(file):
                return names
        for file in filter(Path.is_file, map(above.joinpath, NAME_LISTS)):
            return dict(enumerate(line.strip() for line in read_lines(file) if line.strip()))
        if above == root.parent:
            break
    return None


def _names_in(file: Path) -> dict[int, str] | None:
    if b"names" not in (text := read_annotation(file)):
        return None
    try:
        document = YAML(typ="base").load(text)
        names: Any = document.get("names") if isinstance(document, dict) else None
        if names and "kpt_shape" in document:
            raise UserError(f"{file} describes keypoints. Export the labels as plain boxes.", PATH_KEY)
        pairs = (
            names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
        )
        return {int(index): str.strip(name) for index, name in pairs}
    except (YAMLError, ValueError, TypeError, RecursionError):
        raise UserError(
            f"Cannot read the names in {file}. Write them as 'names: [a, b]'.", PATH_KEY
        ) from None


def _read_boxes(file: Path, names: dict[int, str] | None) -> Annotated:
    corners, categories = [], []
    for number, line in enumerate(read_lines(file), 1):
        if not line.strip():
            continue
        try:
            index, *values = map(float, line.split())
            if index < 0 or not index.is_integer():
                raise ValueError
            corners.append(_corners(values))
        except ValueError:
            raise UserError(
                f"Line {number} of {file} is '{line:.60}'. A YOLO label is a class number, then the box's "
                "centre x, centre y, width and height, with spaces between.",
                PATH_KEY,
            ) from None
        if max(values) > MAX_SHARE:
            raise UserError(
                f"Line {number} of {file} holds {max(values):g}, which looks like pixels. YOLO's boxes are "
                "shares from 0 to 1: divide them by the image's width and height.",
                PATH_KEY,
            )
        if names and index not in names:
            raise UserError(
                f"Line {number} of {file} has the class {index:g}, but only {len(names)} are named, counting "
                "from 0. Correct the line or the names.",
                PATH_KEY,
            )
        categories.append(names[int(index)] if names else str(int(index)))
    return Annotated(np.array(corners).reshape(-1, 4), categories, file, (1, 1))


def _corners(values: list[float]) -> tuple[float, float, float, float]:
    """Of a box, which a confidence may follow, or around an outline."""
    if len(values) >= 6 and len(values) % 2 == 0:
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x, y, width, height = values[:4] if len(values) == 5 else values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
