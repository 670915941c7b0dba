"""The value in the labels' own unit, its error, and the accuracy of rounded counts."""

import numpy as np
from pydantic import PositiveFloat

from tinypareto.objectives.task import Array, Decoder, Scores


class ValueDecoder(Decoder):
    """The value is `offset + scale * output`, kept within any `bounds`."""

    offset: float
    scale: PositiveFloat
    bounds: tuple[float, float] | None = None  # of counts: the least and the most that were trained on
    counts: dict[int, int]  # each count, in rising order, with its index in `classes`; empty for other values

    @property
    def size(self) -> int:
        return 1

    @property
    def output_range(self) -> tuple[float, float] | None:
        if self.bounds is None:
            return None
        low, high = self.bounds
        return (low - self.offset) / self.scale, (high - self.offset) / self.scale

    def decode(self, outputs: Array) -> Array:
        values = self.offset + self.scale * outputs[:, 0].astype(float)
        return values.clip(*self.bounds) if self.bounds else values

    def rounded(self, values: Array) -> Array:
        """The nearest of `counts`. Halves go up."""
        counts = np.array(list(self.counts))
        return counts[np.searchsorted((counts[1:] + counts[:-1]) / 2, values, side="right")]

    def class_of(self, values: Array) -> Array:
        """The index in `classes` of the nearest count: classes are merged only after rounding."""
        return np.array(list(self.counts.values()))[np.searchsorted(list(self.counts), self.rounded(values))]

    def outcomes(self, predicted: Array, y: Array) -> Array:
        columns = [np.abs(predicted - y)]
        if self.counts:
            columns.append((self.class_of(predicted) == self.class_of(y)) & (self.rounded(y) == y))
        return np.column_stack(columns)

    def summarize(self, outcomes: Array) -> Scores:
        return dict(zip(("mae", "accuracy"), outcomes.mean(axis=0).tolist(), strict=False))

    def evidence(self, y: Array, metric: str) -> float | None:
        return len(y) if metric == "accuracy" else None

    def guess(self, y: Array, samples: int) -> Array:
        return np.full(samples, np.quantile(y, 0.5, method="lower"))
