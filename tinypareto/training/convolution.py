"""Convolutions, each in the form that trains fastest on oneDNN, the library behind TensorFlow on x86."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from tinypareto.network.layers import Conv, DepthwiseConv, Pair
from tinypareto.training.effort import direct_work, spectral_work
from tinypareto.training.spectral import spectral_convolution

Gradients = tuple[tf.Tensor, tf.Tensor]  # of the input and of the kernel

# Up to this many channels leave the CPU's vectors so empty that it pays to treat the samples as channels too.
FEW_CHANNELS = 6
LONG_STRIDE = 4
NARROW = 7  # cells; a kernel that spans more columns can make oneDNN fall to reference code


def convolve(x: tf.Tensor, kernel: tf.Tensor, layer: Conv | DepthwiseConv) -> tf.Tensor:
    if layer.kernel == (1, 1) != layer.stride:
        # With few channels, oneDNN's gradients of a strided 1x1 convolution write beyond their buffer.
        x, layer = _every(x, layer.stride), replace(layer, stride=(1, 1))
    if x.shape[2] == layer.kernel[1] == 1 < x.shape[1] and (layer.kernel[0] - 1) * layer.dilation[0] < NARROW:
        return _along_a_row(x, kernel, layer)
    centred = layer.padding == "same" and layer.stride == (1, 1) and all(side % 2 for side in layer.kernel)
    dilations = {gap for gap, side in zip(layer.dilation, layer.kernel, strict=True) if side > 1}
    if not centred or len(dilations) > 1 or not on_onednn():
        return _portable(x, kernel, layer)
    dilation = max(dilations, default=1)
    kernel = _without_idle_taps(kernel, x.shape[1:3], dilation)
    shapes = (x.shape, kernel.shape, dilation)
    if isinstance(layer, Conv) and spectral_work(*shapes) < direct_work(*shapes):
        return _on_grids(x, dilation, lambda grids: spectral_convolution(grids, kernel))
    if isinstance(layer, DepthwiseConv) and kernel.shape[1] // 2 * dilation > (6 if _has_avx512() else 4):
        # With a margin wider than its registers hold, oneDNN falls to reference code, 30 times slower.
        plain = replace(layer, kernel=tuple(kernel.shape[:2]), dilation=(1, 1))
        return _on_grids(
            x, dilation, lambda grids: (convolve if dilation > 1 else _portable)(grids, kernel, plain)
        )
    if isinstance(layer, DepthwiseConv) and x.shape[3] <= FEW_CHANNELS:
        batch, height, width, channels = x.shape
        wide = tf.reshape(tf.transpose(x, (1, 2, 0, 3)), (1, height, width, -1))
        y = _direct(wide, tf.tile(kernel, (1, 1, batch, 1)), layer, dilation)
        return tf.transpose(tf.reshape(y, (height, width, batch, channels)), (2, 0, 1, 3))
    return _direct(x, kernel, layer, dilation)


def _along_a_row(x: tf.Tensor, kernel: tf.Tensor, layer: Conv | DepthwiseConv) -> tf.Tensor:
    """A signal is a column, and oneDNN's loops run along rows. Turning it copies nothing."""
    turned = replace(
        layer, kernel=layer.kernel[::-1], stride=layer.stride[::-1], dilation=layer.dilation[::-1]
    )
    row = tf.reshape(x, (-1, 1, x.shape[1], x.shape[3]))
    y = convolve(row, tf.reshape(kernel, (*turned.kernel, *kernel.shape[2:])), turned)
    return tf.reshape(y, (-1, y.shape[2], 1, y.shape[3]))


