"""The size of a kernel, a stride or a pool, as it is written: 3, or 10x4 for rows and columns."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from tinypareto.network.layers import Pair, Shape

LARGEST = 1024


def _read(value: object) -> int | str:
    match = re.fullmatch(r"(\d{1,4})(?: ?x ?(\d{1,4}))?", str(value).lower())
    sides = [int(side) for side in match.groups() if side] if match else [0]
    if not 1 <= min(sides) <= max(sides) <= LARGEST:
        raise ValueError(
            f"{value!r:.60} is no size. Write a number from 1 to {LARGEST}, or rows and columns as in 10x4."
        )
    return sides[0] if len(sides) == 1 else f"{sides[0]}x{sides[1]}"


Window = Annotated[int | str, BeforeValidator(_read)]


def on(window: Window, shape: Shape) -> Pair:
    """A signal is a map one column wide: its kernels and pools run along time only."""
    sides = [int(side) for side in str(window).split("x")]
    return (sides[0] if shape[0] > 1 else 1, sides[-1] if len(shape) > 1 and shape[1] > 1 else 1)
