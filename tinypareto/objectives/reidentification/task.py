"""Re-identification: a global average and a batch norm give the embedding. The classifier never ships."""

from collections.abc import Sequence
from math import prod

import numpy as np
from pydantic import Field

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import AveragePool, Dense, DepthwiseConv
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.reidentification.decoder import EmbeddingDecoder
from tinypareto.objectives.task import Array, Task

LINEAR_LENGTH = 32  # of the embedding, where the body has no layers


class Reidentification(Task):
    name = "reidentification"
    metrics = ("map", "rank_1")
    labels = "identities"
    decoder_kind = EmbeddingDecoder

    embedding: int | None = Field(None, ge=2, le=4096)  # None keeps the body's channels
    identity_weight: float = Field(1, ge=0)
    triplet_weight: float = Field(1, ge=0)
    centre_weight: float = Field(0.0005, ge=0)
    margin: float = Field(0.3, ge=0)
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    images_per_person: int = Field(4, ge=2, le=64)

    def network(self, body: Architecture, classes: Sequence[str], pipeline: Pipeline) -> Architecture:
        body = body.without_global_pool()
        if not body.has_weights:
            return body.then(Dense(self.embedding or LINEAR_LENGTH, batch_norm=True))
        *plane, channels = body.output_shape
        if prod(plane) > 1:
            body = body.then(AveragePool((plane[0], plane[1])))
        if self.embedding or not plane:
            return body.then(Dense(self.embedding or channels, batch_norm=True))
        return body.then(DepthwiseConv((1, 1), batch_norm=True, activation="none"))

    def decoder(
        self, dataset: Dataset, rows: Array, pipeline: Pipeline, network: Architecture
    ) -> EmbeddingDecoder:
        people = len(np.unique(dataset.y[rows, 0]))
        return EmbeddingDecoder(classes=(), length=network.output_shape[-1], people=people)

    def encode(self, y: Array, decoder: EmbeddingDecoder) -> tuple[Array, Array]:
        identities = np.unique(y[:, 0], return_inverse=True)[1]
        return identities[:, None].astype(np.float32), np.ones(len(y), np.float32)

    def criterion(self, decoder: EmbeddingDecoder, network: Architecture) -> Criterion:
        from tinypareto.objectives.reidentification.loss import identity_losses

        weights = (self.identity_weight, self.triplet_weight, self.centre_weight)
        return Criterion(
            identity_losses,
            (("weights", weights), ("margin", self.margin), ("smoothing", self.label_smoothing)),
            heads=((decoder.length, decoder.people), (decoder.people, decoder.length)),
            # A dense layer's batch norm is part of it, so there all losses see the embedding.
            features=network.last - isinstance(network.nodes[-1].layer, DepthwiseConv),
            same_identity=self.images_per_person,
        )
