"""What a graph costs once it is compiled to C."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tinypareto.constraints.c_runtime.kernels import kernel_of, processor_of
from tinypareto.constraints.c_runtime.layers import LOOKUPS
from tinypareto.constraints.c_runtime.schedule import schedule
from tinypareto.constraints.c_runtime.work import Counts, executed, steps_as_run, written
from tinypareto.constraints.device import Device
from tinypareto.network.opgraph import WEIGHTED, OpGraph

# For each processor, each part's instructions and bytes of code. `benchmarks/c_runtime.py` writes it.
PRICES_FILE = Path(__file__).with_name("prices.json")

_CHANNEL_BYTES = 12  # a bias, a multiplier and a shift
_TABLE_BYTES = {"SOFTMAX": 1024} | dict.fromkeys(LOOKUPS, 256)
# Above what GCC 12 takes on either processor, with room for the ESP32's register windows.
_KERNEL_STACK_BYTES = 320
_STEP_STACK_BYTES = 48


@dataclass(frozen=True)
class CCost:
    arena_bytes: int  # exact, with the input and the output
    stack_bytes: int  # a bound
    weight_bytes: int  # exact, given the weights
    code_bytes: int  # an estimate, as the instructions are
    layer_instructions: tuple[int, ...]  # for each operator of the graph
    instructions: int

    @property
    def ram_bytes(self) -> int:
        return self.arena_bytes + self.stack_bytes

    @property
    def flash_bytes(self) -> int:
        return self.weight_bytes + self.code_bytes


def price_c(graph: OpGraph, device: Device, sparsity: float = 0) -> CCost:
    """`sparsity` is the share of each kernel that pruning will zero. A graph with weights ignores it."""
    processor, plan = processor_of(device), schedule(graph)
    instruction_prices, code_prices = (_prices()[processor.name][name] for name in ("instructions", "code"))
    layers, weight_bytes, code_bytes = [0] * len(graph.operators), 0, round(code_prices["model"])
    for step in steps_as_run(plan):
        layer = step.layer
        kernel = kernel_of(graph, step, processor, sparsity) if layer.operator.kind in WEIGHTED else None
        layers[layer.position] = _total(executed(step, kernel), instruction_prices)
        code_bytes += _total(written(step, kernel), code_prices)
        if kernel:
            weight_bytes += kernel.weight_bytes + _CHANNEL_BYTES * layer.result.channels
        weight_bytes += _TABLE_BYTES.get(layer.operator.kind, 0)
    return CCost(
        plan.arena_bytes,
        _KERNEL_STACK_BYTES + _STEP_STACK_BYTES * max(map(len, plan.chains), default=0),
        weight_bytes,
        code_bytes,
        tuple(layers),
        sum(layers) + _total(around_layers(graph), instruction_prices),
    )


def around_layers(graph: OpGraph) -> Counts:
    return {"model": 1, "flipped byte": graph.input.size + graph.output.size}


def _total(counts: Counts, prices: dict[str, float]) -> int:
    return round(sum(count * prices[part] for part, count in counts.items()))


@cache
def _prices() -> dict[str, dict[str, dict[str, float]]]:
    return json.loads(PRICES_FILE.read_text())
