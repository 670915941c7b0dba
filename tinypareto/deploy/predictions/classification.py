"""A class a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tinypareto.deploy.predictions.base import Figure, Outputs, Predictions, Row, tally
from tinypareto.objectives.classification.decoder import ClassDecoder
from tinypareto.objectives.task import Array


@dataclass(frozen=True, eq=False)
class ClassPredictions(Predictions):
    classes: tuple[str, ...]
    indices: Array  # into `classes`
    scores: Array  # (samples, classes)

    @classmethod
    def of(cls, decoder: ClassDecoder, outputs: Outputs) -> Self:
        scores = outputs.values
        return cls(outputs.names, outputs.simulated, decoder.classes, decoder.decode(scores), scores)

    @property
    def labels(self) -> list[str]:
        return [self.classes[index] for index in self.indices]

    def to_json(self) -> dict[str, Any]:
        rows = zip(self.names.tolist(), self.labels, self.scores.tolist(), strict=True)
        predictions = [{"sample": name, "class": label, "scores": scores} for name, label, scores in rows]
        return {"classes": self.classes, "simulated": self.simulated, "predictions": predictions}

    def table(self) -> Iterator[Sequence[Any]]:
        yield ["sample", "class", *(f"score_{name}" for name in self.classes)]
        for row in self.to_json()["predictions"]:
            yield [row["sample"], row["class"], *row["scores"]]

    def shown(self) -> Iterator[list[Row]]:
        for name, label, scores in zip(self.names, self.labels, self.scores, strict=True):
            yield [{"sample": name, "class": label, "score": Figure(f"{scores.max():.2f}")}]

    def summary(self) -> str:
        return tally(self.labels, self.classes)

    @classmethod
    def probes(cls, decoder: ClassDecoder, levels: Array) -> Array:
        return np.random.default_rng(0).integers(len(levels), size=(1, decoder.size))

    @classmethod
    def as_classes(cls, decoder: ClassDecoder, predicted: Array, y: Array) -> tuple[Array, Array]:
        return predicted, y
