"""What the staged families share: a pool, a first convolution, stages of blocks and a global average."""

from abc import abstractmethod
from typing import ClassVar, Generic, TypeVar

from pydantic import Field

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Activation, AveragePool, Conv, DepthwiseConv, MaxPool, Shape
from tinypareto.search_spaces.family import Family, require_map, with_dropout, with_global_pool
from tinypareto.search_spaces.windows import Window, on
from tinypareto.settings.template import Part


class Stage(Part):
    blocks: int = Field(1, ge=0, le=16)  # 0 leaves the stage out
    filters: int | None = Field(None, ge=1, le=2048)  # None keeps those of the stage before
    growth: float = Field(1, ge=0.1, le=8)  # multiplies the filters
    kernel: Window = 3
    stride: Window = 1  # of the first block
    pool: Window = 1  # a max pool after the last block

    switch = "blocks"


StageT = TypeVar("StageT", bound=Stage)


class Staged(Family, Generic[StageT]):
    activation: ClassVar[Activation] = "relu"

    input_pool: Window = 1  # an average
    filters: int = Field(16, ge=1, le=2048)  # this and the next three are the first convolution's
    kernel: Window = 3
    stride: Window = 1
    pool: Window = 1
    stages: tuple[StageT, ...]
    avg_pool: bool = True
    batch_norm: bool = True
    dropout: float = Field(0.0, ge=0, lt=1)

    def body(self, input_shape: Shape) -> Architecture:
        require_map(input_shape, self.name)
        network = _pooled(Architecture.start(input_shape), AveragePool, self.input_pool)
        network = _pooled(self._conv(network, self.filters, self.kernel, self.stride), MaxPool, self.pool)
        for stage in (stage for stage in self.stages if stage.blocks):
            filters = max(round((stage.filters or network.output_shape[-1]) * stage.growth), 1)
            for block in range(stage.blocks):
                network = self._block(network, stage, filters, 1 if block else stage.stride)
            network = _pooled(network, MaxPool, stage.pool)
        network = self._ending(network)
        return with_dropout(with_global_pool(network) if self.avg_pool else network, self.dropout)

    @abstractmethod
    def _block(self, network: Architecture, stage: StageT, filters: int, stride: Window) -> Architecture: ...

    def _ending(self, network: Architecture) -> Architecture:
        return network

    def _conv(
        self,
        network: Architecture,
        filters: int,
        kernel: Window = 1,
        stride: Window = 1,
        separable: bool = False,
        linear: bool = False,
    ) -> Architecture:
        window, step = on(kernel, network.output_shape), on(stride, network.output_shape)
        if separable and window != (1, 1):
            network = network.then(DepthwiseConv(window, step, activation="none", bias=False))
            window = step = (1, 1)
        activation = "none" if linear else self.activation
        return network.then(Conv(filters, window, step, batch_norm=self.batch_norm, activation=activation))

    def _depthwise(self, network: Architecture, kernel: Window, stride: Window) -> Architecture:
        window, step = on(kernel, network.output_shape), on(stride, network.output_shape)
        return network.then(
            DepthwiseConv(window, step, batch_norm=self.batch_norm, activation=self.activation)
        )


def _pooled(network: Architecture, kind: type[MaxPool | AveragePool], window: Window) -> Architecture:
    size = on(window, network.output_shape)
    return network if size == (1, 1) else network.then(kind(size))
