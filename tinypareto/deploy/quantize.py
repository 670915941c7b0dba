"""Float to int8: a symmetric scale for each channel of a kernel, and one scale for each activation."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tinypareto.network.lowering import lower, running_nodes
from tinypareto.network.opgraph import POOLS, WEIGHTED, OpGraph, Tensor
from tinypareto.network.trained import TrainedNetwork

# Kernels multiply a sum by input scale x kernel scale / output scale. Some refuse 256 or more.
_LEAST_MULTIPLIER, _LARGEST_MULTIPLIER = 2.0**-30, 128.0
_LARGEST_BIAS = 2.0**30  # half of the accumulator, leaving the rest to the products
_LARGEST_OUTPUT = 2.0**29  # before clamping: a multiplier above 1 first shifts the sum left, within 32 bits
_LEAST_ADD_RATIO = 2.0**-7  # of a sum's scale to its terms', for the same two reasons
_LEAST_SCALE = 2.0**-24  # a softmax refuses logits finer than 2**-26
_LEAST_INPUT_SCALE = 2.0**-60

# From the layout of `TrainedNetwork.kernels` to that of the file.
_KERNEL_AXES = {"CONV_2D": (3, 0, 1, 2), "DEPTHWISE_CONV_2D": (3, 0, 1, 2), "FULLY_CONNECTED": (1, 0)}


def quantize(trained: TrainedNetwork) -> OpGraph:
    """`lower(trained.architecture)` with its weights and scales. Raises `ValueError` if any is not finite."""
    values = (*trained.kernels.values(), *trained.biases.values(), *trained.ranges.values())
    if not all(np.isfinite(np.asarray(value)).all() for value in values):
        raise ValueError("training diverged: a weight or an activation's range is not finite")
    graph = lower(trained.architecture)
    tensors = list(graph.tensors)
    tensors[0] = _activation(tensors[0], trained.ranges[0], _LEAST_INPUT_SCALE)
    for node, operator in zip(running_nodes(trained.architecture), graph.operators, strict=True):
        source, result = tensors[operator.inputs[0]], tensors[operator.output]
        if operator.kind in WEIGHTED:
            kernel = trained.kernels[node].transpose(_KERNEL_AXES[operator.kind]).astype(np.float64)
            _, kernel_index, bias_index = operator.inputs
            bias = trained.biases.get(node, np.zeros(tensors[bias_index].shape)).astype(np.float64)
            least = _least_output_scale(kernel, bias, tensors[kernel_index].axis, source)
            result = _activation(result, trained.ranges[node], max(least, _LEAST_SCALE))
            tensors[kernel_index], tensors[bias_index] = _weights(
                tensors[kernel_index], tensors[bias_index], kernel, bias, source, result
            )
        elif operator.kind in (*POOLS, "RESHAPE", "CONCATENATION"):
            result = replace(result, scales=source.scales, zero_points=source.zero_points)
        elif operator.kind == "ADD":
            least = _LEAST_ADD_RATIO * max(tensors[index].scale for index in operator.inputs)
            result = _activation(result, trained.ranges[node], max(least, _LEAST_SCALE))
        else:
            result = replace(result, scales=(1 / 256,), zero_points=(-128,))
        tensors[operator.output] = result
    return replace(graph, tensors=tuple(tensors))


def _activation(tensor: Tensor, span: tuple[float, float], least_scale: float) -> Tensor:
    """Zero must be exact, since it pads a convolution's input."""
    low, high = min(float(span[0]), 0.0), max(float(span[1]), 0.0)
    # A layer that was silent on all the calibration data has no range to cover; any plain scale serves.
    scale = float(np.float32(max((high - low or 1.0) / 255, least_scale)))
    return replace(tensor, scales=(scale,), zero_points=(round(-128 - low / scale),))


def _rows(kernel: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    return np.abs(np.moveaxis(kernel, axis, 0).reshape(kernel.shape[axis], -1))


def _least_output_scale(
    kernel: NDArray[np.float64], bias: NDArray[np.float64], axis: int, source: Tensor
) -> float:
    steps = _rows(kernel, axis) * source.scale
    largest_output = (255 * steps.sum(axis=1) + np.abs(bias)).max()
    return float(max(largest_output / _LARGEST_OUTPUT, steps.max() / 127 / _LARGEST_MULTIPLIER))


def _weights(
    kernel_tensor: Tensor,
    bias_tensor: Tensor,
    kernel: NDArray[np.float64],
    bias: NDArray[np.float64],
    source: Tensor,
    result: Tensor,
) -> tuple[Tensor, Tensor]:
    """A dead or faint channel gets the finest scale at which its bias and its multiplier still fit."""
    axis = kernel_tensor.axis
    scales = np.maximum(_rows(kernel, axis).max(axis=1) / 127, np.abs(bias) / _LARGEST_BIAS / source.scale)
    scales = np.maximum(scales, _LEAST_MULTIPLIER * result.scale / source.scale).astype(np.float32)
    along_axis = [-1 if index == axis else 1 for index in range(kernel.ndim)]
    stored_kernel = np.clip(np.rint(kernel / scales.reshape(along_axis)), -127, 127).astype(np.int8)
    bias_scales = scales.astype(np.float64) * source.scale
    stored_bias = np.rint(bias / bias_scales).astype("<i4")
    zeros = (0,) * len(scales)
    return (
        replace(
            kernel_tensor, scales=tuple(scales.tolist()), zero_points=zeros, data=stored_kernel.tobytes()
        ),
        replace(
            bias_tensor,
            scales=tuple(bias_scales.astype(np.float32).tolist()),
            zero_points=zeros,
            data=stored_bias.tobytes(),
        ),
    )
