"""Inverted residuals (Sandler et al., 2018). The default is MobileNetV2."""

from pydantic import Field

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add
from tinypareto.search_spaces.staged import Stage, Staged
from tinypareto.search_spaces.windows import Window


class InvertedStage(Stage):
    expansion: int = Field(6, ge=1, le=16)


V2_STAGES = tuple(
    InvertedStage(filters=filters, blocks=blocks, stride=stride, expansion=expansion)
    for filters, blocks, stride, expansion in (
        (16, 1, 1, 1), (24, 2, 2, 6), (32, 3, 2, 6), (64, 4, 2, 6), (96, 3, 1, 6), (160, 3, 2, 6),
        (320, 1, 1, 6),
    )
)  # fmt: skip


class InvertedResidual(Staged[InvertedStage]):
    name = "inverted_residual"
    activation = "relu6"

    filters: int = Field(32, ge=1, le=2048)
    stride: Window = 2
    stages: tuple[InvertedStage, ...] = V2_STAGES
    last_expansion: int = Field(4, ge=1, le=16)  # of a closing 1 x 1 convolution
    dropout: float = Field(0.1, ge=0, lt=1)

    def _block(
        self, network: Architecture, stage: InvertedStage, filters: int, stride: Window
    ) -> Architecture:
        source, shape = network.last, network.output_shape
        if stage.expansion > 1:
            network = self._conv(network, stage.expansion * shape[-1])
        network = self._conv(self._depthwise(network, stage.kernel, stride), filters, linear=True)
        return network.then(Add(), source, network.last) if network.output_shape == shape else network

    def _ending(self, network: Architecture) -> Architecture:
        return self._conv(network, self.last_expansion * network.output_shape[-1])
