"""Convolutions that pad both sides alike, which the ESP32-S3's kernels need.

SAME padding puts an odd row or column after the map. A row or column of zeros at the start of the kernel
moves the window's start by one, and so adds the missing one before it. No output changes.
"""

from dataclasses import replace

import numpy as np

from tinypareto.network.opgraph import OpGraph


def with_even_padding(graph: OpGraph) -> OpGraph:
    """For the search's own graphs, where no two layers share a kernel's tensor."""
    tensors = list(graph.tensors)
    for operator in graph.operators:
        if operator.kind != "CONV_2D" or operator.dilation != (1, 1):
            continue
        (top, bottom), (left, right) = graph.padding(operator)
        kernel = tensors[operator.inputs[1]]
        if (top or left) and kernel.data is not None:
            weights = np.frombuffer(kernel.data, np.int8).reshape(kernel.shape)
            weights = np.pad(weights, ((0, 0), (bottom - top, 0), (right - left, 0), (0, 0)))
            tensors[operator.inputs[1]] = replace(kernel, shape=weights.shape, data=weights.tobytes())
    return replace(graph, tensors=tuple(tensors))
