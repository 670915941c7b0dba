"""Crops of people: named as in Market-1501, in a folder a person, or cut from a MOT sequence."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers import folders, layout, mot
from tinypareto.data.readers.annotated import read_annotation
from tinypareto.data.readers.scenes import root_of
from tinypareto.data.readers.source import PATH_KEY, Source
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError

SUFFIXES = (".txt",)
MARKET_NAME = re.compile(r"(-1|\d{4,})_c(\d+)(s\d+)?_")
CAMERA_IN_NAME = re.compile(r"(?:^|[_ -])c(?:am(?:era)?[_ -]?)?(\d+)(?:s\d+)?(?:$|[_ -])", re.IGNORECASE)
CAMERA_FOLDER = re.compile(r"cam(?:era)?[_ -]?(\d+|[a-z])", re.IGNORECASE)
REDRAWN = "gt_bbox"  # Market-1501's second set of boxes around the same sightings
STRETCH = 10  # seconds of a sequence that count as one camera
ONE_CAMERA = (
    f"A sequence has one camera, so each {STRETCH} s of it count as one. Scores will be far above those "
    "across real cameras."
)


class Crop(NamedTuple):
    person: str
    camera: str  # empty where unknown
    corners: tuple[float, ...] | None = None  # None is the whole image


Listing = dict[Path, list[Crop]]


def list_parts(path: Path) -> tuple[Listing, Listing]:
    """The layout's test part counts only if none of its people is in the rest."""
    root = root_of(path)
    files = folders.list_files(root, (*folders.IMAGE_SUFFIXES, *SUFFIXES))
    images = [file for file in files if file.suffix.lower() not in SUFFIXES]
    if (truths := mot.truth_files(files if path.is_dir() else [path])) or not path.is_dir():
        listing = _list_tracks(truths, images)
    else:
        images = [file for file in images if REDRAWN not in layout.folders_below(root, file)]
        named = 2 * sum(bool(MARKET_NAME.match(file.name)) for file in images) >= len(images)
        listing = _list_named(images) if named else _list_folders(images)
    if not listing:
        raise _no_people(f"{path} has no crops of people")
    parts = {file: layout.part_of(layout.folders_below(root, file)) for file in listing}
    data, test = layout.by_part(listing, parts)
    return (data, test) if _people(data).isdisjoint(_people(test)) else (listing, {})


def read_listing(listing: Listing, path: Path, settings: DataSettings, spec: SampleSpec | None) -> Source:
    root, crops = root_of(path), [crop for own in listing.values() for crop in own]
    if crops[0].corners is None:
        source = folders.read_files(list(listing), root, settings, spec)
    else:
        from tinypareto.data.readers.images import AXES, read_crops

        boxes = {file: np.array([crop.corners for crop in own]) for file, own in listing.items()}
        x, inside = read_crops(boxes, settings, spec)
        names = [
            f"{file.relative_to(root).as_posix()}#{crop.person}" for file in listing for crop in listing[file]
        ]
        source = Source(x, np.array(names)[inside], axes=AXES, notes=(ONE_CAMERA,))
        crops = [crop for crop, kept in zip(crops, inside, strict=True) if kept]
    people = np.array([crop.person for crop in crops])
    return replace(source, labels=people, groups=people, cameras=np.array([crop.camera for crop in crops]))


def _list_named(images: list[Path]) -> Listing:
    listing = {}
    for file in images:
        if not (name := MARKET_NAME.match(file.name)):
            raise _no_people(f"{file} is not named like the other crops")
        if int(name[1]) > 0:  # -1 is junk, and 0000 is no person
            listing[file] = [Crop(name[1], str(int(name[2])))]
    return listing


def _list_folders(images: list[Path]) -> Listing:
    """The person is the first folder in which the paths differ, apart from parts and cameras."""
    top, listing = Path(os.path.commonpath([file.parent for file in images])), {}
    for file in images:
        names = layout.telling(layout.folders_below(top, file))
        cameras = [
            found[1]
            for found in (CAMERA_IN_NAME.search(file.stem), *map(CAMERA_FOLDER.fullmatch, names))
            if found
        ]
        person = next((name for name in names if not CAMERA_FOLDER.fullmatch(name)), None)
        if person is None:
            raise _no_people(f"Nothing says whom {file} shows")
        listing[file] = [Crop(person, (cameras[0].lstrip("0") or "0") if cameras else "")]
    return listing


def _list_tracks(truths: list[Path], images: list[Path]) -> Listing:
    listing = {}
    # MOT17 holds each sequence three times, which would make three people of one.
    for file in {read_annotation(file): file for file in truths}.values():
        stretch = STRETCH * mot.frame_rate(file)
        for frame, rows in mot.read_frames(file, images).items():
            name = layout.recording_of(frame)
            crops = [
                Crop(f"{name}/{track:.0f}", f"{name}/{(number - 1) // stretch:.0f}", tuple(corners))
                for number, track, *corners in rows.tolist()
                if track >= 0
            ]
            if crops:
                listing[frame] = crops
    return listing


def _people(listing: Listing) -> set[str]:
    return {crop.person for crops in listing.values() for crop in crops}


def _no_people(fault: str) -> UserError:
    return UserError(
        f"{fault}. Give a folder a person, names such as 0002_c1s1_000551_01.jpg (person 2, camera 1), or a "
        "MOT sequence.",
        PATH_KEY,
    )
