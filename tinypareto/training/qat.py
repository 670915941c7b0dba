"""Quantization-aware training: tfmot's quantizers at the tensors that the exported file rounds."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from tensorflow_model_optimization.quantization.keras import quantizers

from tinypareto.training.calibration import Range, range_owner
from tinypareto.training.forward import Forward
from tinypareto.training.parameters import Floats, Layout, Slot

WEIGHTS = quantizers.LastValueQuantizer(num_bits=8, per_axis=True, symmetric=True, narrow_range=True)
ACTIVATIONS = quantizers.MovingAverageQuantizer(
    num_bits=8, per_axis=False, symmetric=False, narrow_range=False
)
RELATIVE_RATE = 0.003  # the peak step, as a share of a filter's typical weight


class FakeQuantization:
    """Rounds a folded network as int8 will. Weights' ranges follow them; activations' stay as set."""

    def __init__(self, layout: Layout) -> None:
        self._architecture = layout.architecture
        nodes = self._architecture.nodes
        self._weight_limits = {index: _limits(nodes[index].shape[-1:]) for index in layout.weighted}
        owners = {range_owner(self._architecture, index) for index in range(len(nodes))}
        self._limits = {index: _limits(()) for index in owners}

    def set_ranges(self, ranges: Mapping[int, Range]) -> None:
        for index, (low, high) in ranges.items():
            self._limits[index]["min_var"].assign(low)
            self._limits[index]["max_var"].assign(high)

    def forward(self, arrays: Mapping[Slot, tf.Tensor], key: tf.Tensor | None) -> Forward:
        rounded = {
            (index, role): self._round_kernel(index, array) if role == "kernel" else array
            for (index, role), array in arrays.items()
        }
        return Forward(self._architecture, rounded, key, self._round)

    def _round_kernel(self, index: int, kernel: tf.Tensor) -> tf.Tensor:
        by_channel = tf.reshape(kernel, (-1, self._architecture.nodes[index].shape[-1]))
        return tf.reshape(WEIGHTS(by_channel, True, self._weight_limits[index]), kernel.shape)

    def _round(self, index: int, x: tf.Tensor) -> tf.Tensor:
        return ACTIVATIONS(x, False, self._limits[range_owner(self._architecture, index)])


def _limits(shape: tuple[int, ...]) -> dict[str, tf.Variable]:
    return {name: tf.Variable(tf.zeros(shape), trainable=False) for name in ("min_var", "max_var")}


def tuning_rates(layout: Layout, parameters: Floats) -> Floats:
    """Folding leaves each filter at a scale of its own, so each gets a rate in proportion to it."""
    rates = np.full_like(parameters, RELATIVE_RATE / 10)
    arrays, views = layout.split(parameters), layout.split(rates)
    for index in layout.weighted:
        kernel = layout.by_channel(index, arrays[index, "kernel"])
        layout.by_channel(index, views[index, "kernel"])[:] = RELATIVE_RATE * np.sqrt((kernel**2).mean(0))
    return rates
