"""Regression: one linear output, trained on standardised labels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.regression.decoder import ValueDecoder
from tinypareto.objectives.task import Array, Task


class Regression(Task):
    name = "regression"
    metrics = ("mae", "accuracy")
    labels = "values"
    decoder_kind = ValueDecoder

    loss: Literal["absolute_error", "squared_error"] = "absolute_error"

    def network(self, body: Architecture, classes: Sequence[str], pipeline: Pipeline) -> Architecture:
        return body.then(Dense(1))

    def decoder(
        self, dataset: Dataset, rows: Array, pipeline: Pipeline, network: Architecture
    ) -> ValueDecoder:
        y = dataset.y[rows]
        return ValueDecoder(
            classes=dataset.classes if dataset.counts else (),
            offset=y.mean(),
            scale=y.std() or 1,
            bounds=(y.min(), y.max()) if dataset.counts else None,
            counts=dataset.counts,
        )

    def encode(self, y: Array, decoder: ValueDecoder) -> tuple[Array, Array]:
        targets = (y[:, None] - decoder.offset) / decoder.scale
        return targets.astype(np.float32), np.ones(len(y), np.float32)

    def criterion(self, decoder: ValueDecoder, network: Architecture) -> Criterion:
        from tinypareto.objectives.regression.loss import absolute_error, squared_error

        return Criterion(absolute_error if self.loss == "absolute_error" else squared_error)
