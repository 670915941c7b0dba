"""An `Architecture` interpreted with TensorFlow operators."""

from collections.abc import Callable, Mapping
from math import prod

import tensorflow as tf

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import (
    Add,
    AveragePool,
    Concat,
    Dense,
    DepthwiseConv,
    Dropout,
    Flatten,
    Layer,
    MaxPool,
    Weighted,
)
from tinypareto.training.channelwise import add_bias, moments, rescale
from tinypareto.training.convolution import convolve
from tinypareto.training.parameters import NORM_EPSILON, Slot

Rounding = Callable[[int, tf.Tensor], tf.Tensor]  # (node, its values) -> what int8 keeps of them

ACTIVATIONS = {"none": lambda x: x, "relu": tf.nn.relu, "relu6": tf.nn.relu6}
POOLS = {MaxPool: tf.nn.max_pool2d, AveragePool: tf.nn.avg_pool2d}


def stem_length(architecture: Architecture, linear: bool = False) -> int:
    """How many pools open the network. They have no parameters, so they run once and not at every step."""
    length = 0
    while isinstance(_only_reader(architecture, length), AveragePool if linear else MaxPool | AveragePool):
        length += 1
    return length


def _only_reader(architecture: Architecture, index: int) -> Layer | None:
    """The next layer, if it alone reads node `index`."""
    readers = [reader for reader, node in enumerate(architecture.nodes) if index in node.inputs]
    return architecture.nodes[index + 1].layer if readers == [index + 1] else None


class Forward:
    """One pass. Batch norm uses the batch's own moments, so inference runs on the folded network.

    `key` seeds dropout, which is off without it. `rounding` sees each tensor that int8 rounds; without
    it, a max pool merges into the layer before it, whose own tensor `values` then lacks.
    """

    def __init__(
        self,
        architecture: Architecture,
        arrays: Mapping[Slot, tf.Tensor],
        key: tf.Tensor | None = None,
        rounding: Rounding | None = None,
    ) -> None:
        self._architecture, self._arrays, self._key = architecture, arrays, key
        self._merging = rounding is None
        self._round = rounding or (lambda index, x: x)
        self.values: dict[int, tf.Tensor] = {}
        self.moments: list[tf.Tensor] = []  # the mean and the variance that enter each batch norm, in turn

    def run(self, x: tf.Tensor, first: int = 0, last: int | None = None) -> tf.Tensor:
        """From the values `x` of node `first` to those of `last` or the end, less any softmax."""
        last = self._architecture.last if last is None else last
        index = first
        self.values[first] = self._round(0, x) if first == 0 else x
        while index < last:
            index, x = self._node(index + 1)
            self.values[index] = x
        return self.values[last]

    def _node(self, index: int) -> tuple[int, tf.Tensor]:
        """The last node computed, which is a later one where some merged, and its values."""
        node = self._architecture.nodes[index]
        layer, x = node.layer, self.values[node.inputs[0]]
        if isinstance(layer, Weighted):
            return self._weighted(index, layer, x)
        if isinstance(layer, Add):
            x = self._round(index, ACTIVATIONS[layer.activation](x + self.values[node.inputs[1]]))
        elif isinstance(layer, MaxPool):
            x = _pool(x, layer)
        elif isinstance(layer, AveragePool):
            x = self._round(index, _pool(x, layer))
        elif isinstance(layer, Flatten):
            x = tf.reshape(x, (-1, *node.shape))
        elif isinstance(layer, Concat):
            x = tf.concat([self.values[source] for source in node.inputs], axis=1)
        elif isinstance(layer, Dropout) and layer.rate and self._key is not None:
            draws = tf.random.stateless_uniform(x.shape, tf.add(self._key, (index << 32, 0)), alg="philox")
            x *= tf.cast(draws >= layer.rate, tf.float32) * (1 / (1 - layer.rate))
        return index, x

    def _weighted(self, index: int, layer: Weighted, x: tf.Tensor) -> tuple[int, tf.Tensor]:
        # A bias and an activation keep the order of values, so a max pool can go first and shrink their work.
        after = _only_reader(self._architecture, index)
        pool = after if self._merging and isinstance(after, MaxPool) else None
        if layer.batch_norm:
            x = self._normalized(index, layer, x, pool)
        else:
            x = _pool(_linear(x, self._arrays[index, "kernel"], layer), pool)
            if (index, "bias") in self._arrays:
                x = add_bias(x, self._arrays[index, "bias"])
        return index + bool(pool), self._round(index, ACTIVATIONS[layer.activation](x))

    def _normalized(self, index: int, layer: Weighted, x: tf.Tensor, pool: MaxPool | None) -> tf.Tensor:
        kernel, scale, bias = (self._arrays[index, role] for role in ("kernel", "scale", "bias"))
        if not isinstance(layer, Dense) and scale.shape[0] % 8 == 0:
            x = _linear(x, kernel, layer)
            x, mean, variance = tf.compat.v1.nn.fused_batch_norm(x, scale, bias, epsilon=NORM_EPSILON)
            count = prod(x.shape[:-1])
            self.moments += (mean, variance * ((count - 1) / count))  # it reports an unbiased one
            return _pool(x, pool)
        # A negative scale would reverse the order that the pool sees, so its sign moves into the kernel.
        sign = tf.where(scale < 0, -1.0, 1.0)
        x = _linear(x, kernel * (sign[:, None] if isinstance(layer, DepthwiseConv) else sign), layer)
        mean, variance = moments(x)
        self.moments += (sign * mean, variance)
        factor = sign * scale * tf.math.rsqrt(variance + NORM_EPSILON)
        return rescale(_pool(x, pool), factor, bias - mean * factor)


def _linear(x: tf.Tensor, kernel: tf.Tensor, layer: Weighted) -> tf.Tensor:
    if isinstance(layer, Dense):
        return tf.matmul(tf.reshape(x, (-1, kernel.shape[0])), kernel)
    return convolve(x, kernel, layer)


def _pool(x: tf.Tensor, layer: MaxPool | AveragePool | None) -> tf.Tensor:
    return POOLS[type(layer)](x, layer.size, layer.size, "VALID") if layer else x
