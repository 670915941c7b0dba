"""What training hands to an exporter."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinypareto.network.architecture import Architecture


@dataclass(frozen=True)
class TrainedNetwork:
    """Float weights with batch norm folded in, and the range that int8 must cover. All are keyed by node.

    `ranges` has the input and each weighted layer and addition, after its activation. Pools and dropout
    keep the range of their input, and a softmax has a fixed one.
    """

    architecture: Architecture
    kernels: Mapping[int, NDArray[np.float32]]
    biases: Mapping[int, NDArray[np.float32]]
    ranges: Mapping[int, tuple[float, float]]
