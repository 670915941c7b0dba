"""The smallest arena in which TFLite Micro loads a graph, by replaying its allocator.

Planned buffers grow from the arena's head and persistent data from its tail. While a model loads, the
head holds temporaries, which in a small model need more room than the activations.
"""

from collections.abc import Sequence

from tinypareto.constraints.builds import Build
from tinypareto.constraints.planner import Buffer, align, greedy_offsets, height, offsets_below
from tinypareto.constraints.scratch import Kernels, scratch_sizes
from tinypareto.network.lifetimes import lifetimes
from tinypareto.network.opgraph import WEIGHTED, Operator, OpGraph, Tensor

ALIGNMENT = 16
_SPARE_REQUESTS = 12  # the head keeps room for this many more scratch requests
_PLANNER_BYTES = 40  # a buffer
# How many tensors, counting from the output and then along the inputs, a kernel unpacks a second time.
_UNPACKED_TWICE = {
    "CONV_2D": 3,
    "DEPTHWISE_CONV_2D": 3,
    "CONCATENATION": 1,
    "MEAN": 3,
    "REDUCE_MAX": 3,
    "TANH": 1,
}


class Arena:
    """A graph's buffers with one set of kernels: its activations, then each operator's scratch."""

    def __init__(self, graph: OpGraph, kernels: Kernels) -> None:
        self._graph = graph
        spans = lifetimes(graph)
        self._activations = list(spans)
        self.scratch = [scratch_sizes(graph, operator, kernels) for operator in graph.operators]
        self.buffers = [Buffer(align(graph.tensors[i].nbytes, ALIGNMENT), *span) for i, span in spans.items()]
        for step, sizes in enumerate(self.scratch, 1):
            for size in sizes:
                self.buffers.append(Buffer(align(size, ALIGNMENT), step, step))

    def offsets(self, plan: Sequence[int] | None) -> list[int]:
        """Where the runtime puts each buffer. It fits scratch into the gaps that an offline plan leaves."""
        return greedy_offsets(self.buffers, [plan[index] for index in self._activations] if plan else ())

    def head_bytes(self, plan: Sequence[int] | None) -> int:
        return height(self.buffers, self.offsets(plan))

    def better_plan(self) -> tuple[int, ...] | None:
        """An offset or -1 for each tensor, if that takes less room than the runtime's own plan."""
        ceiling = self.head_bytes(None)
        if not (offsets := offsets_below(self.buffers, ceiling)):
            return None
        found = dict(zip(self._activations, offsets, strict=False))
        return tuple(found.get(index, -1) for index in range(len(self._graph.tensors)))

    def total_bytes(self, plan: Sequence[int] | None, build: Build) -> int:
        graph = self._graph
        sizes = [build.operators[operator.kind] for operator in graph.operators]
        tail = build.start + build.eval_tensor * len(graph.tensors) + build.node * len(graph.operators)
        for options, _, alignment in sizes:
            if options:
                tail = align(tail + options, alignment)
        for _, state, _ in sizes:
            if state:
                tail = align(tail + state, ALIGNMENT)
        peak = requests = 0
        for operator, scratch in zip(graph.operators, self.scratch, strict=True):
            if multipliers := _multiplier_bytes(graph, operator):
                tail = align(align(tail + multipliers, ALIGNMENT) + multipliers, ALIGNMENT)
            head = build.request * (requests + _SPARE_REQUESTS)
            peak = max(peak, head + _preparing_bytes(graph, operator, build) + tail)
            requests += len(scratch)
        tail = align(tail + build.pointer * requests, build.pointer)
        planning = build.request * (requests + _SPARE_REQUESTS) + build.pointer
        planning = align(planning + build.lifetime * (len(graph.tensors) + requests), ALIGNMENT)
        peak = max(peak, planning + _PLANNER_BYTES * len(self.buffers) + align(tail, ALIGNMENT))
        for ends in (graph.inputs, graph.outputs):
            tail = align(tail + build.pointer * len(ends), ALIGNMENT)
            for index in ends:
                tail = align(tail + _tensor_bytes(graph.tensors[index], build), build.pointer)
        return align(max(peak, self.head_bytes(plan) + tail), ALIGNMENT)


def _multiplier_bytes(graph: OpGraph, operator: Operator) -> int:
    """The size of each of two arrays: a multiplier and a shift for every output channel."""
    if operator.kind not in WEIGHTED:
        return 0
    if operator.kind == "FULLY_CONNECTED" and graph.tensors[operator.inputs[1]].scale_count == 1:
        return 0
    return 4 * graph.tensors[operator.output].shape[-1]


def _preparing_bytes(graph: OpGraph, operator: Operator, build: Build) -> int:
    """A kernel unpacks each of its tensors to prepare. None is freed before it is done."""
    tensors = [graph.tensors[operator.output], *graph.operands(operator)]
    tensors += tensors[: _UNPACKED_TWICE.get(operator.kind, 0)]
    return sum([_tensor_bytes(tensor, build) for tensor in tensors])


def _tensor_bytes(tensor: Tensor, build: Build) -> int:
    if not tensor.scale_count:
        return build.tensor
    return build.tensor + build.quantization + align(4 + 4 * tensor.scale_count, build.pointer)
