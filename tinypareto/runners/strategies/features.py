"""Networks as rows of numbers, in which quality is nearly linear."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tinypareto.objectives.pareto import Floats
from tinypareto.runners.strategies.base import Point
from tinypareto.settings.knobs import Choice, Knob

SPAN = 0.75  # of a knob's column
SIZE_DEVIATION = 0.4  # of a size's column
CLEAR_EFFECT = 0.2  # on log size, of a knob that counts in full towards capacity


class Features:
    """The knobs, the log sizes, and a capacity, all centred on `sample`.

    Capacity is the sum of the knobs, each signed by whether it makes a network larger. What is learned of one
    such knob then carries over to the others, before there are enough trials to tell them apart. An idle knob
    lies at the centre, where it adds nothing.
    """

    def __init__(self, knobs: Mapping[str, Knob], sample: Sequence[Point]) -> None:
        self._knobs = knobs
        raw = self._raw(sample)
        self._centre = np.nansum(raw, axis=0) / np.maximum(np.isfinite(raw).sum(axis=0), 1)
        count = raw.shape[1] - len(sample[0].size)
        settings, sizes = np.hsplit(np.nan_to_num(raw - self._centre), [count])
        effects = np.linalg.solve(settings.T @ settings + 0.1 * np.eye(count), settings.T @ sizes[:, 0])
        ordered = [k.ordered for k in knobs.values() for _ in range(1 if k.ordered else int(k.size))]
        capacity = np.append(np.tanh(effects / CLEAR_EFFECT) * ordered, np.zeros(sizes.shape[1]))
        scales = np.append(np.ones(count), SIZE_DEVIATION / (sizes.std(axis=0) + 1e-3))
        self._mixing = np.column_stack([np.diag(scales), capacity])

    def of(self, points: Sequence[Point]) -> Floats:
        return np.nan_to_num(self._raw(points) - self._centre) @ self._mixing

    def _raw(self, points: Sequence[Point]) -> Floats:
        """NaN where a knob is idle."""
        columns = [
            _columns(knob, [point.params[name] for point in points]) for name, knob in self._knobs.items()
        ]
        for name, column in zip(self._knobs, columns, strict=True):
            column[[name in point.idle for point in points]] = np.nan
        return np.column_stack([*columns, np.log([point.size for point in points])])


def _columns(knob: Knob, values: list[Any]) -> Floats:
    """A column for each unordered value. Positive numbers go by their logarithm: returns diminish."""
    if isinstance(knob, Choice) and not knob.ordered:
        return np.eye(len(knob.values))[[knob.values.index(value) for value in values]] / 2
    ends = (min(knob.values), max(knob.values)) if isinstance(knob, Choice) else (knob.min, knob.max)
    numbers = np.array([*ends, *values], dtype=float)
    numbers = np.log(numbers) if ends[0] > 0 else numbers
    return SPAN * (numbers[2:] - numbers[0]) / (numbers[1] - numbers[0] or 1)
