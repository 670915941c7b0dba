"""Depth-first execution: which layers stream into the next, and where everything lies in the one buffer.

A chain is a run of layers of which only the last keeps its whole result. Asked for a row, a layer first asks
the one before for the rows that its window lacks, so each row is computed once.
"""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from tinypareto.constraints.c_runtime.layers import AVERAGES, Layer, layers_of
from tinypareto.constraints.planner import Buffer, align, greedy_offsets, height, offsets_below
from tinypareto.network.opgraph import OpGraph

WORD = 4  # windows slide a word at a time


class Window(NamedTuple):
    """The rows that a layer is reading. Neighbouring rows share the padding between them."""

    rows: int
    pitch: int  # bytes from a row to the next
    size: int
    folds: bool = False  # a global average holds one row, and after it a word for each channel's sum


class Step(NamedTuple):
    layer: Layer
    streamed: bool  # whether its first tensor comes from the step before, row by row
    window: Window | None  # None if it reads a whole tensor in place

    @property
    def folds(self) -> bool:
        return bool(self.window and self.window.folds)

    @property
    def pitch(self) -> int:
        return self.window.pitch if self.window else self.layer.source.row_bytes


class Schedule(NamedTuple):
    chains: list[list[Step]]
    tensor_offsets: dict[int, int]  # of the tensors that are kept whole
    window_offsets: dict[int, int]  # by the layer's position
    output: int  # the tensor
    arena_bytes: int


def schedule(graph: OpGraph) -> Schedule:
    layers, output = layers_of(graph)
    last_read = {tensor: index for index, layer in enumerate(layers) for tensor in layer.tensors}
    last_read[output] = len(layers)
    chains = _chains(graph, layers, last_read, output)

    spans, windows = {graph.inputs[0]: [0, 0]}, {}
    for time, chain in enumerate(chains):
        spans[chain[-1].layer.operator.output] = [time, time]
        for layer, streamed, window in chain:
            for tensor in layer.tensors[streamed:]:
                spans[tensor][1] = time
            if window:
                windows[layer.position] = Buffer(window.size, time, time)
    spans[output][1] = len(chains)
    buffers = [*(Buffer(_bytes(graph, tensor), *span) for tensor, span in spans.items()), *windows.values()]
    offsets = greedy_offsets(buffers)
    offsets = offsets_below(buffers, height(buffers, offsets)) or offsets
    return Schedule(
        chains,
        dict(zip(spans, offsets, strict=False)),
        dict(zip(windows, offsets[len(spans) :], strict=True)),
        output,
        height(buffers, offsets),
    )


def _chains(graph: OpGraph, layers: list[Layer], last_read: dict[int, int], output: int) -> list[list[Step]]:
    """The cuts that give the lowest peak. Chains stay short where they can, which is kinder to the cache."""
    readers = Counter([output, *(tensor for layer in layers for tensor in layer.tensors)])
    heads = [Step(layer, False, _window(layer) if layer.padded else None) for layer in layers]
    links = [
        None,
        *(_link(before, layer, readers) for before, layer in pairwise(layers)),
    ]
    results = [_bytes(graph, layer.operator.output) for layer in layers]
    held = [0] * (len(layers) + 1)  # the bytes of whole tensors, were there a cut before each layer
    for born, tensor in enumerate([graph.inputs[0], *(layer.operator.output for layer in layers)]):
        for index in range(born, last_read.get(tensor, -1) + 1):
            held[index] += _bytes(graph, tensor)

    peaks, starts = [0], [0]  # of the best cuts of the first so many layers: the peak, the last chain's start
    for end, streaming in enumerate(results):
        options = []
        for start in range(end, -1, -1):
            window, link = heads[start].window, links[start]
            options.append(
                (max(peaks[start], held[start] + streaming + (window.size if window else 0)), -start)
            )
            if not (link and link.window):
                break
            streaming += link.window.size
        peak, latest = min(options)
        peaks.append(peak)
        starts.append(-latest)
    chains, end = [], len(layers)
    while end:
        chains.append([heads[starts[end]], *filter(None, links[starts[end] + 1 : end])])
        end = starts[end]
    return chains[::-1]


def _link(before: Layer, layer: Layer, readers: Counter[int]) -> Step | None:
    """The layer as it streams from the one before, if it can."""
    made = before.operator.output
    if layer.operator.kind == "ADD" and layer.tensors[1] == made:
        swapped = replace(layer.operator, inputs=layer.operator.inputs[::-1])
        layer = layer._replace(operator=swapped, tensors=layer.tensors[::-1])
    if layer.tensors[0] == made and readers[made] == 1 and before.result.height == layer.source.height > 1:
        if layer.operator.kind in AVERAGES and layer.window == layer.source[:2] and not layer.padded:
            pitch = align(layer.source.row_bytes, WORD)
            return Step(layer, True, Window(1, pitch, pitch + WORD * layer.source.channels, folds=True))
        return Step(layer, True, _window(layer))
    return None


def _window(layer: Layer) -> Window:
    # Never fewer rows than the stride, since the layer before cannot skip any.
    rows = max((layer.window[0] - 1) * layer.dilation[0] + 1, layer.stride[0])
    left, right = (columns * layer.source.channels for columns in layer.padding[1])
    pitch = align(layer.source.row_bytes + right, WORD)
    return Window(rows, pitch, rows * pitch + align(left, WORD))


def _bytes(graph: OpGraph, tensor: int) -> int:
    return align(graph.tensors[tensor].size, WORD)
