"""MobileNetV1 (Howard et al., 2017) and V2 (Sandler et al., 2018), which may stop after any block."""

from abc import abstractmethod

from pydantic import Field

from tinypareto.data.preprocess.resize import Resize
from tinypareto.data.preprocess.step import Step
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Activation, Add, Conv, DepthwiseConv, Shape
from tinypareto.search_spaces.family import Family, require_map, with_dropout, with_global_pool

# The filters and the stride of each block.
V1_BLOCKS = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1))
V2_BLOCKS = tuple(
    (filters, 1 if repeat else stride)
    for filters, repeats, stride in (
        (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    )
    for repeat in range(repeats)
)  # fmt: skip
HUB = "imagenet"
STEM, EXPANSION, V2_LAST = 32, 6, 1280


class _MobileNet(Family):
    resolution: int | None = Field(None, ge=8, le=1024)  # the side of a square input; None keeps the size
    depth: float = Field(1, ge=0.05, le=4)  # multiplies each layer's filters
    dropout: float = Field(0.1, ge=0, lt=1)

    def steps(self) -> tuple[Step, ...]:
        return (Resize(size=self.resolution),) if self.resolution else ()

    def body(self, input_shape: Shape) -> Architecture:
        require_map(input_shape, self.name)
        stem = Conv(self._width(STEM), (3, 3), (2, 2), batch_norm=True, activation="relu6")
        return with_dropout(
            with_global_pool(self._blocks(Architecture.start(input_shape).then(stem))), self.dropout
        )

    @abstractmethod
    def _blocks(self, network: Architecture) -> Architecture: ...

    def _width(self, filters: int) -> int:
        """A multiple of 8, and at most a tenth short."""
        width = max(8, int(filters * self.depth + 4) // 8 * 8)
        return width + 8 * (width < 0.9 * filters * self.depth)


class MobileNetV1(_MobileNet):
    name = "mobilenet_v1"

    blocks: int = Field(len(V1_BLOCKS), ge=1, le=len(V1_BLOCKS))

    def _blocks(self, network: Architecture) -> Architecture:
        for filters, stride in V1_BLOCKS[: self.blocks]:
            network = network.then(_spatial(stride)).then(_mixing(self._width(filters)))
        return network


class MobileNetV2(_MobileNet):
    name = "mobilenet_v2"

    blocks: int = Field(len(V2_BLOCKS), ge=1, le=len(V2_BLOCKS))
    weights: str | None = None  # `HUB`, or a folder with model.safetensors

    def _blocks(self, network: Architecture) -> Architecture:
        for number, (filters, stride) in enumerate(V2_BLOCKS[: self.blocks]):
            source, shape = network.last, network.output_shape
            if number:
                network = network.then(_mixing(EXPANSION * shape[-1]))
            network = network.then(_spatial(stride)).then(_mixing(self._width(filters), "none"))
            if number and stride == 1 and filters == V2_BLOCKS[number - 1][0]:
                network = network.then(Add(), source, network.last)
        if self.blocks < len(V2_BLOCKS):  # it ends with the next block's first layer
            return network.then(_mixing(EXPANSION * network.output_shape[-1]))
        return network.then(_mixing(max(V2_LAST, self._width(V2_LAST))))


def _spatial(stride: int) -> DepthwiseConv:
    return DepthwiseConv((3, 3), (stride, stride), batch_norm=True, activation="relu6")


def _mixing(filters: int, activation: Activation = "relu6") -> Conv:
    return Conv(filters, (1, 1), batch_norm=True, activation=activation)