def _on_grids(x: tf.Tensor, dilation: int, convolution: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """The interleaved grids that a dilated kernel reads are small maps of their own, with no dilation."""
    if dilation == 1:
        return convolution(x)
    return tf.batch_to_space(convolution(tf.space_to_batch(x, *_grids(x, dilation))), *_grids(x, dilation))


def _grids(x: tf.Tensor, dilation: int) -> tuple[Pair, list[Pair]]:
    return (dilation, dilation), [(0, -side % dilation) for side in x.shape[1:3]]


def _direct(x: tf.Tensor, kernel: tf.Tensor, layer: Conv | DepthwiseConv, dilation: int) -> tf.Tensor:
    overrides = {"Conv2D": "TinyparetoConv", "DepthwiseConv2dNative": "TinyparetoDepthwise"}
    with tf.compat.v1.get_default_graph().gradient_override_map(overrides):
        operator = tf.raw_ops.Conv2D if isinstance(layer, Conv) else tf.raw_ops.DepthwiseConv2dNative
        return operator(input=x, filter=kernel, padding="SAME", **_geometry(dilation=dilation))


@cache
def on_onednn() -> bool:
    """Only oneDNN's depthwise kernel accepts a dilation or unequal strides, which the fast paths need."""
    if tf.config.list_logical_devices("GPU"):
        return False
    with tf.init_scope():
        x, kernel = tf.ones((1, 3, 1, 1)), tf.ones((2, 1, 1, 1))
        try:
            tf.raw_ops.DepthwiseConv2dNative(input=x, filter=kernel, padding="VALID", **_geometry(dilation=2))
        except tf.errors.UnimplementedError:
            return False
    return True


def _portable(x: tf.Tensor, kernel: tf.Tensor, layer: Conv | DepthwiseConv) -> tf.Tensor:
    """Any geometry on any device. Where TensorFlow refuses the stride, every position is computed first."""
    depthwise, dilated = isinstance(layer, DepthwiseConv), layer.dilation != (1, 1)
    tiled = not depthwise and not dilated and max(layer.stride) >= LONG_STRIDE
    refused = dilated or (depthwise and layer.stride[0] != layer.stride[1] and not on_onednn())
    padding = layer.padding.upper()
    narrow = all(taps <= min(side, NARROW) for side, taps in zip(x.shape[1:3], layer.kernel, strict=True))
    if padding == "SAME" and (tiled or refused or not narrow):
        axes = zip(x.shape[1:3], layer.kernel, layer.stride, layer.dilation, strict=True)
        totals = [max(0, (taps - 1) * gap - (side - 1) % stride) for side, taps, stride, gap in axes]
        margins = [(total // 2, total - total // 2) for total in totals]
        x, padding = tf.pad(x, [(0, 0), *margins, (0, 0)]), "VALID"
    if tiled:
        return _on_tiles(x, kernel, layer.stride)
    stride = (1, 1) if refused else layer.stride
    if depthwise:
        y = tf.nn.depthwise_conv2d(x, kernel, (1, *stride, 1), padding, dilations=layer.dilation)
    else:
        y = tf.nn.convolution(x, kernel, stride, padding, dilations=layer.dilation)
    return y if stride == layer.stride else _every(y, layer.stride)


def _every(x: tf.Tensor, stride: Pair) -> tf.Tensor:
    """`x[:, ::rows, ::columns]`, several times faster."""
    return tf.nn.max_pool2d(x, 1, stride, "VALID")


def _on_tiles(x: tf.Tensor, kernel: tf.Tensor, stride: Pair) -> tf.Tensor:
    """Each stride's cells become channels: with a huge kernel, oneDNN falls to reference code."""
    taps = [-(-kernel.shape[axis] // stride[axis]) for axis in (0, 1)]
    tiles = [(x.shape[axis + 1] - kernel.shape[axis]) // stride[axis] + taps[axis] for axis in (0, 1)]

    def tiled(maps: tf.Tensor, rows: int, columns: int) -> tf.Tensor:
        height, width, channels = rows * stride[0], columns * stride[1], maps.shape[3]
        maps = tf.pad(maps, [(0, 0), (0, stride[0]), (0, stride[1]), (0, 0)])[:, :height, :width]
        maps = tf.transpose(tf.reshape(maps, (-1, stride[0], columns, stride[1] * channels)), (0, 2, 1, 3))
        return tf.reshape(maps, (-1, rows, columns, stride[0] * stride[1] * channels))

    filters = tf.transpose(tiled(tf.transpose(kernel, (3, 0, 1, 2)), *taps), (1, 2, 3, 0))
    return tf.nn.conv2d(tiled(x, *tiles), filters, 1, "VALID")


def _without_idle_taps(kernel: tf.Tensor, size: Pair, dilation: int) -> tf.Tensor:
    """On a small map the outer taps only ever read padding."""
    rows, columns = (max(0, kernel.shape[axis] // 2 - (size[axis] - 1) // dilation) for axis in (0, 1))
    if not rows and not columns:
        return kernel
    return kernel[rows : kernel.shape[0] - rows, columns : kernel.shape[1] - columns]


@tf.RegisterGradient("TinyparetoConv")  # type: ignore[untyped-decorator]
def _conv_gradients(operation: tf.Operation, upstream: tf.Tensor) -> Gradients:
    (x, kernel), dilation = operation.inputs, operation.get_attr("dilations")[1]
    if kernel.shape[:2] == (1, 1):
        rows, back = tf.reshape(x, (-1, x.shape[3])), tf.reshape(upstream, (-1, kernel.shape[3]))
        return (
            tf.reshape(tf.matmul(back, tf.reshape(kernel, kernel.shape[2:]), transpose_b=True), x.shape),
            tf.reshape(tf.matmul(rows, back, transpose_a=True), kernel.shape),
        )
    of_input = tf.raw_ops.Conv2DBackpropInput(
        input_sizes=x.shape,
        filter=kernel,
        out_backprop=upstream,
        padding="SAME",
        **_geometry(dilation=dilation),
    )
    if dilation > 1 and not _has_avx512():
        # There a dilated kernel's gradient is reference code, 100 times slower than on the interleaved grids.
        x, upstream, dilation = *(tf.space_to_batch(m, *_grids(m, dilation)) for m in (x, upstream)), 1
    padding, margins = "SAME", _margins(kernel, dilation)
    if sum(margins[1]) >= x.shape[1]:
        # A kernel taller than the map falls to reference code, 100 times slower, unless we do the padding.
        x, padding = tf.pad(x, margins), "VALID"
    return of_input, tf.raw_ops.Conv2DBackpropFilter(
        input=x,
        filter_sizes=kernel.shape,
        out_backprop=upstream,
        padding=padding,
        **_geometry(dilation=dilation),
    )


@cache
def _has_avx512() -> bool:
    found = str(np.show_config("dicts")["SIMD Extensions"].get("found"))
    return ("X86_V4" in found or "AVX512_SKX" in found) and "ONEDNN_MAX_CPU_ISA" not in os.environ


@tf.RegisterGradient("TinyparetoDepthwise")  # type: ignore[untyped-decorator]
def _depthwise_gradients(operation: tf.Operation, upstream: tf.Tensor) -> Gradients:
    """Both as forward convolutions: TensorFlow's own take no dilation and are slow beyond 3 x 3."""
    (x, kernel), dilation = operation.inputs, operation.get_attr("dilations")[1]
    batch, height, width, channels = x.shape
    of_input = tf.raw_ops.DepthwiseConv2dNative(
        input=upstream, filter=tf.reverse(kernel, (0, 1)), padding="SAME", **_geometry(dilation=dilation)
    )
    if dilation == 1 and kernel.shape[:2] == (3, 3) and min(height, width) >= 3:
        return of_input, tf.raw_ops.DepthwiseConv2dNativeBackpropFilter(
            input=x, filter_sizes=kernel.shape, out_backprop=upstream, padding="SAME", **_geometry()
        )
    # Every channel of every sample is convolved with its own upstream gradient.
    each = tf.raw_ops.DepthwiseConv2dNative(
        input=tf.reshape(tf.transpose(x, (1, 2, 0, 3)), (1, height, width, -1)),
        filter=tf.reshape(tf.transpose(upstream, (1, 2, 0, 3)), (height, width, -1, 1)),
        padding="EXPLICIT",
        explicit_paddings=[side for margin in _margins(kernel, dilation) for side in margin],
        **_geometry(stride=dilation),
    )
    return of_input, tf.reduce_sum(tf.reshape(each, (*kernel.shape[:2], batch, channels, 1)), 2)


def _margins(kernel: tf.Tensor, dilation: int) -> list[Pair]:
    """The padding that a centred kernel reads, on each of the four axes."""
    rows, columns = (taps // 2 * dilation for taps in kernel.shape[:2])
    return [(0, 0), (rows, rows), (columns, columns), (0, 0)]


def _geometry(stride: int = 1, dilation: int = 1) -> dict[str, Any]:
    return {"strides": (1, stride, stride, 1), "dilations": (1, dilation, dilation, 1)}
