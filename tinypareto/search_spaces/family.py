"""What a family of networks provides."""

from abc import abstractmethod
from typing import ClassVar

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense, Dropout, Shape
from tinypareto.settings.base import Settings


class Family(Settings):
    """One member of a family. Each field is a knob, and its default is the family's plain network."""

    name: ClassVar[str]

    @abstractmethod
    def build(self, input_shape: Shape, outputs: int) -> Architecture:
        """The network up to its logits. Raises `InvalidArchitectureError` for an unsuitable input."""


def with_output(body: Architecture, outputs: int, dropout: float) -> Architecture:
    return (body.then(Dropout(dropout)) if dropout else body).then(Dense(outputs))
