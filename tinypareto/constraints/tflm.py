"""What a graph costs in TFLite Micro on an ESP32."""

from tinypareto.constraints.arena import Arena
from tinypareto.constraints.builds import CHIP, HOST
from tinypareto.constraints.cost import Cost, LayerCost, Surroundings, rounded_ms
from tinypareto.constraints.flash import file_bytes
from tinypareto.constraints.latency import flops_ms, operator_ms
from tinypareto.constraints.target import Target
from tinypareto.network.lifetimes import live_bytes
from tinypareto.network.opgraph import OpGraph, without_batch


def price(graph: OpGraph, target: Target, around: Surroundings) -> Cost:
    """A graph from a file is priced as that file stands; any other, as `write_tflite` will write it."""
    device = target.chip
    arena = Arena(graph, device.kernels)
    plan = graph.file_plan if graph.file_bytes else arena.better_plan()
    arena_bytes = arena.total_bytes(plan, CHIP)
    network_ms = sum([operator_ms(graph, operator, device) for operator in graph.operators])
    return Cost(
        ram_bytes=arena_bytes + around.preprocess_bytes,
        arena_bytes=arena_bytes,
        host_arena_bytes=Arena(graph, "reference").total_bytes(plan, HOST),
        preprocess_bytes=around.preprocess_bytes,
        flash_bytes=graph.file_bytes or file_bytes(graph, planned=plan is not None),
        macs=sum([graph.macs(operator) for operator in graph.operators]),
        latency_ms=rounded_ms(network_ms + flops_ms(around.preprocess_flops, device)),
    )


def price_layers(graph: OpGraph, target: Target, sparsity: float) -> list[LayerCost]:
    scratch = Arena(graph, target.chip.kernels).scratch
    return [
        LayerCost(
            operator=operator.kind,
            shape=without_batch(graph.tensors[operator.output].shape),
            macs=graph.macs(operator),
            weight_bytes=sum(tensor.nbytes for tensor in graph.operands(operator) if tensor.constant),
            ram_bytes=live + sum(sizes),
            latency_ms=rounded_ms(operator_ms(graph, operator, target.chip)),
        )
        for operator, live, sizes in zip(graph.operators, live_bytes(graph), scratch, strict=True)
    ]
