"""The range that each int8 tensor covers, from what the float network computes on training inputs."""

from collections.abc import Mapping

import numpy as np

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, Input, Weighted
from tinypareto.training.parameters import Floats

Range = tuple[float, float]


def range_owner(architecture: Architecture, index: int) -> int:
    """The node whose int8 grid the values of node `index` lie on."""
    while not isinstance(architecture.nodes[index].layer, Input | Weighted | Add):
        index = architecture.nodes[index].inputs[0]
    return index


def choose_ranges(architecture: Architecture, values: Mapping[int, Floats]) -> dict[int, Range]:
    owners = {range_owner(architecture, index) for index in values}
    return {i: (min(0.0, float(values[i].min())), max(1e-6, float(values[i].max()))) for i in sorted(owners)}
