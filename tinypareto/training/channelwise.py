"""Operations channel by channel: batch norm's two halves, and the bias.

A map is viewed as long rows, which vectorize whatever the number of channels. TensorFlow's fused batch norm
is eight times slower unless that number is a multiple of 8.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import tensorflow as tf


@tf.custom_gradient  # type: ignore[untyped-decorator]
def moments(x: tf.Tensor) -> tuple[tuple[tf.Tensor, tf.Tensor], Callable[..., Any]]:
    """Each channel's mean and variance."""
    share = 1 / prod(x.shape[:-1])
    mean = _total(x) * share
    variance = tf.maximum(_total(tf.square(x)) * share - tf.square(mean), 0.0)

    def gradient(of_mean: tf.Tensor, of_variance: tf.Tensor) -> tf.Tensor:
        slope = of_variance * (2 * share)
        return add_bias(_times(x, slope), of_mean * share - slope * mean)

    return (mean, variance), gradient


@tf.custom_gradient  # type: ignore[untyped-decorator]
def rescale(x: tf.Tensor, factor: tf.Tensor, offset: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    """`x * factor + offset`."""

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return _times(upstream, factor), _total(upstream * x), _total(upstream)

    return add_bias(_times(x, factor), offset), gradients


def add_bias(x: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.nn.bias_add(_rows(x), _along_row(bias, x)), x.shape)


def _times(x: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    return tf.reshape(_rows(x) * _along_row(factor, x), x.shape)


def _total(x: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.reshape(tf.raw_ops.BiasAddGrad(out_backprop=_rows(x)), (-1, x.shape[-1])), 0)


def _rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, (-1, prod(x.shape[2:]))) if x.shape.rank == 4 else x


def _along_row(channels: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    return tf.tile(channels, x.shape[2:3]) if x.shape.rank == 4 else channels
