"""What a graph costs on a target, from its shapes alone."""

from collections.abc import Callable
from typing import NamedTuple

from tinypareto.constraints import compiled, ncs2, tflm
from tinypareto.constraints.cost import Cost, LayerCost, Surroundings
from tinypareto.constraints.faults import known_fault
from tinypareto.constraints.target import Runtime, Target
from tinypareto.network.opgraph import OpGraph


class _Pricer(NamedTuple):
    total: Callable[[OpGraph, Target, Surroundings], Cost]
    layers: Callable[[OpGraph, Target, float], list[LayerCost]]
    fault: Callable[[OpGraph, Target], str | None] | None = None


_PRICERS: dict[Runtime, _Pricer] = {
    "tflm": _Pricer(tflm.price, tflm.price_layers, known_fault),
    "c": _Pricer(compiled.price, compiled.price_layers),
    "openvino": _Pricer(ncs2.price, ncs2.price_layers),  # the Myriad compiler takes every layer
}


def price(
    graph: OpGraph,
    target: Target,
    preprocess_bytes: int = 0,
    preprocess_flops: float = 0,
    boxes: bool = False,
    sparsity: float = 0,
) -> Cost:
    """`boxes` says that the network is a detector. `sparsity` stands in for weights that the graph lacks."""
    around = Surroundings(preprocess_bytes, preprocess_flops, boxes, sparsity)
    return _PRICERS[target.runtime].total(graph, target, around)


def price_layers(graph: OpGraph, target: Target, sparsity: float = 0) -> list[LayerCost]:
    return _PRICERS[target.runtime].layers(graph, target, sparsity)


def fault_of(graph: OpGraph, target: Target) -> str | None:
    """Why the device would refuse the graph or give wrong outputs, and what to change."""
    fault = _PRICERS[target.runtime].fault
    return fault(graph, target) if fault else None
