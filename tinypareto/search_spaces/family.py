"""What a family of networks provides."""

from abc import abstractmethod
from typing import ClassVar

from tinypareto.data.preprocess.step import Step
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import AveragePool, Dropout, InvalidArchitectureError, Shape
from tinypareto.settings.base import Settings


class Family(Settings):
    """One member of a family. Each field is a knob, and its default is the family's plain network."""

    name: ClassVar[str]

    def steps(self) -> tuple[Step, ...]:
        """Preprocessing that the family's own knobs ask for."""
        return ()

    @abstractmethod
    def body(self, input_shape: Shape) -> Architecture:
        """The network up to the task's head. Raises `InvalidArchitectureError` for an unsuitable input."""


def require_map(input_shape: Shape, family: str) -> None:
    if len(input_shape) != 3:
        raise InvalidArchitectureError(
            f"{family} needs maps or images; for feature vectors use 'family: mlp'"
        )


def with_global_pool(network: Architecture) -> Architecture:
    height, width, _ = network.output_shape
    return network.then(AveragePool((height, width))) if height * width > 1 else network


def with_dropout(network: Architecture, rate: float) -> Architecture:
    return network.then(Dropout(rate)) if rate else network
