"""The sizes of TFLite Micro's structures, in bytes, in the two builds that are priced."""

from collections.abc import Mapping
from dataclasses import dataclass

from tinypareto.network.operators import OPERATORS


@dataclass(frozen=True)
class Build:
    pointer: int
    start: int  # the allocator's own objects
    eval_tensor: int
    node: int
    tensor: int
    quantization: int
    request: int  # for scratch
    lifetime: int  # the planner's record of a tensor
    operators: Mapping[str, tuple[int, int]]  # parsed options, and the kernel's state


_CHIP = {
    "CONV_2D": (28, 60),
    "DEPTHWISE_CONV_2D": (28, 60),
    "MAX_POOL_2D": (40, 32),
    "AVERAGE_POOL_2D": (40, 32),
    "RESHAPE": (36, 0),
    "FULLY_CONNECTED": (16, 48),
    "SOFTMAX": (4, 60),
}
_HOST = _CHIP | {
    "FULLY_CONNECTED": (32, 80),
    "SOFTMAX": (4, 80),
    "CONV_2D": (28, 80),
    "DEPTHWISE_CONV_2D": (28, 80),
    "ADD": (8, 64),
}
CHIP = Build(4, 132, 12, 32, 40, 12, 12, 24, dict.fromkeys(OPERATORS, (16, 64)) | _CHIP)
HOST = Build(8, 504, 24, 64, 64, 24, 16, 32, dict.fromkeys(OPERATORS, (16, 64)) | _HOST)
