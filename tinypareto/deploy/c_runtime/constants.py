"""The numbers that the generated kernels read. Activations are unsigned there: the stored value plus 128."""

from dataclasses import replace
from math import exp, frexp, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.constraints.c_runtime.kernels import SPAN, Kernel
from tinypareto.constraints.c_runtime.layers import Layer
from tinypareto.deploy.integer_kernels import channel_multipliers, constant_values, output_limits
from tinypareto.deploy.interpreter import run_int8
from tinypareto.deploy.tflite_writer import pack
from tinypareto.errors import UserError
from tinypareto.network.opgraph import OpGraph

UNSIGNED = 128
_ADD_SHIFT = 20  # the bits of fraction that the terms of a sum are given
_EXPONENT_BITS = 26  # of fraction, in the argument of a softmax's exponential


def weighted_constants(graph: OpGraph, layer: Layer, kernel: Kernel) -> dict[str, NDArray[Any]]:
    source, weights, *biases = graph.operands(layer.operator)
    stored, filters = constant_values(weights), layer.result.channels
    if layer.operator.kind == "DEPTHWISE_CONV_2D":
        stored = np.moveaxis(stored, 3, 0)
    rows = stored.reshape(filters, -1).astype(np.int64)
    bias = constant_values(biases[0]).ravel().astype(np.int64) if biases else np.zeros(filters, np.int64)
    # Padding holds the zero point, so its share of every sum is the same, and goes into the bias.
    bias -= (source.zero_point + UNSIGNED) * rows.sum(axis=1)
    extremes = bias + 255 * np.stack([rows.clip(max=0).sum(axis=1), rows.clip(min=0).sum(axis=1)])
    if np.abs(extremes).max() >= 2**31:
        raise UserError(
            f"The sums of layer {layer.position + 1} ({layer.operator.kind}) can overflow 32 bits. "
            "Quantize it again, with a smaller bias or fewer inputs."
        )
    multipliers = channel_multipliers(layer.operator, source, weights, graph.tensors[layer.operator.output])
    channels = np.column_stack([bias, [fixed_point(multiplier) for multiplier in multipliers]])
    if kernel.nonzeros is None:
        packed = rows.reshape(-1, kernel.block.filters, rows.shape[1]).transpose(0, 2, 1).astype(np.int8)
    else:
        packed = _lists(rows.reshape(filters * layer.window[0], layer.window[1], -1), layer, kernel)
    return {"weights": packed.ravel(), "channels": channels.astype(np.int32).ravel()}


def _lists(rows: NDArray[np.int64], layer: Layer, kernel: Kernel) -> NDArray[np.int8]:
    """For each span of each row of each filter: a count, then an offset and a value for each weight."""
    _, columns, depth = rows.shape
    offsets = np.arange(columns)[:, None] * layer.dilation[1] * layer.source.channels + np.arange(depth)
    spread = np.zeros((len(rows), kernel.loops[-1].turns * SPAN), np.int8)
    spread[:, offsets] = rows
    spans = spread.reshape(-1, SPAN)
    counts, (span, offset) = np.count_nonzero(spans, axis=1), np.nonzero(spans)
    pairs = np.column_stack([offset, spans[span, offset]]).ravel()
    return np.insert(pairs, 2 * (np.cumsum(counts) - counts), counts).astype(np.int8)


def output_range(graph: OpGraph, layer: Layer) -> dict[str, int]:
    result = graph.tensors[layer.operator.output]
    low, high = output_limits(layer.operator, result)
    return {"zero": result.zero_point + UNSIGNED, "low": low + UNSIGNED, "high": high + UNSIGNED}


def add_constants(graph: OpGraph, layer: Layer) -> dict[str, Any]:
    terms, result = graph.operands(layer.operator), graph.tensors[layer.operator.output]
    common = 2 * max(term.scale for term in terms)
    return {
        "terms": [(term.zero_point + UNSIGNED, *fixed_point(term.scale / common)) for term in terms],
        "unit": 2**_ADD_SHIFT,
        "total": fixed_point(common / (2**_ADD_SHIFT * result.scale)),
    }


def mean_constants(graph: OpGraph, layer: Layer) -> dict[str, Any]:
    """TFLite Micro divides the multiplier by the count, in integers."""
    source, count = graph.tensors[layer.operator.inputs[0]], prod(layer.window)
    doubled, shift = fixed_point(source.scale / graph.tensors[layer.operator.output].scale)
    extra = min(count.bit_length() - 1, 31 - shift)
    return {
        "fill": source.zero_point + UNSIGNED,
        "total": ((doubled // 2 << extra) // count * 2, shift + extra),
    }


def lookup_table(graph: OpGraph, layer: Layer) -> NDArray[np.uint8]:
    """What the real runtime makes of each value."""
    ends = (layer.operator.inputs[0], layer.operator.output)
    tensors = tuple(replace(graph.tensors[index], shape=(1, 256)) for index in ends)
    alone = OpGraph(tensors, (replace(layer.operator, inputs=(0,), output=1),), (0,), (1,))
    return run_int8(pack(alone, None), np.arange(-128, 128, dtype=np.int8)[None])[0].view(np.uint8) ^ UNSIGNED


def exponentials(graph: OpGraph, layer: Layer) -> NDArray[np.int32]:
    """A softmax's term, in 31 bits of fraction, for each distance below the largest input."""
    scale = layer.operator.options.get("beta", 0.0) * graph.tensors[layer.operator.inputs[0]].scale
    if not scale * 2**_EXPONENT_BITS > 1:
        raise UserError(
            f"The beta of layer {layer.position + 1} (SOFTMAX) is too small. Convert it with beta 1."
        )
    doubled, shift = fixed_point(min(scale * 2**_EXPONENT_BITS, 2**31 - 1))
    reach = 31 << _EXPONENT_BITS >> -shift
    terms = [_exp(_times(-step << -shift, doubled // 2)) if step <= reach else 0 for step in range(256)]
    return np.array(terms, np.int32)


def fixed_point(multiplier: float) -> tuple[int, int]:
    """TFLite Micro's 31-bit fraction, doubled to make a product's high word the result, and a shift right."""
    fraction, exponent = frexp(multiplier)
    fixed = int(fraction * 2**31 + 0.5)
    if fixed == 2**31:
        fixed, exponent = fixed // 2, exponent + 1
    return (2 * fixed, -min(exponent, 31)) if exponent >= -31 else (0, 0)


def _times(a: int, b: int) -> int:
    return (a * b + 2**30) >> 31


def _exp(x: int) -> int:
    """As TFLite Micro rounds it: a quartic around -1/8 for the last quarter, and a factor a bit above."""
    if x == 0:
        return 2**31 - 1
    quarter = 2 ** (_EXPONENT_BITS - 2)
    last = x % quarter - quarter
    t = (last << 31 - _EXPONENT_BITS) + 2**28
    square = _times(t, t)
    cubic = _times((_times(square, square) + 2 >> 2) + _times(square, t), round(2**31 / 3))
    centre = round(2**31 * exp(-1 / 8))
    result = centre + _times(centre, t + (cubic + square + 1 >> 1))
    for bit in range(7):
        if (last - x) & (quarter << bit):
            result = _times(result, round(2**31 * exp(-(2**bit) / 4)))
    return result
