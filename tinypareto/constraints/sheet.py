"""All the costs of one network, and whether it fits."""

from tinypareto.constraints.cost import Cost, LayerCost
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.paper import paper_costs
from tinypareto.constraints.pricing import fault_of, price, price_layers
from tinypareto.constraints.target import Target
from tinypareto.network.opgraph import OpGraph


class CostSheet(Cost):
    weights: int
    peak_activations: int
    paper_memory: int
    paper_ops: int
    device: str
    runtime: str
    limits: dict[str, float]
    broken: tuple[str, ...]
    fault: str | None  # why the device's kernels would give wrong outputs
    fits: bool
    peak_layer: int  # the index of the layer that needs most RAM
    layers: tuple[LayerCost, ...]


def cost_sheet(
    graph: OpGraph,
    target: Target,
    limits: Limits,
    preprocess_bytes: int = 0,
    preprocess_flops: int = 0,
    boxes: bool = False,
    sparsity: float = 0,
) -> CostSheet:
    cost = price(graph, target, preprocess_bytes, preprocess_flops, boxes, sparsity)
    paper = paper_costs(graph)
    layers, broken = price_layers(graph, target, sparsity), limits.broken(cost)
    return CostSheet(
        **dict(cost),
        weights=paper.weights,
        peak_activations=paper.peak_activations,
        paper_memory=paper.paper_memory,
        paper_ops=paper.paper_ops,
        device=target.device.name,
        runtime=target.runtime,
        limits=limits.bounds(),
        broken=tuple(broken),
        fault=(fault := fault_of(graph, target)),
        fits=not broken and not fault,
        peak_layer=max(range(len(layers)), key=lambda index: layers[index].ram_bytes),
        layers=tuple(layers),
    )
