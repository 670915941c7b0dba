"""The loops of a convolution or a dense layer, blocked to fit a processor's registers."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from tinypareto.constraints.c_runtime.schedule import Step
from tinypareto.constraints.device import Chip, Device
from tinypareto.errors import UserError
from tinypareto.network.opgraph import OpGraph

SPAN = 255  # the source bytes that one list of sparse weights covers, so that counts and offsets take a byte
_SPARSE_BELOW = 0.8  # of the dense bytes. About there, skipping zeros also starts to save instructions
_MOST_PRODUCTS = 56  # in one turn of an inner loop, which bounds the code
_MOST_SIDE = 12
_OUTPUT_INSTRUCTIONS = 18


class Processor(NamedTuple):
    name: str
    registers: int  # left for sums and operands, after pointers, counters and one product
    load_reach: int  # the bytes that a load can add to its pointer
    weight_load: int  # instructions: Xtensa has no load of a signed byte


RV32 = Processor("rv32", 22, 2048, 1)
XTENSA = Processor("xtensa", 11, 256, 2)


class Loop(NamedTuple):
    turns: int
    step: int  # source bytes


class Block(NamedTuple):
    """One turn of the inner loop multiplies `taps` weights of `filters` filters with `pixels` pixels."""

    pixels: int
    filters: int
    taps: int
    loads: int  # from the source
    far_loads: int  # those that need a pointer of their own
    overlapping: bool  # whether a value loaded for one tap serves another


class Kernel(NamedTuple):
    groups: int  # the channels of a depthwise layer, and 1 for a plain one
    pixel_step: int  # source bytes
    loops: tuple[Loop, ...]  # over a filter's weights, outermost first; if sparse, over its lists
    block: Block
    nonzeros: int | None  # None if all the weights are stored
    weight_bytes: int


def processor_of(device: Device) -> Processor:
    if not isinstance(device, Chip):
        raise UserError(f"Runtime c is for the ESP32 family, not for {device.name}. Leave the runtime unset.")
    return XTENSA if device.idf_target in ("esp32", "esp32s2", "esp32s3") else RV32


def kernel_of(graph: OpGraph, step: Step, processor: Processor, sparsity: float = 0) -> Kernel:
    """`sparsity` stands in for weights that the graph lacks."""
    layer = step.layer
    weights = graph.tensors[layer.operator.inputs[1]]
    size, channels, (_, width, filters) = weights.size, layer.source.channels, layer.result
    depth = size // (filters * prod(layer.window))
    groups, pixel_step = channels // depth, layer.stride[1] * channels
    rows = Loop(layer.window[0], layer.dilation[0] * step.pitch)
    columns = Loop(layer.window[1], layer.dilation[1] * channels)

    nonzeros = size - (weights.data.count(0) if weights.data else min(round(sparsity * size), size - 1))
    spans = Loop(-(-((columns.turns - 1) * columns.step + depth) // SPAN), SPAN)
    sparse_bytes = 2 * nonzeros + filters * rows.turns * spans.turns
    if sparse_bytes < _SPARSE_BELOW * size:
        block = _block(processor, width, 1, pixel_step, Loop(1, 1), nonzeros // filters + 1)
        return Kernel(groups, pixel_step, (rows, spans), block, nonzeros, sparse_bytes)
    loops = _merged(rows, columns, Loop(depth, 1))
    block = _block(processor, width, filters // groups, pixel_step, loops[-1], size // filters)
    return Kernel(groups, pixel_step, loops, block, None, size)


def _merged(*loops: Loop) -> tuple[Loop, ...]:
    merged: list[Loop] = []
    for loop in loops:
        if merged and merged[-1].step == loop.turns * loop.step and loop.turns > 1:
            merged[-1] = Loop(merged[-1].turns * loop.turns, loop.step)
        elif loop.turns > 1:
            merged.append(loop)
    return tuple(merged) or (Loop(1, 1),)


@lru_cache(maxsize=2**14)
def _block(processor: Processor, width: int, filters: int, pixel_step: int, inner: Loop, taps: int) -> Block:
    """The block with the fewest instructions. Where pixels do not divide a row, its last block overlaps."""
    options = []
    for p in range(1, min(width, _MOST_SIDE) + 1):
        for t in _divisors(inner.turns):
            offsets = {pixel * pixel_step + tap * inner.step for pixel in range(p) for tap in range(t)}
            far = len({offset // processor.load_reach for offset in offsets}) - 1
            overlapping = len(offsets) < p * t
            for f in _divisors(filters):
                operands = (p if overlapping else min(p, f)) + 1
                if p * f + operands > processor.registers or p * f * t > _MOST_PRODUCTS:
                    break
                turn = 2 * p * f * t + len(offsets) + far + f * t * processor.weight_load + 3
                whole = turn * taps / t + _OUTPUT_INSTRUCTIONS * (p * f + f + 1)
                options.append((-(-width // p) * whole / f, Block(p, f, t, len(offsets), far, overlapping)))
    return min(options)[1]


@lru_cache(maxsize=2**10)
def _divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, _MOST_SIDE + 1) if number % divisor == 0]
