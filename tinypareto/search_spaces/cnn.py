"""Plain or separable convolutions, one after another. On a signal they run along time."""

from tinypareto.network.architecture import Architecture
from tinypareto.search_spaces.staged import Stage, Staged
from tinypareto.search_spaces.windows import Window


class ConvStage(Stage):
    separable: bool = False


class Cnn(Staged[ConvStage]):
    name = "cnn"

    stages: tuple[ConvStage, ...] = (ConvStage(growth=2, stride=2),) * 2

    def _block(self, network: Architecture, stage: ConvStage, filters: int, stride: Window) -> Architecture:
        return self._conv(network, filters, stage.kernel, stride, stage.separable)
