"""What a family of networks provides."""

from abc import abstractmethod
from typing import ClassVar

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dropout, Shape
from tinypareto.settings.base import Settings


class Family(Settings):
    """One member of a family. Each field is a knob, and its default is the family's plain network."""

    name: ClassVar[str]

    @abstractmethod
    def body(self, input_shape: Shape) -> Architecture:
        """The network up to the task's head. Raises `InvalidArchitectureError` for an unsuitable input."""


def with_dropout(network: Architecture, rate: float) -> Architecture:
    return network.then(Dropout(rate)) if rate else network
