"""Classification: softmax outputs, weighted cross-entropy, accuracy."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, field_validator

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.errors import UserError, suggest
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense, Softmax
from tinypareto.objectives.classification.decoder import ClassDecoder
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.task import Array, Task


class Classification(Task):
    name = "classification"
    metrics = ("accuracy", "balanced_accuracy")
    labels = "classes"
    decoder_kind = ClassDecoder

    class_weights: Literal["balanced", "none"] | dict[str | int, PositiveFloat] = "balanced"
    label_smoothing: float = Field(0.05, ge=0, lt=1)

    @field_validator("class_weights")
    @classmethod
    def _names_as_text(cls, weights: Any) -> Any:
        return (
            {str(name): weight for name, weight in weights.items()} if isinstance(weights, dict) else weights
        )

    def network(self, body: Architecture, classes: Sequence[str], pipeline: Pipeline) -> Architecture:
        for name in self.class_weights if isinstance(self.class_weights, dict) else ():
            if name not in classes:
                raise UserError(
                    f"there is no class '{name}'. {suggest(name, classes)}", ("task", "class_weights")
                )
        return body.then(Dense(len(classes))).then(Softmax())

    def decoder(
        self, dataset: Dataset, rows: Array, pipeline: Pipeline, network: Architecture
    ) -> ClassDecoder:
        return ClassDecoder(classes=dataset.classes)

    def encode(self, y: Array, decoder: ClassDecoder) -> tuple[Array, Array]:
        count = decoder.size
        targets = np.full((len(y), count), self.label_smoothing / count, np.float32)
        targets[np.arange(len(y)), y] += 1 - self.label_smoothing
        if self.class_weights == "balanced":
            weights = 1 / np.bincount(y)[y]
        else:
            given = {} if self.class_weights == "none" else self.class_weights
            weights = np.array([given.get(name, 1.0) for name in decoder.classes])[y]
        return targets, (weights / weights.mean()).astype(np.float32)

    def criterion(self, decoder: ClassDecoder, network: Architecture) -> Criterion:
        from tinypareto.objectives.classification.loss import cross_entropy

        return Criterion(cross_entropy)
