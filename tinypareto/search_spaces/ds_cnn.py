"""DS-CNN (Zhang et al., 2017). The default is MLPerf Tiny's keyword spotter."""

from pydantic import Field

from tinypareto.network.architecture import Architecture
from tinypareto.search_spaces.staged import Stage, Staged
from tinypareto.search_spaces.windows import Window


class DsCnn(Staged[Stage]):
    name = "ds_cnn"

    filters: int = Field(64, ge=1, le=2048)
    kernel: Window = "10x4"
    stride: Window = 2
    stages: tuple[Stage, ...] = (Stage(blocks=4),)
    dropout: float = Field(0.2, ge=0, lt=1)

    def _block(self, network: Architecture, stage: Stage, filters: int, stride: Window) -> Architecture:
        return self._conv(self._depthwise(network, stage.kernel, stride), filters)
