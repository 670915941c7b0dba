"""A value a sample, and for counts the rounded count and its class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Any, Self

import numpy as np

from tinypareto.deploy.predictions.base import Figure, Outputs, Predictions, Row, tally
from tinypareto.objectives.regression.decoder import ValueDecoder
from tinypareto.objectives.task import Array


@dataclass(frozen=True, eq=False)
class ValuePredictions(Predictions):
    values: Array
    decimals: int  # that are worth showing: to a hundredth of the training labels' deviation
    classes: tuple[str, ...]
    counts: Array | None  # None, as are `indices` and `labels`, where the labels were no counts
    indices: Array | None  # into `classes`

    @classmethod
    def of(cls, decoder: ValueDecoder, outputs: Outputs) -> Self:
        values, decimals = decoder.decode(outputs.values), max(0, 2 - floor(log10(decoder.scale)))
        counted = (decoder.rounded(values), decoder.class_of(values)) if decoder.counts else (None, None)
        return cls(outputs.names, outputs.simulated, values, decimals, decoder.classes, *counted)

    @property
    def labels(self) -> list[str] | None:
        return None if self.indices is None else [self.classes[index] for index in self.indices]

    def to_json(self) -> dict[str, Any]:
        return {"classes": self.classes, "simulated": self.simulated, "predictions": self._rows()}

    def table(self) -> Iterator[Sequence[Any]]:
        rows = self._rows()
        yield list(rows[0])
        yield from (list(row.values()) for row in rows)

    def shown(self) -> Iterator[list[Row]]:
        for row in self._rows():
            count = {"count": Figure(row["count"])} if "count" in row else {}
            yield [row | {"value": self._show(row["value"])} | count]

    def summary(self) -> str:
        if labels := self.labels:
            return tally(labels, self.classes)
        low, mean, high = map(self._show, (self.values.min(), self.values.mean(), self.values.max()))
        return f"{low} to {high}, {mean} on average"

    @classmethod
    def probes(cls, decoder: ValueDecoder, levels: Array) -> Array:
        return np.linspace(0, len(levels) - 1, 8, dtype=int)[:, None]

    @classmethod
    def as_classes(cls, decoder: ValueDecoder, predicted: Array, y: Array) -> tuple[Array, Array] | None:
        """A label that is none of the model's counts has no class."""
        if not decoder.counts:
            return None
        known = decoder.rounded(y) == y
        return decoder.class_of(predicted[known]), decoder.class_of(y[known])

    def _rows(self) -> list[Row]:
        columns = {"sample": self.names.tolist(), "value": self.values.tolist()}
        if self.counts is not None:
            columns |= {"count": self.counts.tolist(), "class": self.labels}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _show(self, value: float) -> Figure:
        return Figure(f"{value:.{self.decimals}f}")
