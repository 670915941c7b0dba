"""ResNets (He et al., 2016). The default is MLPerf Tiny's ResNet-8."""

from tinypareto.network.architecture import Architecture
from tinypareto.search_spaces.cnn import ConvStage
from tinypareto.search_spaces.family import with_shortcut
from tinypareto.search_spaces.staged import Staged
from tinypareto.search_spaces.windows import Window


class ResNet(Staged[ConvStage]):
    name = "resnet"

    stages: tuple[ConvStage, ...] = (ConvStage(), *[ConvStage(growth=2, stride=2)] * 2)

    def _block(self, network: Architecture, stage: ConvStage, filters: int, stride: Window) -> Architecture:
        source = network.last
        network = self._conv(network, filters, stage.kernel, stride, stage.separable)
        network = self._conv(network, filters, stage.kernel, 1, stage.separable, linear=True)
        return with_shortcut(network, source, "relu")
