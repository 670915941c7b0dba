"""What a graph costs in runtime c on an ESP32."""

from collections.abc import Iterator

from tinypareto.constraints.c_runtime.kernels import kernel_of, processor_of
from tinypareto.constraints.c_runtime.pricing import price_c
from tinypareto.constraints.c_runtime.schedule import Schedule, Step, schedule
from tinypareto.constraints.cost import Cost, LayerCost, Surroundings, rounded_ms
from tinypareto.constraints.latency import flops_ms, instructions_ms
from tinypareto.constraints.target import Target
from tinypareto.network.opgraph import WEIGHTED, OpGraph, without_batch


def price(graph: OpGraph, target: Target, around: Surroundings) -> Cost:
    device = target.chip
    network = price_c(graph, device, around.sparsity)
    network_ms = instructions_ms(network.instructions, device)
    return Cost(
        ram_bytes=network.ram_bytes + around.preprocess_bytes,
        arena_bytes=network.arena_bytes,
        host_arena_bytes=0,
        preprocess_bytes=around.preprocess_bytes,
        flash_bytes=network.flash_bytes,
        macs=sum([graph.macs(operator) for operator in graph.operators]),
        latency_ms=rounded_ms(network_ms + flops_ms(around.preprocess_flops, device)),
    )


def price_layers(graph: OpGraph, target: Target, sparsity: float) -> list[LayerCost]:
    """The layers of a chain run together, so they have one RAM. A reshape has none: it is no step."""
    ram, stored = [0] * len(graph.operators), [0] * len(graph.operators)
    for step, held in _held_bytes(graph, schedule(graph)):
        layer = step.layer
        ram[layer.position] = held
        if layer.operator.kind in WEIGHTED:
            kernel = kernel_of(graph, step, processor_of(target.device), sparsity)
            biases = graph.operands(layer.operator)[2:]
            stored[layer.position] = kernel.weight_bytes + sum(bias.nbytes for bias in biases)
    counts = price_c(graph, target.device, sparsity).layer_instructions
    return [
        LayerCost(
            operator=operator.kind,
            shape=without_batch(graph.tensors[operator.output].shape),
            macs=graph.macs(operator),
            weight_bytes=weights,
            ram_bytes=held,
            latency_ms=rounded_ms(instructions_ms(count, target.chip)),
        )
        for operator, weights, held, count in zip(graph.operators, stored, ram, counts, strict=True)
    ]


def _held_bytes(graph: OpGraph, plan: Schedule) -> Iterator[tuple[Step, int]]:
    """Each step, with its chain's windows and the whole tensors that are in use meanwhile."""
    whole = {graph.inputs[0]}
    for time, chain in enumerate(plan.chains):
        whole &= {tensor for later in plan.chains[time:] for step in later for tensor in step.layer.tensors}
        whole.add(chain[-1].layer.operator.output)
        windows = sum(step.window.size for step in chain if step.window)
        yield from ((step, windows + sum(graph.tensors[tensor].size for tensor in whole)) for step in chain)
