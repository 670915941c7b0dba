"""What a graph costs on the Neural Compute Stick 2, in FP16. Its host preprocesses and decodes."""

from tinypareto.constraints.cost import Cost, LayerCost, Surroundings, rounded_ms
from tinypareto.constraints.ncs2_latency import call_ms, operator_ms
from tinypareto.constraints.target import Target
from tinypareto.network.lifetimes import live_bytes
from tinypareto.network.opgraph import Operator, OpGraph, without_batch

VALUE_BYTES = 2
SHAPE_BYTES = 48  # of model.bin, for the constants that transposes and reshapes take


def price(graph: OpGraph, target: Target, around: Surroundings) -> Cost:
    """The stick has no flash for a model: the weights lie in its RAM, beside the activations."""
    weights = SHAPE_BYTES + sum(_weight_bytes(graph, operator) for operator in graph.operators)
    activations = VALUE_BYTES * max(live_bytes(graph))
    on_stick = sum(operator_ms(*work_of(graph, operator)) for operator in graph.operators)
    return Cost(
        ram_bytes=weights + activations,
        arena_bytes=activations,
        host_arena_bytes=0,
        preprocess_bytes=0,
        flash_bytes=weights,
        macs=sum(map(graph.macs, graph.operators)),
        latency_ms=rounded_ms(on_stick + call_ms(graph.input.size, around.boxes, target.stick.host_mhz)),
    )


def price_layers(graph: OpGraph, target: Target, sparsity: float) -> list[LayerCost]:
    return [
        LayerCost(
            operator=operator.kind,
            shape=without_batch(graph.tensors[operator.output].shape),
            macs=graph.macs(operator),
            weight_bytes=_weight_bytes(graph, operator),
            ram_bytes=VALUE_BYTES * live,
            latency_ms=rounded_ms(operator_ms(*work_of(graph, operator))),
        )
        for operator, live in zip(graph.operators, live_bytes(graph), strict=True)
    ]


def work_of(graph: OpGraph, operator: Operator) -> tuple[int, int, int]:
    """Its MACs, the values that it gives, and its weights."""
    weights = _weight_bytes(graph, operator) // VALUE_BYTES
    return graph.macs(operator), graph.tensors[operator.output].size, weights


def _weight_bytes(graph: OpGraph, operator: Operator) -> int:
    """A constant that has data before training is a bias of zeros, which the IR leaves out."""
    return VALUE_BYTES * sum(t.size for t in graph.operands(operator) if t.constant and t.data is None)
