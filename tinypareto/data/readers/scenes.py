"""Images with boxes, in whichever formats a folder holds."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.boxes import clipped, refuse_crowding
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers import coco, folders, layout, mot, yolo
from tinypareto.data.readers.annotated import Annotated
from tinypareto.data.readers.source import PATH_KEY, Source
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError

SUFFIXES = (".json", ".txt", ".yaml", ".yml")
# For the EXIF orientations that swap the sides: whether x and y are mirrored once they are swapped.
MIRRORED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}

Listing = dict[Path, Annotated]


def root_of(path: Path) -> Path:
    """The folder that holds the images of a folder or of an annotation file."""
    if path.is_dir():
        return path
    return path.parent.parent if mot.truth_files([path]) else coco.home_of(path)


def list_parts(path: Path) -> tuple[Listing, Listing]:
    root = root_of(path)
    files = folders.list_files(root, (*folders.IMAGE_SUFFIXES, *SUFFIXES))
    images = [file for file in files if file.suffix.lower() not in SUFFIXES]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    offered = files if path.is_dir() else [path]
    listing: Listing = {}
    # COCO's own keypoint files list the same images as its instances, with the people alone.
    for file in sorted(offered, key=lambda file: not file.name.startswith("instances")):
        if file.suffix.lower() == ".json":
            listing = coco.read_coco(file, images) | listing
    for file in mot.truth_files(offered):
        for frame, rows in mot.read_frames(file, images).items():
            labels = listing.get(frame) or Annotated(rows[:, 2:], [mot.CATEGORY] * len(rows), file)
            listing[frame] = replace(labels, in_sequence=True)
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
        listing |= yolo.read_yolo(root, images, texts, listing)
    if not listing:
        raise UserError(
            f"{path} has no images with boxes. Give a folder with COCO's .json, with YOLO's labels/ beside "
            "images/, or with MOT's gt/gt.txt beside img1/.",
            PATH_KEY,
        )
    listing = {file: listing[file] for file in sorted(listing, key=layout.natural)}
    return layout.by_part(listing, {file: _part(root, file, labels) for file, labels in listing.items()})


def read_listing(listing: Listing, path: Path, settings: DataSettings, spec: SampleSpec | None) -> Source:
    most = max(1, *(len(labels.corners) for labels in listing.values()))
    refuse_crowding(len(listing), most, path)
    source = folders.read_files(list(listing), root_of(path), settings, spec)
    assert source.sizes is not None
    shares = np.full((len(listing), most, 4), np.nan)
    categories = np.full(shares.shape[:2], "", object)
    for row, (file, labels) in enumerate(listing.items()):
        if not (np.isfinite(labels.corners).all() and (labels.corners[:, 2:] >= labels.corners[:, :2]).all()):
            raise UserError(
                f"{labels.origin} gives {file.name} a box whose size is negative or no number. Correct it.",
                PATH_KEY,
            )
        shares[row, : len(labels.corners)] = _as_shares(file, labels, tuple(source.sizes[row]))
        categories[row, : len(labels.corners)] = labels.categories
    height, width = source.x.shape[1:3]
    return replace(
        source,
        boxes=clipped(shares * (width, height, width, height), width, height, str(path), PATH_KEY),
        categories=categories.astype(str),
        folders=np.array([layout.recording_of(file) for file in listing]),
        in_sequence=any(labels.in_sequence for labels in listing.values()),
    )


def _part(root: Path, file: Path, labels: Annotated) -> str | None:
    """By the image's folders, or else by a name such as instances_val.json."""
    words = re.split(r"[_.-]", labels.origin.stem) if labels.origin.suffix.lower() == ".json" else []
    return layout.part_of([*words, *layout.folders_below(root, file)])


def _as_shares(file: Path, labels: Annotated, size: tuple[int, ...]) -> NDArray[np.float64]:
    """Of the upright image. A canvas with its sides swapped shows that the labels ignore the EXIF tag."""
    canvas = labels.canvas or size
    points = labels.corners.reshape(-1, 2, 2) / canvas
    if canvas != size and canvas == size[::-1]:
        from tinypareto.data.readers.images import orientation

        if (mirrored := MIRRORED.get(orientation(file))) is None:
            raise UserError(
                f"{file} is {size[0]} x {size[1]}, but {labels.origin} says {size[1]} x {size[0]}. Turn the "
                "image as it was when it was labelled.",
                PATH_KEY,
            )
        points = np.sort(np.where(mirrored, 1 - points[..., ::-1], points[..., ::-1]), axis=1)
    return points.reshape(-1, 4)
