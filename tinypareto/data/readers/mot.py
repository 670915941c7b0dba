"""MOTChallenge's sequences: gt/gt.txt beside the frames in img1/."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.annotated import missing_image, read_lines
from tinypareto.data.readers.layout import natural
from tinypareto.data.readers.source import PATH_KEY
from tinypareto.errors import UserError

CATEGORY = "person"
FRAME_RATE = 30.0  # where seqinfo.ini gives none
WITH_CLASS = (8, 9)  # columns since MOT16; MOT15 has 10, which end in a place in the world
PEDESTRIAN = (1, -1)

Rows = NDArray[np.float64]


def read_tracks(file: Path) -> Rows:
    """(boxes, 6): frame from 1, track id, then left, top, right and bottom in pixels from 0.

    Rows that are flagged 0, or of another class than pedestrians, are left out.
    """
    rows = []
    for number, line in enumerate(read_lines(file), 1):
        if not (text := line.rstrip(", \t")):
            continue
        fields = text.split("," if "," in text else None)
        try:
            frame, track, left, top, width, height, *rest = values = [float(field) for field in fields]
            if not (frame.is_integer() and track.is_integer() and np.isfinite(values).all()):
                raise ValueError
        except ValueError:
            raise UserError(
                f"Line {number} of {file} is '{line:.60}'. A MOT label is the frame, the id, then the box's "
                "left, top, width and height, with commas between.",
                PATH_KEY,
            ) from None
        if rest[:1] != [0] and (len(values) not in WITH_CLASS or rest[1] in PEDESTRIAN):
            rows.append((frame, track, left - 1, top - 1, left - 1 + width, top - 1 + height))
    return np.array(rows).reshape(-1, 6)


def truth_files(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.parts[-2:] == ("gt", "gt.txt")]


def read_frames(file: Path, images: Sequence[Path]) -> dict[Path, Rows]:
    """The tracks in each frame of the sequence that `file` labels."""
    folder = file.parent.parent / "img1"
    frames = sorted((image for image in images if image.parts[:-1] == folder.parts), key=natural)
    numbered = all(frame.stem.isdecimal() and int(frame.stem) for frame in frames)
    numbers = [int(frame.stem) for frame in frames] if numbered else list(range(1, len(frames) + 1))
    tracks = read_tracks(file)
    if (lost := np.setdiff1d(tracks[:, 0], numbers)).size:
        raise missing_image(file, f"frame {lost[0]:.0f} in {folder}, counting from 1")
    return {frame: tracks[tracks[:, 0] == number] for frame, number in zip(frames, numbers, strict=True)}


def frame_rate(file: Path) -> float:
    info = file.parent.parent / "seqinfo.ini"
    stated = info.is_file() and re.search(
        r"(?im)^frameRate *= *([1-9]\d*\.?\d*)", "\n".join(read_lines(info))
    )
    return float(stated[1]) if stated else FRAME_RATE
