"""Placing buffers in one arena, so that no two that are in use together overlap."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TRIES_A_BUFFER = 6  # placements that the search for one height may make, backtracking included
_BISECTIONS = 4

Placed = tuple[int, int, int, int]  # start, end, first step, last step


class Buffer(NamedTuple):
    size: int
    first: int  # the steps in which it is in use, both included
    last: int


def height(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    return max(offset + buffer.size for buffer, offset in zip(buffers, offsets, strict=True))


def least_height(buffers: Sequence[Buffer]) -> int:
    """The most bytes in use at one step. No plan is lower."""
    live: dict[int, int] = {}
    for size, first, last in buffers:
        for step in range(first, last + 1):
            live[step] = live.get(step, 0) + size
    return max(live.values())


def greedy_offsets(buffers: Sequence[Buffer], fixed: Sequence[int] = ()) -> list[int]:
    """TFLite Micro's plan: largest first, the later of equals first, each at the lowest free offset.

    `fixed` has an offset for each of the first buffers, or -1 for one that is to be placed.
    """
    offsets = [*fixed, *[-1] * (len(buffers) - len(fixed))]
    placed = [(at, at + b.size, b.first, b.last) for b, at in zip(buffers, offsets, strict=True) if at >= 0]
    for _, index in sorted([(b.size, i) for i, b in enumerate(buffers) if offsets[i] < 0], reverse=True):
        size, first, last = buffer = buffers[index]
        offsets[index] = start = next(_gaps(buffer, placed, 2**62))[0]
        placed.append((start, start + size, first, last))
    return offsets


def offsets_below(buffers: Sequence[Buffer], ceiling: int) -> list[int] | None:
    """The lowest plan found that is below `ceiling`. For a chain of layers it is the least possible."""
    floor = least_height(buffers)
    if floor >= ceiling:
        return None
    if best := _fit(buffers, floor):
        return best
    unit = min(buffer.size & -buffer.size for buffer in buffers)  # the alignment that the sizes share
    for _ in range(_BISECTIONS):
        middle = (floor + ceiling) // 2 // unit * unit
        if offsets := _fit(buffers, middle):
            best, ceiling = offsets, height(buffers, offsets)
        else:
            floor = middle
    return best


def overlap(buffers: Sequence[Buffer], offsets: Sequence[int]) -> bool:
    placed: list[Placed] = []
    for (size, first, last), at in zip(buffers, offsets, strict=True):
        if any(start < at + size and at < end and a <= last and first <= b for start, end, a, b in placed):
            return True
        placed.append((at, at + size, first, last))
    return False


def _fit(buffers: Sequence[Buffer], limit: int) -> list[int] | None:
    """Depth-first, in order of first use: each buffer lies against one side of a gap, outermost first."""
    order = sorted(range(len(buffers)), key=lambda index: (buffers[index].first, -buffers[index].last))
    placed: list[Placed] = []
    untried: list[list[int]] = []
    for _ in range(_TRIES_A_BUFFER * len(buffers)):
        size, first, last = buffer = buffers[order[len(placed)]]
        if len(untried) == len(placed):
            sides = {at for start, end in _gaps(buffer, placed, limit) for at in (start, end - size)}
            ranked = sorted([(min(at, limit - size - at), at) for at in sides], reverse=True)
            untried.append([at for _, at in ranked])
        if untried[-1]:
            start = untried[-1].pop()
            placed.append((start, start + size, first, last))
            if len(placed) == len(buffers):
                return [place[0] for _, place in sorted(zip(order, placed, strict=True))]
        elif placed:
            untried.pop()
            placed.pop()
        else:
            break
    return None


def _gaps(buffer: Buffer, placed: list[Placed], limit: int) -> Iterator[tuple[int, int]]:
    """The free ranges that can hold the buffer for all of its life, lowest first."""
    size, first, last = buffer
    free = 0
    for start, end, _, _ in sorted([other for other in placed if other[2] <= last and first <= other[3]]):
        if start - free >= size:
            yield free, start
        if end > free:
            free = end
    if limit - free >= size:
        yield free, limit


def align(size: int, unit: int) -> int:
    return -(-size // unit) * unit
