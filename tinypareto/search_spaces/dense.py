"""Families without convolutions."""

from pydantic import Field

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense, Shape
from tinypareto.search_spaces.family import Family, with_dropout


class Linear(Family):
    name = "linear"

    dropout: float = Field(0.0, ge=0, lt=1)

    def body(self, input_shape: Shape) -> Architecture:
        return with_dropout(Architecture.start(input_shape), self.dropout)


class Mlp(Family):
    name = "mlp"

    layers: int = Field(1, ge=1, le=16)
    units: int = Field(32, ge=1, le=4096)
    dropout: float = Field(0.1, ge=0, lt=1)
    input_dropout: float = Field(0.0, ge=0, lt=1)
    batch_norm: bool = False

    def body(self, input_shape: Shape) -> Architecture:
        network = with_dropout(Architecture.start(input_shape), self.input_dropout)
        for _ in range(self.layers):
            network = network.then(Dense(self.units, self.batch_norm, "relu"))
        return with_dropout(network, self.dropout)
