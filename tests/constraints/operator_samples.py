"""For every supported operator, a small graph that holds it alone, as the TFLite converter would write it."""

from dataclasses import replace

import numpy as np

from tests.random_networks import random_trained
from tinypareto.deploy.quantize import quantize
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import AveragePool, Conv, Dense, DepthwiseConv, MaxPool
from tinypareto.network.opgraph import Operator, OpGraph, Tensor

LAYERS = {
    "CONV_2D": Conv(5, (3, 3)),
    "DEPTHWISE_CONV_2D": DepthwiseConv((3, 3)),
    "FULLY_CONNECTED": Dense(7),
    "MAX_POOL_2D": MaxPool(),
    "AVERAGE_POOL_2D": AveragePool(),
}


def activation(shape, scale=1 / 32, zero_point=3):
    return Tensor(tuple(shape), scales=(scale,), zero_points=(zero_point,))


def integers(values):
    array = np.array(values, "<i4")
    return Tensor(array.shape, "int32", constant=True, scale_count=0, data=array.tobytes())


def operator_sample(kind, shape=(6, 4, 3), copies=1):
    """The copies all read the same inputs, and the last gives the output."""
    if kind in LAYERS:
        graph = quantize(random_trained(Architecture.start(shape).then(LAYERS[kind])))
        *inputs, result = graph.tensors
        operator = graph.operators[0]
    else:
        inputs, result, options = _operands(kind, (1, *shape))
        operator = Operator(kind, 1, tuple(range(len(inputs))), 0, options)
        if kind in ("ADD", "SUB", "MUL", "CONCATENATION", "PACK"):
            operator = replace(operator, inputs=(0, 0))
    operators = tuple(replace(operator, output=len(inputs) + copy) for copy in range(copies))
    return OpGraph((*inputs, *[result] * copies), operators, (0,), (operators[-1].output,))


def _operands(kind, shape):
    _, height, width, channels = shape
    x = activation(shape)
    rescaled = activation(shape, 1 / 16, -5)
    probabilities = activation(shape, 1 / 256, -128)
    pooled = activation((1, channels))
    margins = [[0, 0], [1, 1], [1, 1], [0, 0]]
    slices = [integers([0, 1, 0, 0]), integers(shape), integers([1, 1, 1, 1])]
    return {
        "CONCATENATION": ([x], activation((*shape[:3], 2 * channels)), {"axis": 3}),
        "DEQUANTIZE": ([x], Tensor(shape, "float32", scale_count=0), {}),
        "EXPAND_DIMS": ([x, integers(1)], activation((1, *shape)), {}),
        "LEAKY_RELU": ([x], rescaled, {"alpha": 0.25}),
        "LOGISTIC": ([x], probabilities, {}),
        "MEAN": ([x, integers([1, 2])], activation((1, channels), 1 / 64), {}),
        "PACK": ([x], activation((1, 2, *shape[1:])), {"valuesCount": 2, "axis": 1}),
        "PAD": ([x, integers(margins)], activation((1, height + 2, width + 2, channels)), {}),
        "REDUCE_MAX": ([x, integers([1, 2])], pooled, {}),
        "RELU6": ([x], x, {}),
        "RESHAPE": ([x, integers([1, x.size])], activation((1, x.size)), {}),
        "SHAPE": ([x], Tensor((4,), "int32", scale_count=0), {"outType": 2}),
        "SOFTMAX": ([x], probabilities, {"beta": 1.0}),
        "STRIDED_SLICE": ([x, *slices], activation((1, height - 1, width, channels)), {}),
        "TANH": ([x], activation(shape, 1 / 128, 0), {}),
    }.get(kind, ([x], rescaled, {}))
