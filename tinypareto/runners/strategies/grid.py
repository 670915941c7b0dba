"""Grid search, in a scattered order: a budget that ends early has still seen every part of the grid."""

import math
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from tinypareto.runners.strategies.base import Proposal, Situation, Strategy
from tinypareto.runners.strategies.uniform import draw
from tinypareto.settings.knobs import Knob, Params, Range, all_values

LEVELS = 5  # of a range that is continuous, or longer than `LONGEST`
LONGEST = 100
SCANNED = 2000  # cells for one proposal; if none is new and fits, a random point is tried


class Grid(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        if not situation.options:
            return None
        fitting = filter(None, map(situation.offer, islice(_cells(situation), SCANNED)))
        return Proposal(next(fitting, None) or draw(situation, situation.rng()))


def _cells(situation: Situation) -> Iterator[Params]:
    """Every cell once, going on from the latest trial. Cells are numbered, so the grid is never listed."""
    axes = {name: _levels(knob) for name, knob in situation.knobs.items()}
    size = math.prod(map(len, axes.values()))
    # Steps of the golden ratio spread evenly, and a stride with no factor of `size` misses no cell.
    golden = (math.isqrt(5 * size**2) - size) // 2
    stride = next(step for step in count(golden) if math.gcd(step, size) == 1)
    tried = (_number(axes, trial.point.params) for trial in reversed(situation.trials))
    latest = next((number for number in tried if number is not None), situation.seed * stride**2)
    for step in range(1, size + 1):
        number, params = (latest + step * stride) % size, {}
        for name, levels in axes.items():
            number, level = divmod(number, len(levels))
            params[name] = levels[level]
        yield params


def _number(axes: dict[str, tuple[Any, ...]], params: Params) -> int | None:
    number = 0
    for name, levels in reversed(axes.items()):
        if params[name] not in levels:
            return None
        number = number * len(levels) + levels.index(params[name])
    return number


def _levels(knob: Knob) -> tuple[Any, ...]:
    if isinstance(knob, Range) and knob.size > LONGEST:
        return tuple(dict.fromkeys(knob.at(level / (LEVELS - 1)) for level in range(LEVELS)))
    return all_values(knob)
