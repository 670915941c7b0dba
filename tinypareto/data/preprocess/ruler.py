"""Where the cells of a grid lie on the raw sample."""

from typing import NamedTuple


class Ruler(NamedTuple):
    """Position p along a side of a grid, whose cell i covers [i, i + 1), is at `start + p * step`."""

    axis: str  # of the raw sample
    start: float
    step: float


Rulers = tuple[Ruler | None, Ruler | None]  # of the rows and the columns; None where that is no raw axis


def recut(ruler: Ruler | None, start: float = 0, step: float = 1) -> Ruler | None:
    """The ruler of new cells that are `step` old ones long, from the old position `start` on."""
    return ruler and Ruler(ruler.axis, ruler.start + start * ruler.step, step * ruler.step)
