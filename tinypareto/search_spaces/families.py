"""The registry of families, and the space that is searched when the experiment gives none."""

from typing import Any

from tinypareto.network.layers import Shape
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
REDUNDANT_FEATURES = 64  # of so many, a network should not lean on a few, which drift between sessions


def default_space(input_shape: Shape, task: str) -> dict[str, Any]:
    if len(input_shape) == 1 and task == "regression":
        return {
            "family": "mlp",
            "layers": [1, 2],
            "units": [8, 16, 32, 64],
            "input_dropout": [0.2, 0.3, 0.4] if input_shape[0] >= REDUNDANT_FEATURES else 0.0,
            "dropout": [0.0, 0.1],
        }
    if len(input_shape) == 1:
        return {
            "family": "mlp",
            "layers": [1, 2, 3],
            "units": [8, 16, 32, 64, 128],
            "dropout": [0.0, 0.1, 0.3],
        }
    if task in ("detection", "reidentification"):
        return {"family": "mobilenet_v1", "depth": [0.125, 0.25, 0.5, 0.75], "blocks": {"min": 2, "max": 9}}
    return {
        "family": "tycnn",
        "kernel": [3, 5],
        "blocks": [1, 2, 3, 4],
        "filters": [4, 8, 12, 16, 24],
        "filter_growth": [1, 2],
        "depthwise": [False, True],
        "convs_per_block": [1, 2],
        "input_pool": [False, True],
        "avg_pool": task != "range_detection" and [False, True],  # an average forgets where things are
        "batch_norm": True,
        "dropout": 0.0 if task == "range_detection" else 0.2,
    }
