"""Unit vectors, and how well they find each person in other cameras. A label is a person and a camera."""

import numpy as np
from pydantic import PositiveInt

from tinypareto.objectives.task import Array, Decoder, Scores

BLOCK = 512  # queries that are ranked together


class EmbeddingDecoder(Decoder):
    identifying = True

    length: PositiveInt
    people: PositiveInt  # that it was trained on

    @property
    def size(self) -> int:
        return self.length

    def decode(self, outputs: Array) -> Array:
        vectors = outputs.reshape(len(outputs), -1)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def outcomes(self, predicted: Array, y: Array) -> Array:
        """Each sample is a query among the others: whether it has a match, its AP, and its rank-1."""
        blocks = (slice(at, at + BLOCK) for at in range(0, len(y), BLOCK))
        return np.concatenate([_ranked(predicted[rows] @ predicted.T, y[rows], y) for rows in blocks])

    def summarize(self, outcomes: Array) -> Scores:
        queries, precision, first = outcomes.sum(axis=0).tolist()
        return {"map": precision / (queries or 1), "rank_1": first / (queries or 1)}

    def guess(self, y: Array, samples: int) -> Array:
        return self.decode(np.random.default_rng(0).normal(size=(samples, 8)).astype(np.float32))


def _ranked(similarities: Array, queries: Array, gallery: Array) -> Array:
    """As on Market-1501, the same person in the same camera is neither right nor wrong. A tie is wrong."""
    outcomes = np.zeros((len(queries), 3))
    for outcome, row, (person, camera) in zip(outcomes, similarities, queries, strict=True):
        same = gallery[:, 0] == person
        right = np.sort(-row[same & (gallery[:, 1] != camera)])
        if len(right):
            found = np.arange(1, len(right) + 1)
            ahead = np.searchsorted(np.sort(-row[~same]), right, side="right")
            outcome[:] = 1, np.mean(found / (found + ahead)), ahead[0] == 0
    return outcomes
