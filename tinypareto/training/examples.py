"""What a network learns from, and how it reaches the traced step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tinypareto.data.preprocess.inputs import Inputs, Streamed
from tinypareto.training.parameters import Floats

STEM_BATCH = 64


@dataclass(frozen=True)
class Examples:
    x: Inputs  # (n, *input_shape)
    targets: Floats  # (n, ...)
    weights: Floats  # (n,); only their ratios matter
    units: Floats | None = None  # see `FittedPipeline.units`; None where `x` is in the sensor's own


class Feed:
    """Examples as tensors, after the opening pools (`stem`): all at once, or a few steps' at a time."""

    def __init__(self, examples: Examples, stem: Callable[[tf.Tensor], tf.Tensor]) -> None:
        self.examples, self._stem = examples, stem
        self._weights = examples.weights / examples.weights.mean()
        units = examples.units
        if units is None:
            zero = np.zeros_like(examples.x[:1])
            units = np.concatenate([zero, zero + 1])
        self._units = stem(tf.constant(units))
        self._whole = None if isinstance(examples.x, Streamed) else self._tensors(slice(None))

    def arguments(self, batches: Iterator[NDArray[np.int32]]) -> Iterator[list[tf.Tensor]]:
        """For each batch: its indices into the samples, targets and weights that follow, and the units."""
        x = self.examples.x
        for first in batches:
            if isinstance(x, Streamed):
                rows = np.stack([first, *islice(batches, max(x.block // len(first) - 1, 0))])
                tensors = self._tensors(rows.ravel())
                for places in np.arange(rows.size, dtype=np.int32).reshape(rows.shape):
                    yield [tf.constant(places), *tensors]
            elif self._whole:
                yield [tf.constant(first), *self._whole]

    def _tensors(self, rows: slice | NDArray[np.int32]) -> list[tf.Tensor]:
        x = self.examples.x[rows]
        parts = [self._stem(tf.constant(x[at : at + STEM_BATCH])) for at in range(0, len(x), STEM_BATCH)]
        targets, weights = self.examples.targets[rows], self._weights[rows]
        return [tf.concat(parts, 0), tf.constant(targets), tf.constant(weights), self._units]
