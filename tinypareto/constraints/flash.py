"""The size of the .tflite file that will be written for a graph, before it has weights."""

from tinypareto.constraints.planner import align
from tinypareto.network.opgraph import OpGraph


def file_bytes(graph: OpGraph, planned: bool) -> int:
    size = 400 + 100 * len(graph.operators) + planned * (100 + 4 * len(graph.tensors))
    for tensor in graph.tensors:
        size += 100 + 8 * tensor.scale_count + tensor.constant * tensor.nbytes
    return align(size, 16)
