"""TyCNN, the convolutional network of González Navarro (2022), with its variants."""

from pydantic import Field

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import (
    Conv,
    DepthwiseConv,
    MaxPool,
    Pair,
    Shape,
)
from tinypareto.search_spaces.family import Family, require_map, with_dropout, with_global_pool
from tinypareto.search_spaces.windows import on


class TyCnn(Family):
    name = "tycnn"

    kernel: int = Field(7, ge=1, le=31)
    blocks: int = Field(3, ge=1, le=16)
    filters: int = Field(12, ge=1, le=1024)
    filter_growth: float = Field(1, ge=1, le=8)  # 4 keeps the activations of all blocks the same size
    dilation: int = Field(1, ge=1, le=16)
    depthwise: bool = False
    convs_per_block: int = Field(2, ge=1, le=8)
    input_pool: bool = True
    pooling: bool = True
    avg_pool: bool = False
    batch_norm: bool = False
    dropout: float = Field(0.3, ge=0, lt=1)

    def body(self, input_shape: Shape) -> Architecture:
        require_map(input_shape, self.name)

        def window(size: int) -> Pair:
            return on(size, input_shape)

        kernel, dilation = window(self.kernel), window(self.dilation if self.kernel > 1 else 1)
        network = Architecture.start(input_shape)
        if self.input_pool:
            network = network.then(MaxPool(window(2)))
        for block in range(self.blocks):
            filters = round(self.filters * self.filter_growth**block)
            for _ in range(self.convs_per_block):
                if self.depthwise:
                    spatial = DepthwiseConv(kernel, dilation=dilation, activation="none", bias=False)
                    network = network.then(spatial).then(Conv(filters, (1, 1), batch_norm=self.batch_norm))
                else:
                    network = network.then(
                        Conv(filters, kernel, dilation=dilation, batch_norm=self.batch_norm)
                    )
            if self.pooling:
                network = network.then(MaxPool(window(2)))
        return with_dropout(with_global_pool(network) if self.avg_pool else network, self.dropout)
