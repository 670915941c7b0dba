"""What the folders above a file say about it: its part of a data set, and its recording."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

TRAIN, VALIDATION, TEST = "train", "validation", "test"
GROUP_NAME = re.compile(r"(group|session|subject|participant|user|run|day)(s|_?ids?)?", re.IGNORECASE)
RECORDING_NAME = re.compile(r"(recording|experiment|trial|take|series|sequence)(s|_?ids?)?", re.IGNORECASE)
_PART = re.compile(
    r"(bounding_box_|obj_)?((?P<train>train(ing|val)?)|(?P<validation>val(id(ation)?)?)"
    r"|(?P<test>test(ing)?|query|gallery))(\d{4}|_data)?",
    re.IGNORECASE,
)
_CONTAINER = re.compile(r"images?|imgs?|img1|jpegimages|frames|rgb|data|default", re.IGNORECASE)

K = TypeVar("K")
T = TypeVar("T")


def part_of(words: Iterable[str]) -> str | None:
    """The part that the last such word names."""
    named = [found for found in map(_PART.fullmatch, words) if found]
    return next(part for part, text in named[-1].groupdict().items() if text) if named else None


def telling(folders: Iterable[str]) -> list[str]:
    """The names that are no layout words."""
    return [name for name in folders if not (_PART.fullmatch(name) or _CONTAINER.fullmatch(name))]


def recording_of(file: Path) -> str:
    """The nearest folder that is no layout word."""
    return telling(file.absolute().parent.parts)[-1]


def folders_below(root: Path, file: Path) -> tuple[str, ...]:
    return file.parts[len(root.parts) : -1]


def by_part(listing: Mapping[K, T], parts: Mapping[K, str | None]) -> tuple[dict[K, T], dict[K, T]]:
    """The data, and the layout's own test set, which only a layout with a training part has."""
    present = set(parts.values())
    held = {TEST if TEST in present else VALIDATION} if TRAIN in present else set()
    return (
        {file: label for file, label in listing.items() if parts[file] not in held},
        {file: label for file, label in listing.items() if parts[file] in held},
    )


def natural(file: Path) -> list[str | int]:
    """A key that sorts frame 2 before frame 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", str(file)))]
