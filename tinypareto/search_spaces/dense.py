"""Families without convolutions."""

from pydantic import Field

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense, Shape
from tinypareto.search_spaces.family import Family, with_output


class Linear(Family):
    name = "linear"

    dropout: float = Field(0.0, ge=0, lt=1)

    def build(self, input_shape: Shape, outputs: int) -> Architecture:
        return with_output(Architecture.start(input_shape), outputs, self.dropout)


class Mlp(Family):
    name = "mlp"

    layers: int = Field(1, ge=1, le=16)
    units: int = Field(32, ge=1, le=4096)
    dropout: float = Field(0.1, ge=0, lt=1)
    batch_norm: bool = False

    def build(self, input_shape: Shape, outputs: int) -> Architecture:
        network = Architecture.start(input_shape)
        for _ in range(self.layers):
            network = network.then(Dense(self.units, self.batch_norm, "relu"))
        return with_output(network, outputs, self.dropout)
