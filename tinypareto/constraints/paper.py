"""The costs as the TyCNN thesis (González Navarro, 2022) counts them, for comparison with its tables."""

from dataclasses import dataclass

from tinypareto.network.lifetimes import live_bytes
from tinypareto.network.opgraph import WEIGHTED, Operator, OpGraph

_OPS_A_PIXEL = {"MAX_POOL_2D": 4, "AVERAGE_POOL_2D": 1, "MEAN": 1}


@dataclass(frozen=True)
class PaperCosts:
    weights: int  # biases included
    peak_activations: int
    paper_memory: int  # both, at a byte each
    paper_ops: int


def paper_costs(graph: OpGraph) -> PaperCosts:
    weights = sum(_weights(graph, operator) for operator in graph.operators if operator.kind in WEIGHTED)
    peak = max(live_bytes(graph), default=graph.input.nbytes)
    operations = sum(graph.macs(operator) + _pool_operations(graph, operator) for operator in graph.operators)
    return PaperCosts(weights, peak, weights + peak, operations)


def _weights(graph: OpGraph, operator: Operator) -> int:
    _, kernel, *biases = graph.operands(operator)
    if operator.kind == "DEPTHWISE_CONV_2D":
        # In a separable layer this bias is a row of zeros that only the runtime wants.
        biases = [bias for bias in biases if bias.data is None or any(bias.data)]
    return kernel.size + sum(bias.size for bias in biases)


def _pool_operations(graph: OpGraph, operator: Operator) -> int:
    source = graph.tensors[operator.inputs[0]]
    if operator.kind not in _OPS_A_PIXEL or not source.shape:
        return 0
    return _OPS_A_PIXEL[operator.kind] * source.size // source.shape[-1]
