"""Graphs to compile, beyond those of `random_networks`."""

from dataclasses import replace

import numpy as np

from tests.constraints.operator_samples import activation, integers, operator_sample
from tests.random_networks import random_architecture, random_trained
from tinypareto.constraints.c_runtime.layers import LOOKUPS
from tinypareto.deploy.quantize import quantize
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, AveragePool, Concat, Conv, Dense, DepthwiseConv, Flatten, Softmax
from tinypareto.network.opgraph import WEIGHTED, Operator, OpGraph
from tinypareto.search_spaces.tycnn import TyCnn

BASE = TyCnn(kernel=7, blocks=3, filters=12).body((53, 86, 1)).then(Dense(4)).then(Softmax())
DETECTOR = TyCnn(kernel=5, blocks=3, filters=18).body((149, 201, 1)).then(Dense(21))


def noise(graph, count):
    return np.random.default_rng(0).integers(-128, 128, (count, *graph.input_shape), np.int8)


def int8(architecture, sparsity=0, seed=0):
    trained = random_trained(architecture, seed, samples=2)
    for kernel in trained.kernels.values():
        smallest = np.argsort(np.abs(kernel), axis=None)
        kernel.flat[smallest[: min(round(sparsity * kernel.size), kernel.size - 1)]] = 0
    if isinstance(architecture.nodes[-1].layer, Concat):
        trained.ranges.update(dict.fromkeys(trained.ranges, (-4.0, 4.0)))  # what is joined must share a scale
    return quantize(trained)


def random_graph(seed):
    """A third are pruned. Half lack their dense layers, which would hide a value that is off by one."""
    architecture = random_architecture(seed)
    maps = sum(len(node.shape) == 3 for node in architecture.nodes)
    if seed % 2 and maps > 1:
        architecture = Architecture(architecture.nodes[:maps])
    return int8(architecture, (0.7, 0.9)[seed // 6 % 2] if seed % 3 == 1 else 0, seed)


def prefix(graph, length):
    """The first operators, with only their tensors."""
    operators = graph.operators[:length]
    kept = sorted({index for operator in operators for index in (*operator.inputs, operator.output)} - {-1})
    moved = {-1: -1} | {index: place for place, index in enumerate(kept)}
    operators = [
        replace(o, inputs=tuple(moved[i] for i in o.inputs), output=moved[o.output]) for o in operators
    ]
    tensors = tuple(graph.tensors[index] for index in kept)
    return OpGraph(tensors, tuple(operators), (moved[graph.inputs[0]],), (operators[-1].output,))


def rare_graphs():
    """By name: what other people's files hold, and the forms that random networks seldom take."""
    start = Architecture.start((13, 9, 4))
    wide = start.then(Conv(24, (3, 3)))
    heads = wide.then(Flatten()).then(Conv(5, (3, 3), (2, 2)), 1).then(Flatten()).then(Concat(), 2, 4)
    block = wide.then(DepthwiseConv((3, 3))).then(Conv(4, (1, 1), activation="none"))
    activations = int8(wide)
    for kind in LOOKUPS:
        sample = operator_sample(kind, wide.output_shape)
        result = activations.output if kind == "RELU6" else sample.output
        activations = _then(activations, kind, result, sample.operators[0].options)
    mean = (activation((1, 24), 1 / 200, -100), {}, integers([1, 2]))
    return {
        "heads": int8(heads),
        "channels joined": operator_sample("CONCATENATION"),
        "shortcut first": int8(block.then(Add("relu"), 0, 3)),
        "added to itself": operator_sample("ADD"),
        "reshape alone": operator_sample("RESHAPE"),
        "softmax of a map": operator_sample("SOFTMAX", (6, 8, 40)),
        "global pool": int8(wide.then(AveragePool((13, 9)))),
        "mean": operator_sample("MEAN"),
        "streamed mean": _then(int8(wide), "MEAN", *mean),
        "activations": activations,
        "padded maximum": _padded_pool(int8(wide), "MAX_POOL_2D"),
        "padded average": _padded_pool(int8(wide), "AVERAGE_POOL_2D"),
        "grouped": _regrouped(int8(Architecture.start((7, 9, 3)).then(Conv(8, (3, 3)))), 6),
        "depth multiplier": _regrouped(int8(Architecture.start((7, 9, 6)).then(DepthwiseConv((3, 3)))), 2),
        "multiplier above 1": _amplified(int8(Architecture.start((5, 9, 1)).then(Conv(6, (1, 1))))),
        "stride past the window": int8(wide.then(Conv(3, (2, 1), (3, 3)))),
        "sparse, with long rows": int8(wide.then(Conv(3, (3, 5), dilation=(2, 3))), 0.8),
    }


def _then(graph, kind, result, options, *constants):
    first = len(graph.tensors)
    last = first + len(constants)
    operator = Operator(kind, 1, (graph.outputs[0], *range(first, last)), last, options)
    return OpGraph((*graph.tensors, *constants, result), (*graph.operators, operator), graph.inputs, (last,))


def _padded_pool(graph, kind):
    options = {"strideH": 2, "strideW": 1, "filterHeight": 3, "filterWidth": 4, "fusedActivationFunction": 3}
    return _then(graph, kind, replace(graph.output, shape=(1, 7, 9, 24)), options)


def _regrouped(graph, channels):
    operator = graph.operators[0]
    if operator.kind == WEIGHTED[1]:
        multiplier = graph.output.shape[3] // channels
        operator = replace(operator, options={**operator.options, "depthMultiplier": multiplier})
    source = replace(graph.input, shape=(*graph.input.shape[:3], channels))
    return replace(graph, tensors=(source, *graph.tensors[1:]), operators=(operator,))


def _amplified(graph):
    source, kernel, bias, result = graph.tensors
    kernel, bias = replace(kernel, data=bytes([1, 255] * 3)), replace(bias, data=bytes(24))
    result = replace(result, scales=(source.scale * float(np.median(kernel.scales)),))
    return replace(graph, tensors=(source, kernel, bias, result))
