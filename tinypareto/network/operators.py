"""The operators that can be read, priced and written, as the .tflite schema defines them."""

from typing import NamedTuple

PLAN_METADATA = b"OfflineMemoryAllocation"


class Signature(NamedTuple):
    options: str | None  # the schema's table
    least_inputs: int
    most_inputs: int


OPERATORS = {
    "ADD": Signature("AddOptions", 2, 2),
    "AVERAGE_POOL_2D": Signature("Pool2DOptions", 1, 1),
    "CONCATENATION": Signature("ConcatenationOptions", 1, 10),
    "CONV_2D": Signature("Conv2DOptions", 2, 3),
    "DEPTHWISE_CONV_2D": Signature("DepthwiseConv2DOptions", 2, 3),
    "DEQUANTIZE": Signature(None, 1, 1),
    "EXPAND_DIMS": Signature(None, 2, 2),
    "FULLY_CONNECTED": Signature("FullyConnectedOptions", 2, 3),
    "HARD_SWISH": Signature(None, 1, 1),
    "LEAKY_RELU": Signature("LeakyReluOptions", 1, 1),
    "LOGISTIC": Signature(None, 1, 1),
    "MAX_POOL_2D": Signature("Pool2DOptions", 1, 1),
    "MEAN": Signature("ReducerOptions", 2, 2),
    "MUL": Signature("MulOptions", 2, 2),
    "PACK": Signature("PackOptions", 1, 10),
    "PAD": Signature(None, 2, 2),
    "QUANTIZE": Signature(None, 1, 1),
    "REDUCE_MAX": Signature("ReducerOptions", 2, 2),
    "RELU": Signature(None, 1, 1),
    "RELU6": Signature(None, 1, 1),
    "RESHAPE": Signature("ReshapeOptions", 1, 2),
    "SHAPE": Signature("ShapeOptions", 1, 1),
    "SOFTMAX": Signature("SoftmaxOptions", 1, 1),
    "STRIDED_SLICE": Signature("StridedSliceOptions", 4, 4),
    "SUB": Signature("SubOptions", 2, 2),
    "TANH": Signature(None, 1, 1),
}
