"""The registry of families."""

from tinypareto.search_spaces.cnn import Cnn
from tinypareto.search_spaces.dense import Linear, Mlp
from tinypareto.search_spaces.ds_cnn import DsCnn
from tinypareto.search_spaces.family import Family
from tinypareto.search_spaces.inverted_residual import InvertedResidual
from tinypareto.search_spaces.mobilenet import MobileNetV1, MobileNetV2
from tinypareto.search_spaces.resnet import ResNet
from tinypareto.search_spaces.tycnn import TyCnn

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Linear, Mlp, TyCnn, Cnn, DsCnn, ResNet, InvertedResidual, MobileNetV1, MobileNetV2)
}
