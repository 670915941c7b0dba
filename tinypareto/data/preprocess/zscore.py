"""Scale to the training data's zero mean and unit variance."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from tinypareto.data.preprocess.chunks import chunks
from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.step import Batch, Step, Tables


class ZScore(Step):
    name: ClassVar[str] = "zscore"
    fitted: ClassVar[bool] = True

    per: Literal["all", "channel", "feature"] = "channel"

    def output(self, grid: Grid) -> Grid:
        return replace(grid, dtype="float32", raw=False)

    def fit(self, x: Batch) -> Tables:
        # Summing over samples first keeps NumPy's inner loop long, however few the channels are.
        pooled = {"all": (0, 1, 2), "channel": (0, 1), "feature": ()}[self.per]
        mean = x.mean(axis=0, dtype=np.float64).mean(axis=pooled, keepdims=True)
        centre = np.broadcast_to(mean, x.shape[1:]).copy()
        squares = sum(np.square(x[rows] - centre).sum(axis=0) for rows in chunks(len(x), centre.size))
        deviation = np.sqrt(np.mean(squares, axis=pooled, keepdims=True) / len(x))
        # A spread within float32's rounding is none: scaling it up would make noise of a constant.
        precision = np.finfo(np.float32)
        constant = deviation <= precision.eps * abs(mean) + precision.tiny
        gain = 1 / np.where(constant, np.maximum(abs(mean), 1), deviation)
        return {"mean": mean.astype(np.float32).ravel(), "gain": gain.astype(np.float32).ravel()}

    def apply(self, x: Batch, grid: Grid, statistics: Tables) -> Batch:
        mean, gain = (
            np.tile(table, grid.size // len(table)).reshape(grid.shape)
            for table in (statistics["mean"], statistics["gain"])
        )
        return (x - mean) * gain

    def flops(self, grid: Grid) -> int:
        return 2 * grid.size
