"""Operations channel by channel: batch norm's two halves, and the bias.

A map is viewed as long rows, which vectorize whatever the number of channels. TensorFlow's fused batch norm
is eight times slower unless that number is a multiple of 8.
"""

from collections.abc import Callable, Sequence
from math import prod

import tensorflow as tf

from tinypareto.training.gradients import with_gradients

LARGE = 60_000  # in a smaller tensor, the view saves less than its operators take to trace


def moments(x: tf.Tensor) -> Sequence[tf.Tensor]:
    """Each channel's mean and variance."""
    share = 1 / prod(x.shape[:-1])
    mean = _total(x) * share
    variance = tf.maximum(_total(tf.square(x)) * share - tf.square(mean), 0.0)

    def gradient(of_mean: tf.Tensor, of_variance: tf.Tensor) -> list[tf.Tensor]:
        slope = of_variance * (2 * share)
        return [add_bias(_times(x, slope), of_mean * share - slope * mean)]

    return with_gradients([mean, variance], [x], gradient)


def rescale(x: tf.Tensor, factor: tf.Tensor, offset: tf.Tensor) -> tf.Tensor:
    """`x * factor + offset`."""

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return _times(upstream, factor), _total(upstream * x), _total(upstream)

    return with_gradients([add_bias(_times(x, factor), offset)], [x, factor, offset], gradients)[0]


def add_bias(x: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return _by_rows(tf.nn.bias_add, x, bias)


def _times(x: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    return _by_rows(tf.multiply, x, factor)


def _by_rows(operator: Callable[..., tf.Tensor], x: tf.Tensor, channels: tf.Tensor) -> tf.Tensor:
    if not _is_large_map(x):
        return operator(x, channels)
    return tf.reshape(operator(_rows(x), tf.tile(channels, x.shape[2:3])), x.shape)


def _total(x: tf.Tensor) -> tf.Tensor:
    if not _is_large_map(x):
        return tf.raw_ops.BiasAddGrad(out_backprop=x)
    return tf.reduce_sum(tf.reshape(tf.raw_ops.BiasAddGrad(out_backprop=_rows(x)), x.shape[2:]), 0)


def _rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, (-1, prod(x.shape[2:])))


def _is_large_map(x: tf.Tensor) -> bool:
    return x.shape.rank == 4 and prod(x.shape) > LARGE
