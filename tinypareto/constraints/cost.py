"""What a network costs on a target."""

from typing import NamedTuple

from tinypareto.settings.base import Settings
from tinypareto.settings.units import show_bytes, show_count, show_seconds

# The names that limits and objectives use, with their fields in `Cost`.
COSTS = {"ram": "ram_bytes", "flash": "flash_bytes", "macs": "macs", "latency": "latency_ms"}


class Cost(Settings):
    ram_bytes: int  # the arena and preprocessing together; on the NCS2, the arena and the weights
    arena_bytes: int  # on the chip, the input included
    host_arena_bytes: int  # the same file in the 64-bit tflite-micro wheel; 0 on the NCS2
    preprocess_bytes: int
    flash_bytes: int  # the .tflite file, or model.bin
    macs: int
    latency_ms: float  # an estimate


class LayerCost(Settings):
    operator: str
    shape: tuple[int, ...]  # of the output
    macs: int
    weight_bytes: int
    ram_bytes: int  # the activations and scratch in use while it runs
    latency_ms: float


class Surroundings(NamedTuple):
    """The work around a network."""

    preprocess_bytes: int
    preprocess_flops: float
    boxes: bool  # its outputs are decoded to boxes on an image


def rounded_ms(milliseconds: float) -> float:
    return float(f"{milliseconds:.4g}")


def cost_of(cost: Cost, name: str) -> float:
    return getattr(cost, COSTS[name])


def show_cost(name: str, value: float) -> str:
    """`name` is a key of `COSTS`, and `value` is in the unit of its field."""
    if name == "latency":
        return show_seconds(value / 1000)
    return show_count(value) if name == "macs" else show_bytes(value)
