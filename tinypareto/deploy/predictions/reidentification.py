"""A unit vector a crop. The dot product of two says how alike the people are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tinypareto.deploy.predictions.base import Figure, Outputs, Predictions, Row
from tinypareto.objectives.reidentification.decoder import EmbeddingDecoder
from tinypareto.objectives.task import Array

_SHOWN_VALUES = 4


@dataclass(frozen=True, eq=False)
class EmbeddingPredictions(Predictions):
    embeddings: Array  # (samples, length)

    @classmethod
    def of(cls, decoder: EmbeddingDecoder, outputs: Outputs) -> Self:
        return cls(outputs.names, outputs.simulated, decoder.decode(outputs.values))

    def to_json(self) -> dict[str, Any]:
        predictions = [{"sample": name, "embedding": vector} for name, vector in self._crops()]
        return {"simulated": self.simulated, "predictions": predictions}

    def table(self) -> Iterator[Sequence[Any]]:
        yield ["sample", *(f"embedding_{index}" for index in range(self.embeddings.shape[1]))]
        yield from ([name, *vector] for name, vector in self._crops())

    def shown(self) -> Iterator[list[Row]]:
        for name, vector in zip(self.names, self.embeddings, strict=True):
            start = " ".join(f"{value:6.3f}" for value in vector[:_SHOWN_VALUES])
            yield [{"sample": name, "embedding": Figure(start + " ..." * (len(vector) > _SHOWN_VALUES))}]

    def summary(self) -> str:
        return f"unit vectors of {self.embeddings.shape[1]:,} values; compare two by their dot product"

    @classmethod
    def probes(cls, decoder: EmbeddingDecoder, levels: Array) -> Array:
        return np.random.default_rng(0).integers(len(levels), size=(1, decoder.size))

    def _crops(self) -> Iterator[tuple[str, list[float]]]:
        return zip(self.names.tolist(), self.embeddings.tolist(), strict=True)
