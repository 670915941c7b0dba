"""The sizes of TFLite Micro's structures, in bytes, as measured in the two builds that are priced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class OperatorBytes(NamedTuple):
    options: int
    state: int  # what the kernel keeps
    options_alignment: int = 4


@dataclass(frozen=True)
class Build:
    pointer: int
    start: int  # the allocator's own objects
    eval_tensor: int
    node: int
    tensor: int  # unpacked, as the input, the output and a kernel that prepares need it
    quantization: int
    request: int  # for scratch
    lifetime: int  # the planner's record of a tensor
    operators: Mapping[str, OperatorBytes]


_CHIP_OPERATORS = {
    "ADD": OperatorBytes(8, 60),
    "AVERAGE_POOL_2D": OperatorBytes(40, 32),
    "CONCATENATION": OperatorBytes(8, 32),
    "CONV_2D": OperatorBytes(28, 60),
    "DEPTHWISE_CONV_2D": OperatorBytes(28, 60),
    "DEQUANTIZE": OperatorBytes(0, 32),
    "EXPAND_DIMS": OperatorBytes(0, 0),
    "FULLY_CONNECTED": OperatorBytes(16, 48),
    "HARD_SWISH": OperatorBytes(0, 20),
    "LEAKY_RELU": OperatorBytes(4, 24),
    "LOGISTIC": OperatorBytes(0, 16),
    "MAX_POOL_2D": OperatorBytes(40, 32),
    "MEAN": OperatorBytes(1, 44, 1),
    "MUL": OperatorBytes(4, 36),
    "PACK": OperatorBytes(8, 0),
    "PAD": OperatorBytes(0, 56),
    "QUANTIZE": OperatorBytes(0, 32),
    "REDUCE_MAX": OperatorBytes(1, 44, 1),
    "RELU": OperatorBytes(0, 28),
    "RELU6": OperatorBytes(0, 8),
    "RESHAPE": OperatorBytes(36, 0),
    "SHAPE": OperatorBytes(4, 0),
    "SOFTMAX": OperatorBytes(4, 60),
    "STRIDED_SLICE": OperatorBytes(24, 84),
    "SUB": OperatorBytes(8, 52),
    "TANH": OperatorBytes(0, 16),
}
_HOST_OPERATORS = _CHIP_OPERATORS | {
    "CONCATENATION": OperatorBytes(8, 80),
    "CONV_2D": OperatorBytes(28, 80),
    "DEPTHWISE_CONV_2D": OperatorBytes(28, 80),
    "FULLY_CONNECTED": OperatorBytes(32, 72, 8),
    "SOFTMAX": OperatorBytes(4, 80),
}

# esp-tflite-micro 1.4.0 on a 32-bit chip.
CHIP = Build(
    pointer=4,
    start=132,
    eval_tensor=12,
    node=32,
    tensor=40,
    quantization=12,
    request=12,
    lifetime=24,
    operators=_CHIP_OPERATORS,
)
# The 64-bit tflite-micro wheel that the project pins.
HOST = Build(
    pointer=8,
    start=488,
    eval_tensor=24,
    node=64,
    tensor=64,
    quantization=24,
    request=16,
    lifetime=32,
    operators=_HOST_OPERATORS,
)
