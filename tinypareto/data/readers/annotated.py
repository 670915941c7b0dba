"""One image's boxes, as any annotation file gives them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import PATH_KEY, refuse_bytes
from tinypareto.errors import UserError


@dataclass(frozen=True, eq=False)
class Annotated:
    corners: NDArray[np.float64]  # (boxes, 4): left, top, right, bottom
    categories: list[str]
    origin: Path  # the annotation file
    canvas: tuple[float, float] | None = None  # the image's width and height in the corners' unit, if stated
    in_sequence: bool = False  # a frame of a video


def read_annotation(file: Path) -> bytes:
    try:
        refuse_bytes(file.stat().st_size, file)
        return file.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.", PATH_KEY) from None


def read_lines(file: Path) -> list[str]:
    return read_annotation(file).decode("utf-8-sig", "replace").splitlines()


def missing_image(origin: Path, image: object) -> UserError:
    return UserError(
        f"{origin} has labels for {image}, but no such image was found. Add the image, or remove its labels.",
        PATH_KEY,
    )
