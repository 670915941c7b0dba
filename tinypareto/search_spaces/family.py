"""What a family of networks provides."""

from abc import abstractmethod
from typing import Any, ClassVar

from tinypareto.data.preprocess.step import Step
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import (
    Activation,
    Add,
    AveragePool,
    Conv,
    Dropout,
    InvalidArchitectureError,
    Shape,
)
from tinypareto.settings.base import Settings


class Family(Settings):
    """One member of a family. Each field is a knob, and its default is the family's plain network."""

    name: ClassVar[str]

    def steps(self) -> tuple[Step, ...]:
        """Preprocessing that the family's own knobs ask for."""
        return ()

    def written(self) -> dict[str, Any]:
        """The `space` that gives this network alone."""
        return {"family": self.name, **self.model_dump(mode="json")}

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


def with_shortcut(network: Architecture, source: int, activation: Activation) -> Architecture:
    """Adds node `source` to the last, through a 1 x 1 convolution where their shapes differ."""
    branch, shape = network.last, network.output_shape
    if len(shape) == 3 and network.nodes[source].shape != shape:
        (rows, columns), before = network.stride(branch), network.stride(source)
        stride = (rows // before[0], columns // before[1])
        network = network.then(Conv(shape[2], (1, 1), stride, activation="none"), source)
        source = network.last
    return network.then(Add(activation), source, branch)
