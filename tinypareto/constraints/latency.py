"""An estimate of time: rv32 instructions for each operator, times a chip's cycles for each instruction."""

import json
from functools import cache
from operator import mul
from pathlib import Path

from tinypareto.constraints.device import Chip
from tinypareto.constraints.loops import loops
from tinypareto.constraints.scratch import s3_convolution_path
from tinypareto.network.opgraph import POOLS, Operator, OpGraph

# For each kernel, the instructions of one turn of each loop. `benchmarks/pricing_fit.py` writes it.
INSTRUCTIONS_FILE = Path(__file__).with_name("instructions.json")

# Instructions of the portable kernel for each cycle of the S3's, on the shapes that Espressif has timed.
S3_SPEEDUPS = {
    "esp_nn_pointwise": 6.3,
    "esp_nn_conv_2d": 2.8,
    "esp_nn_depthwise_conv_2d": 2.8,
    "esp_nn_max_pool_2d": 11.4,
    "esp_nn_average_pool_2d": 3.1,
    "esp_nn_add": 2.2,
    "esp_nn_mul": 1.9,
}
# Assumed: with an input zero point, which the timed case lacks, the kernel first sums its weights in plain C.
_S3_DENSE_SPEEDUP = 2.0


def instructions(graph: OpGraph, operator: Operator, esp_nn: bool = True) -> float:
    return _instructions(*loops(graph, operator, esp_nn))


def operator_ms(graph: OpGraph, operator: Operator, device: Chip) -> float:
    kernel, counts = loops(graph, operator)
    if not kernel.startswith("esp_nn_"):
        cycles = device.reference_cycles_per_instruction
    elif device.kernels == "esp32s3":
        cycles = device.cycles_per_instruction / _s3_speedup(graph, operator, kernel)
    else:
        cycles = device.cycles_per_instruction
    return _instructions(kernel, counts) * cycles / device.mhz / 1000


def instructions_ms(count: float, device: Chip) -> float:
    return count * device.cycles_per_instruction / device.mhz / 1000


def flops_ms(flops: float, device: Chip) -> float:
    return flops * device.cycles_per_flop / device.mhz / 1000


def _s3_speedup(graph: OpGraph, operator: Operator, kernel: str) -> float:
    if operator.kind == "FULLY_CONNECTED":
        return _S3_DENSE_SPEEDUP
    channels = graph.tensors[operator.output].shape[-1:]
    if (operator.kind == "DEPTHWISE_CONV_2D" and channels[0] < 4) or (
        operator.kind in POOLS and channels[0] % 4
    ):
        return 1.0  # the portable kernel runs it
    if operator.kind == "CONV_2D":
        # One path in assembly and one partly in C were timed. Each of the other two is taken for its like.
        path = s3_convolution_path(graph, operator)
        whole_vectors = graph.tensors[operator.inputs[0]].shape[3] % 8 == 0
        assembly = path == "general" or (path == "pointwise" and whole_vectors)
        kernel = "esp_nn_pointwise" if assembly else "esp_nn_conv_2d"
    return S3_SPEEDUPS.get(kernel, 1.0)


def _instructions(kernel: str, counts: tuple[int, ...]) -> float:
    return sum(map(mul, _fitted()[kernel], counts))


@cache
def _fitted() -> dict[str, list[float]]:
    return json.loads(INSTRUCTIONS_FILE.read_text())
