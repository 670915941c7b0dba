"""The words of a custom space, with every choice made, and the network that they spell."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field

from tinypareto.network import layers
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Activation, InvalidArchitectureError, Layer, Padding, Shape
from tinypareto.search_spaces.family import Family, with_shortcut
from tinypareto.search_spaces.windows import Window, on
from tinypareto.settings.template import Part

Tip = tuple[Architecture, int]  # a network, and the node that the next layer reads


class Piece(Part):
    name: ClassVar[str]
    short: ClassVar[str | None] = None  # the setting that may stand alone, as in 'conv: 16'
    lists: ClassVar[tuple[str, ...]] = ()  # the fields that hold further pieces
    switch = "repeat"

    repeat: int = Field(1, ge=0, le=32)

    @abstractmethod
    def after(self, network: Architecture, source: int) -> Tip: ...

    def written(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json", exclude_defaults=True, exclude=set(self.lists))
        inner = {name: [piece.written() for piece in getattr(self, name)] for name in self.lists}
        return {self.name: settings | inner}


def chain(pieces: Sequence[Piece], network: Architecture, source: int) -> Tip:
    for piece in pieces:
        for _ in range(piece.repeat):
            network, source = piece.after(network, source)
    return network, source


class _Plain(Piece):
    @abstractmethod
    def on(self, shape: Shape) -> list[Layer]: ...

    def after(self, network: Architecture, source: int) -> Tip:
        for layer in self.on(network.nodes[source].shape):
            network = network.then(layer, source)
            source = network.last
        return network, source


class _Convolving(_Plain):
    kernel: Window = 3
    stride: Window = 1
    dilation: Window = 1
    padding: Padding = "same"
    batch_norm: bool = True
    activation: Activation = "relu"

    def _window(self, shape: Shape) -> tuple[layers.Pair, layers.Pair, layers.Pair, Padding]:
        kernel, stride, (rows, columns) = (on(w, shape) for w in (self.kernel, self.stride, self.dilation))
        dilation = (rows if kernel[0] > 1 else 1, columns if kernel[1] > 1 else 1)
        if max(stride) > 1 and max(dilation) > 1:
            raise InvalidArchitectureError("a convolution takes a stride or a dilation, not both")
        return kernel, stride, dilation, self.padding


class Conv(_Convolving):
    name, short = "conv", "filters"

    filters: int = Field(ge=1, le=4096)
    separable: bool = False

    def on(self, shape: Shape) -> list[Layer]:
        if not self.separable:
            return [layers.Conv(self.filters, *self._window(shape), self.batch_norm, self.activation)]
        return [
            layers.DepthwiseConv(*self._window(shape), activation="none", bias=False),
            layers.Conv(self.filters, (1, 1), batch_norm=self.batch_norm, activation=self.activation),
        ]


class Depthwise(_Convolving):
    name, short = "depthwise", "kernel"

    bias: bool = True

    def on(self, shape: Shape) -> list[Layer]:
        return [layers.DepthwiseConv(*self._window(shape), self.batch_norm, self.activation, self.bias)]


class Dense(_Plain):
    name, short = "dense", "units"

    units: int = Field(ge=1, le=8192)
    batch_norm: bool = False
    activation: Activation = "relu"

    def on(self, shape: Shape) -> list[Layer]:
        return [layers.Dense(self.units, self.batch_norm, self.activation)]


class Dropout(_Plain):
    name, short = "dropout", "rate"

    rate: float = Field(ge=0, lt=1)

    def on(self, shape: Shape) -> list[Layer]:
        return [layers.Dropout(self.rate)] if self.rate else []


class MaxPool(_Plain):
    name, short = "max_pool", "size"
    kind: ClassVar[type[layers.MaxPool | layers.AveragePool]] = layers.MaxPool

    size: Window = 2

    def on(self, shape: Shape) -> list[Layer]:
        return [] if (size := on(self.size, shape)) == (1, 1) else [self.kind(size)]


class AveragePool(MaxPool):
    name, kind = "average_pool", layers.AveragePool


class GlobalMax(_Plain):
    name = "global_max"
    kind: ClassVar[type[layers.MaxPool | layers.AveragePool]] = layers.MaxPool

    def on(self, shape: Shape) -> list[Layer]:
        return [self.kind((shape[0], shape[1]))] if max(shape[:-1], default=1) > 1 else []


class GlobalAverage(GlobalMax):
    name, kind = "global_average", layers.AveragePool


class Stage(Piece):
    name, short, lists = "stage", "layers", ("layers",)

    layers: tuple[Piece, ...] = ()

    def after(self, network: Architecture, source: int) -> Tip:
        return chain(self.layers, network, source)


class Residual(Piece):
    name, short, lists = "residual", "layers", ("layers", "shortcut")

    layers: tuple[Piece, ...] = ()
    shortcut: tuple[Piece, ...] = ()
    activation: Activation = "relu"  # of the sum

    def after(self, network: Architecture, source: int) -> Tip:
        network, branch = chain(self.layers, network, source)
        if branch == source:
            return network, source
        network, shortcut = chain(self.shortcut, network, source)
        if shortcut == source:
            network = with_shortcut(network, source, self.activation)
        else:
            network = network.then(layers.Add(self.activation), shortcut, branch)
        return network, network.last


PIECES: dict[str, type[Piece]] = {
    kind.name: kind
    for kind in (
        Conv, Depthwise, Dense, Dropout, MaxPool, AveragePool, GlobalMax, GlobalAverage, Stage, Residual
    )
}  # fmt: skip


class Custom(Family):
    name = "custom"

    layers: tuple[Piece, ...]

    def body(self, input_shape: Shape) -> Architecture:
        return chain(self.layers, Architecture.start(input_shape), 0)[0]

    def written(self) -> dict[str, Any]:
        return {"family": self.name, "layers": [piece.written() for piece in self.layers]}
