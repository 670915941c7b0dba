"""An `Architecture` interpreted with TensorFlow operators."""

from collections.abc import Callable, Mapping
from math import prod

import tensorflow as tf

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, AveragePool, Dense, Dropout, MaxPool, Softmax, Weighted
from tinypareto.training.operators import convolve, pool
from tinypareto.training.parameters import NORM_EPSILON, Slot

Rounding = Callable[[int, tf.Tensor], tf.Tensor]  # (node, its values) -> what int8 keeps of them
ACTIVATIONS = {"none": lambda x: x, "relu": tf.nn.relu, "relu6": tf.nn.relu6}


def stem_length(architecture: Architecture) -> int:
    """How many pools open the network. They have no parameters, so they run once and not at every step."""
    length = 0
    while isinstance(architecture.nodes[length + 1].layer, MaxPool | AveragePool):
        if _readers(architecture, length) != [length + 1]:
            break
        length += 1
    return length


def _readers(architecture: Architecture, index: int) -> list[int]:
    return [reader for reader, node in enumerate(architecture.nodes) if index in node.inputs]


class Forward:
    """One pass. Batch norm uses the batch's own moments, so inference runs on the folded network.

    `key` seeds dropout, which is off without it.
    """

    def __init__(
        self,
        architecture: Architecture,
        arrays: Mapping[Slot, tf.Tensor],
        key: tf.Tensor | None = None,
        rounding: Rounding = lambda index, x: x,
    ) -> None:
        self._architecture = architecture
        self._arrays = arrays
        self._key = key
        self._rounding = rounding
        self.values: dict[int, tf.Tensor] = {}
        self.moments: dict[int, tuple[tf.Tensor, tf.Tensor]] = {}

    def run(self, x: tf.Tensor, first: int = 0, last: int | None = None) -> tf.Tensor:
        """From the values `x` of node `first` to those of `last`: by default, the outputs before a softmax."""
        last = self._architecture.last if last is None else last
        self.values[first] = self._rounding(0, x) if first == 0 else x
        for index in range(first + 1, last + 1):
            self.values[index] = self._node(index)
        return self.values[last]

    def _node(self, index: int) -> tf.Tensor:
        node = self._architecture.nodes[index]
        layer, x = node.layer, self.values[node.inputs[0]]
        if isinstance(layer, Weighted):
            return self._rounding(index, ACTIVATIONS[layer.activation](self._affine(index, layer, x)))
        if isinstance(layer, Add):
            return self._rounding(index, ACTIVATIONS[layer.activation](x + self.values[node.inputs[1]]))
        if isinstance(layer, MaxPool):
            return pool(x, layer)
        if isinstance(layer, AveragePool):
            return self._rounding(index, pool(x, layer))
        if isinstance(layer, Dropout) and layer.rate and self._key is not None:
            draws = tf.random.stateless_uniform(
                x.shape, self._key + tf.constant([index << 32, 0], tf.int64), alg="philox"
            )
            return x * (tf.cast(draws >= layer.rate, tf.float32) * (1 / (1 - layer.rate)))
        assert isinstance(layer, Dropout | Softmax)
        return x

    def _affine(self, index: int, layer: Weighted, x: tf.Tensor) -> tf.Tensor:
        kernel, bias = self._arrays[index, "kernel"], self._arrays.get((index, "bias"))
        if isinstance(layer, Dense):
            x = tf.matmul(tf.reshape(x, (-1, prod(x.shape[1:]))), kernel)
        else:
            x = convolve(x, kernel, layer)
        if not layer.batch_norm:
            return x if bias is None else tf.nn.bias_add(x, bias)
        maps = x if x.shape.rank == 4 else tf.reshape(x, (-1, 1, 1, x.shape[1]))
        maps, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            maps, self._arrays[index, "scale"], bias, epsilon=NORM_EPSILON
        )
        self.moments[index] = (mean, variance)
        return maps if x.shape.rank == 4 else tf.reshape(maps, x.shape)
