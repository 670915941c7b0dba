"""Classification: softmax outputs, weighted cross-entropy, accuracy."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, field_validator

from tinypareto.errors import UserError, suggest
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Softmax
from tinypareto.objectives.task import Array, Scores, Task


class Classification(Task):
    name = "classification"
    metrics = ("accuracy", "balanced_accuracy")

    class_weights: Literal["balanced", "none"] | dict[str | int, PositiveFloat] = "balanced"
    label_smoothing: float = Field(0.05, ge=0, lt=1)

    @field_validator("class_weights")
    @classmethod
    def _names_as_text(cls, weights: Any) -> Any:
        return (
            {str(name): weight for name, weight in weights.items()} if isinstance(weights, dict) else weights
        )

    def outputs(self, classes: Sequence[str]) -> int:
        for name in self.class_weights if isinstance(self.class_weights, dict) else ():
            if name not in classes:
                raise UserError(
                    f"there is no class '{name}'. {suggest(name, classes)}", ("task", "class_weights")
                )
        return len(classes)

    def head(self, network: Architecture) -> Architecture:
        return network.then(Softmax())

    def encode(self, y: Array, classes: Sequence[str]) -> tuple[Array, Array]:
        count = len(classes)
        targets = np.full((len(y), count), self.label_smoothing / count, np.float32)
        targets[np.arange(len(y)), y] += 1 - self.label_smoothing
        if self.class_weights == "balanced":
            weights = 1 / np.bincount(y)[y]
        else:
            given = {} if self.class_weights == "none" else self.class_weights
            weights = np.array([given.get(name, 1.0) for name in classes])[y]
        return targets, (weights / weights.mean()).astype(np.float32)

    def loss(self) -> Callable[[Any, Any], Any]:
        from tinypareto.objectives.classification.loss import cross_entropy

        return cross_entropy

    def decode(self, outputs: Array) -> Array:
        return outputs.argmax(axis=1)

    def score(self, predicted: Array, y: Array) -> Scores:
        right, sizes = predicted == y, np.bincount(y)
        recalls = np.bincount(y, right)[sizes > 0] / sizes[sizes > 0]
        return {"accuracy": float(right.mean()), "balanced_accuracy": float(recalls.mean())}

    def evidence(self, y: Array, metric: str) -> float:
        sizes = np.unique(y, return_counts=True)[1]
        return len(y) if metric == "accuracy" else float(len(sizes) ** 2 / (1 / sizes).sum())

    def guess(self, y: Array, samples: int) -> Array:
        return np.full(samples, np.bincount(y).argmax())
