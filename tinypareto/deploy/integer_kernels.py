"""TFLite Micro's int8 arithmetic on whole batches in NumPy: the same bits, several times sooner.

Sums of products are taken in floating point, where integers are exact and BLAS does the work.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinypareto.deploy.runtimes import Int8, Runner
from tinypareto.network.opgraph import ACTIVATIONS, POOLS, Operator, OpGraph, Tensor

_FLOAT32_INTEGERS = 2**24
_CHUNK_VALUES = 2**17  # samples are taken a few at a time, so that temporaries stay in the cache


def integer_kernel(graph: OpGraph, operator: Operator) -> Runner | None:
    """A kernel for the operators that take the time, in their common forms. None for any other."""
    source, *constants = graph.operands(operator)
    result = graph.tensors[operator.output]
    if source.constant or source.shape[:1] != (1,) or result.shape[:1] != (1,):
        return None
    if operator.activation not in ACTIVATIONS.values() or not all(tensor.constant for tensor in constants):
        return None
    if operator.kind in POOLS:
        return _pool(graph, operator) if graph.padding(operator) == ((0, 0), (0, 0)) else None
    if operator.kind == "FULLY_CONNECTED" or (
        operator.kind in ("CONV_2D", "DEPTHWISE_CONV_2D") and constants[0].shape[3] == source.shape[3]
    ):
        return None if any(constants[0].zero_points) else _weighted(graph, operator)
    return None


def _weighted(graph: OpGraph, operator: Operator) -> Runner:
    source, kernel, *biases = graph.operands(operator)
    result = graph.tensors[operator.output]
    stored = constant_values(kernel).astype(np.int32)
    rows = np.moveaxis(stored, 3 if operator.kind == "DEPTHWISE_CONV_2D" else 0, 0).reshape(
        result.shape[-1], -1
    )
    largest_input = max(127 - source.zero_point, 128 + source.zero_point)
    real = (
        np.float32 if int(np.abs(rows).sum(axis=1).max()) * largest_input <= _FLOAT32_INTEGERS else np.float64
    )
    weights = rows.T.astype(real, order="C")
    bias = constant_values(biases[0]).ravel() if biases else np.zeros(len(rows), np.int32)
    requantize = _requantizer(bias, channel_multipliers(operator, source, kernel, result), operator, result)

    def run(x: Int8) -> Int8:
        centred = np.subtract(x, source.zero_point, dtype=real)
        if operator.kind == "FULLY_CONNECTED":
            sums = centred.reshape(-1, len(weights)) @ weights
        elif operator.kind == "CONV_2D":
            sums = _windows(graph, operator, centred).reshape(-1, len(weights)) @ weights
        else:
            sums = _depthwise(_windows(graph, operator, centred), weights)
        return requantize(sums.reshape(len(x), -1)).reshape(len(x), *result.shape[1:])

    taps = len(weights) if operator.kind == "CONV_2D" else 0
    chunk = max(1, _CHUNK_VALUES // (source.size + 2 * result.size + taps * result.size // len(rows)))
    return lambda x: np.concatenate([run(x[start : start + chunk]) for start in range(0, len(x), chunk)])


def _depthwise(windows: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """With the weights repeated along a row, NumPy's inner loop spans the row and not a few channels."""
    samples, _, width, rows, columns, channels = windows.shape
    tiled = np.tile(weights, width).reshape(rows, columns, width, channels)
    return np.einsum("nhwrsc,rswc->nhwc", windows, tiled).reshape(samples, -1)


def _pool(graph: OpGraph, operator: Operator) -> Runner:
    rows, columns = graph.window(operator)
    least, most = output_limits(operator, graph.tensors[operator.output])

    def run(x: Int8) -> Int8:
        windows = _windows(graph, operator, x)
        if operator.kind == "MAX_POOL_2D":
            pooled = np.maximum.reduce([windows[:, :, :, r, c] for r, c in np.ndindex(rows, columns)])
        else:
            sums = windows.sum(axis=(3, 4), dtype=np.int32)
            pooled = np.sign(sums) * ((np.abs(sums) + rows * columns // 2) // (rows * columns))
        return np.clip(pooled, least, most).astype(np.int8)

    return run


def _windows(graph: OpGraph, operator: Operator, x: NDArray[Any]) -> NDArray[Any]:
    """A view of shape (samples, height, width, window's rows, window's columns, channels)."""
    padding, window = graph.padding(operator), graph.window(operator)
    if padding != ((0, 0), (0, 0)):
        x = np.pad(x, ((0, 0), *padding, (0, 0)))
    (row_step, column_step), (row_gap, column_gap) = operator.stride, operator.dilation
    reach = ((window[0] - 1) * row_gap + 1, (window[1] - 1) * column_gap + 1)
    windows = sliding_window_view(x, reach, axis=(1, 2))
    return np.moveaxis(windows[:, ::row_step, ::column_step, :, ::row_gap, ::column_gap], 3, 5)


def channel_multipliers(
    operator: Operator, source: Tensor, kernel: Tensor, result: Tensor
) -> NDArray[np.float64]:
    products = source.scale * np.array(kernel.scales)
    if operator.kind == "FULLY_CONNECTED" and kernel.scale_count == 1:
        products = products.astype(np.float32).astype(np.float64)
    return np.broadcast_to(products / result.scale, result.shape[-1])


def _requantizer(
    bias: NDArray[Any], multipliers: NDArray[np.float64], operator: Operator, result: Tensor
) -> Callable[[NDArray[Any]], Int8]:
    """A 31-bit fraction, whose product rounds half up; then a shift, which rounds half away from zero."""
    fraction, exponent = np.frexp(multipliers)
    fixed = np.floor(fraction * 2.0**31 + 0.5).astype(np.int64)
    carried = fixed == 2**31
    fixed, exponent = fixed >> carried, exponent.astype(np.int64) + carried
    fixed[exponent < -31] = 0
    fixed <<= np.maximum(exponent, 0)
    shift = np.clip(-exponent, 0, 31)
    fixed, addend, shift, shifted = (
        np.tile(values, result.size // len(bias))
        for values in (fixed, bias * fixed + 2**30, shift, -(shift > 0).astype(np.int64))
    )
    half = ((1 << shift) >> 1) + (result.zero_point << shift)
    least, most = output_limits(operator, result)

    def requantize(sums: NDArray[Any]) -> Int8:
        values = sums.astype(np.int64)
        values *= fixed
        values += addend
        values >>= 31
        values += (values >> 63) & shifted
        values += half
        values >>= shift
        return np.clip(values, least, most, out=values).astype(np.int8)

    return requantize


def output_limits(operator: Operator, result: Tensor) -> tuple[int, int]:
    if operator.activation == ACTIVATIONS["none"]:
        return -128, 127
    six = (
        int(float(np.float32(6 / result.scale)) + 0.5) if operator.activation == ACTIVATIONS["relu6"] else 255
    )
    return result.zero_point, min(127, result.zero_point + six)


def constant_values(tensor: Tensor) -> NDArray[Any]:
    return np.frombuffer(tensor.data or b"", np.dtype(tensor.dtype).newbyteorder("<")).reshape(tensor.shape)
