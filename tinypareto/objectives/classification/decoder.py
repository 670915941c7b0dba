"""The likeliest class, and accuracy."""

import numpy as np

from tinypareto.objectives.task import Array, Decoder, Scores


class ClassDecoder(Decoder):
    @property
    def size(self) -> int:
        return len(self.classes)

    def decode(self, outputs: Array) -> Array:
        return outputs.argmax(axis=1)

    def outcomes(self, predicted: Array, y: Array) -> Array:
        return np.column_stack([y, predicted == y])

    def summarize(self, outcomes: Array) -> Scores:
        y, right = outcomes.T
        sizes = np.bincount(y)
        recalls = np.bincount(y, right)[sizes > 0] / sizes[sizes > 0]
        return {"accuracy": float(right.mean()), "balanced_accuracy": float(recalls.mean())}

    def evidence(self, y: Array, metric: str) -> float:
        sizes = np.unique(y, return_counts=True)[1]
        return len(y) if metric == "accuracy" else float(len(sizes) ** 2 / (1 / sizes).sum())

    def guess(self, y: Array, samples: int) -> Array:
        return np.full(samples, np.bincount(y).argmax())
