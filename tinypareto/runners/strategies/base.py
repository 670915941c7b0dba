"""What a strategy is given, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tinypareto.objectives.pareto import Floats
from tinypareto.settings.knobs import Knob, Params


@dataclass(frozen=True)
class Point:
    params: Params
    costs: Sequence[float]  # the cost objectives
    size: Sequence[float]  # positive measures of the network that bear on its quality, such as MACs
    effort: float  # the training time, predicted from shape alone so that runs repeat


@dataclass(frozen=True)
class Situation:
    """All that a strategy may know. It keeps no state, so a resumed run goes on as the first would have."""

    knobs: Mapping[str, Knob]
    options: Sequence[Point]  # untried, valid and within the limits; never empty
    tried: Sequence[Point]
    errors: Floats  # of `tried`
    running: Sequence[Point]
    baselines: Sequence[tuple[Sequence[float], float]]  # (costs, error) of models from outside the space
    rng: np.random.Generator

    def positions(self, points: Sequence[Point]) -> Floats:
        """A row a point. An ordered knob is one column from 0 to 1; any other has a column for each value."""
        columns = [np.zeros((len(points), 0))]
        for name, knob in self.knobs.items():
            position = np.array([knob.position(point.params[name]) for point in points]).reshape(-1, 1)
            one_hot = (position * knob.size).astype(int) == np.arange(knob.size) if not knob.ordered else None
            columns.append(position if one_hot is None else one_hot / 2)
        return np.hstack(columns)


Strategy = Callable[[Situation], int]  # an index into `options`
