"""Small changes to a point."""

from collections.abc import Iterator, Mapping

import numpy as np

from tinypareto.runners.strategies.base import Point
from tinypareto.settings.knobs import Knob, Params, all_values

REACH = 0.25  # the longest step along a knob with many values, as a share of its range


def mutants(knobs: Mapping[str, Knob], point: Point, rng: np.random.Generator) -> Iterator[Params]:
    """One knob changed: an ordered one by a step either way, any other to each of its values."""
    params = point.params
    for name, knob in knobs.items():
        if name in point.idle:
            continue
        if knob.ordered:
            here, step = knob.position(params[name]), max(1 / knob.size, REACH * rng.random())
            values = (knob.at(max(here - step, 0)), knob.at(min(here + step, 1)))
        else:
            values = all_values(knob)
        yield from (params | {name: value} for value in values if value != params[name])
