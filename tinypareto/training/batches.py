"""Which samples a step sees, and how they are varied. Both follow from the seed and the step alone."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tinypareto.training.recipe import Recipe


def batch_indices(samples: int, size: int, seed: int, first_step: int) -> Iterator[NDArray[np.int32]]:
    """Shuffled epochs laid end to end and cut into full batches, so that one trace serves every step."""
    first_epoch, used = divmod(first_step * size, samples)
    queue = np.empty(0, np.int32)
    for epoch in count(first_epoch):
        order = np.random.default_rng([seed, 1, epoch]).permutation(samples)
        queue = np.concatenate([queue, order[used if epoch == first_epoch else 0 :]], dtype=np.int32)
        while len(queue) >= size:
            yield queue[:size]
            queue = queue[size:]


def draw_batch(x: tf.Tensor, indices: tf.Tensor, recipe: Recipe, key: tf.Tensor) -> tf.Tensor:
    """The samples `indices` of `x`, each flipped and shifted in its own way. A shift repeats the edge."""
    if not recipe.augment or x.shape.rank != 4:
        return tf.gather(x, indices)
    _, height, width, channels = x.shape
    chosen = set(recipe.augment)
    draws = tf.unstack(tf.random.stateless_uniform((4, recipe.batch_size, 1), key, alg="philox"))
    vertical = recipe.shift if chosen & {"shift", "shift_vertical"} else 0
    horizontal = recipe.shift if chosen & {"shift", "shift_horizontal"} else 0
    rows = _positions(height, "flip_vertical" in chosen, vertical, *draws[:2])
    columns = _positions(width, "flip" in chosen, horizontal, *draws[2:])
    rows = (tf.cast(indices, tf.int64)[:, None] * height + rows) * width
    return tf.gather(tf.reshape(x, (-1, channels)), rows[:, :, None] + columns[:, None, :])


def _positions(side: int, flip: bool, shift: float, flip_draw: tf.Tensor, shift_draw: tf.Tensor) -> tf.Tensor:
    """Where along one axis each sample reads, as (batch, side)."""
    forward = np.arange(side)
    positions = tf.where(flip_draw < (0.5 if flip else 0), forward[::-1], forward)
    reach = max(1, round(shift * side)) if shift else 0
    offsets = tf.cast(shift_draw * (2 * reach + 1), tf.int64) - reach
    return tf.clip_by_value(positions + offsets, 0, side - 1)
