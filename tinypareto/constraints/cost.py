"""What a network costs on a target."""

from typing import NamedTuple

from tinypareto.settings.base import Settings
from tinypareto.settings.units import show_bytes, show_count, show_seconds

# The names that limits and objectives use, with their fields in `Cost`.
COSTS = {"ram": "ram_bytes", "flash": "flash_bytes", "macs": "macs", "latency": "latency_ms"}


class Cost(Settings):
    ram_bytes: int  # the arena, preprocessing and runtime c's stack; on the NCS2, the arena and the weights
    arena_bytes: int  # on the chip, the input included
    host_arena_bytes: int  # the same file in the 64-bit tflite-micro wheel; 0 in other runtimes
    preprocess_bytes: int
    flash_bytes: int  # the .tflite file, the compiled weights and code, or model.bin
    macs: int
    latency_ms: float  # an estimate

    @property
    def stack_bytes(self) -> int:
        """On a chip. Only runtime c counts its stack."""
        return self.ram_bytes - self.arena_bytes - self.preprocess_bytes


class LayerCost(Settings):
    operator: str
    shape: tuple[int, ...]  # of the output
    macs: int
    weight_bytes: int
    ram_bytes: int  # the activations and scratch in use while it runs
    latency_ms: float


class Surroundings(NamedTuple):
    """What a graph does not say of its network."""

    preprocess_bytes: int
    preprocess_flops: float
    boxes: bool  # its outputs are decoded to boxes on an image
    sparsity: float = 0  # the share of each kernel that pruning will zero, where the graph has no weights


def rounded_ms(milliseconds: float) -> float:
    return float(f"{milliseconds:.4g}")


def cost_of(cost: Cost, name: str) -> float:
    return getattr(cost, COSTS[name])


def show_cost(name: str, value: float) -> str:
    """`name` is a key of `COSTS`, and `value` is in the unit of its field."""
    if name == "latency":
        return show_seconds(value / 1000)
    return show_count(value) if name == "macs" else show_bytes(value)
