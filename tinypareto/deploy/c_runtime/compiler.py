"""An int8 graph as C99 with one static buffer, whose outputs are TFLite Micro's bit for bit."""

from functools import cache
from itertools import product
from typing import Any

from jinja2 import Environment
from numpy.typing import NDArray

from tinypareto.constraints.c_runtime.kernels import Kernel, Processor, kernel_of, processor_of
from tinypareto.constraints.c_runtime.layers import AVERAGES, LOOKUPS
from tinypareto.constraints.c_runtime.schedule import Step, schedule
from tinypareto.constraints.c_runtime.work import UNROLLED_POOL
from tinypareto.constraints.device import Device
from tinypareto.deploy.c_runtime.constants import (
    UNSIGNED,
    add_constants,
    exponentials,
    lookup_table,
    mean_constants,
    output_range,
    weighted_constants,
)
from tinypareto.deploy.literals import c_templates
from tinypareto.network.opgraph import POOLS, WEIGHTED, OpGraph


def compile_c(graph: OpGraph, device: Device) -> dict[str, str]:
    """`model.h`, `model.c` and `model_weights.c`. The C is portable; the device only sets the blocking."""
    processor, plan = processor_of(device), schedule(graph)
    steps = [_context(graph, step, processor) for chain in plan.chains for step in chain]
    context = {"graph": graph, "plan": plan, "steps": steps, "processor": processor}
    return {
        name: _templates().get_template(f"{name}.j2").render(context)
        for name in ("model.h", "model.c", "model_weights.c")
    }


def _context(graph: OpGraph, step: Step, processor: Processor) -> dict[str, Any]:
    layer, kind = step.layer, step.layer.operator.kind
    context = step._asdict() | output_range(graph, layer)
    context |= {
        "name": f"layer{layer.position + 1}",
        "pitch": step.pitch,
        "template": kind.lower(),
        "tables": {},
    }
    if kind in WEIGHTED:
        kernel = kernel_of(graph, step, processor)
        tables = weighted_constants(graph, layer, kernel)
        return context | {
            "template": "weighted",
            "kernel": kernel,
            "products": _products(kernel),
            "tables": tables,
            "amplifies": tables["channels"][2::3].min() < 0,
            "fill": graph.tensors[layer.operator.inputs[0]].zero_point + UNSIGNED,
        }
    if kind in (*POOLS, "MEAN"):
        context |= {"template": "pool", "fill": UNSIGNED * (kind in AVERAGES), "most_unrolled": UNROLLED_POOL}
        return context | mean_constants(graph, layer) if kind == "MEAN" else context
    if kind in LOOKUPS:
        return context | {"template": "lookup", "tables": {"results": lookup_table(graph, layer)}}
    if kind == "SOFTMAX":
        return context | {"tables": {"exponentials": exponentials(graph, layer)}}
    return context | add_constants(graph, layer) if kind == "ADD" else context


def _products(kernel: Kernel) -> list[list[tuple[int, int, int, int]]]:
    """Lines of (pixel, filter, source offset, weight offset), in the order that needs fewest registers."""
    block, step = kernel.block, kernel.loops[-1].step
    pixels, filters = range(block.pixels), range(block.filters)
    if block.overlapping or block.pixels <= block.filters:
        lines = [[(p, f, t) for p in pixels] for t, f in product(range(block.taps), filters)]
    else:
        lines = [[(p, f, t) for f in filters] for t, p in product(range(block.taps), pixels)]
    return [
        [(p, f, p * kernel.pixel_step + t * step, t * block.filters + f) for p, f, t in line]
        for line in lines
    ]


def _c_integers(table: NDArray[Any]) -> str:
    words, a_line = [str(value) for value in table.tolist()], 24 if table.itemsize == 1 else 6
    return "\n".join(f"    {','.join(words[at : at + a_line])}," for at in range(0, len(words), a_line))


@cache
def _templates() -> Environment:
    environment = c_templates("c_runtime")
    environment.filters.update(c_integers=_c_integers)
    return environment
