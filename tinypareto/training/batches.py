"""Which samples a step sees, and how they are varied. Both follow from the seed and the step alone."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tinypareto.training.recipe import Recipe

ERASED_SAMPLES = 0.5
ERASED_SIDE = (0.15, 0.65)  # as a share of the map's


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


def identity_batches(
    identities: NDArray[np.int64], size: int, each: int, seed: int, first_step: int
) -> Iterator[NDArray[np.int32]]:
    """`each` samples of some identities. Samples and identities repeat only where there are too few."""
    members = np.split(np.argsort(identities, kind="stable"), np.cumsum(np.bincount(identities))[:-1])
    for step in count(first_step):
        rng = np.random.default_rng([seed, 2, step])
        chosen = np.resize(rng.permutation(len(members)), -(-size // each))
        parts = [np.resize(rng.permutation(members[identity]), each) for identity in chosen]
        yield np.concatenate(parts, dtype=np.int32)[:size]


class Move(NamedTuple):
    """Along one axis of `side` cells: each sample is shifted back by `offsets`, and then perhaps flipped."""

    side: int
    offsets: tf.Tensor  # (batch, 1)
    flipped: tf.Tensor

    def positions(self) -> tf.Tensor:
        """Where each sample reads, as (batch, side). A shift repeats the edge."""
        forward = np.arange(self.side)
        return tf.clip_by_value(
            tf.where(self.flipped, forward[::-1], forward) + self.offsets, 0, self.side - 1
        )


def draw_batch(
    x: tf.Tensor, indices: tf.Tensor, recipe: Recipe, key: tf.Tensor
) -> tuple[tf.Tensor, tuple[Move, ...]]:
    """The samples `indices` of `x`, each varied in its own way, and any moves of their rows and columns."""
    if not recipe.augment or x.shape.rank != 4:
        return tf.gather(x, indices), ()
    _, height, width, channels = x.shape
    chosen = set(recipe.augment)
    draws = tf.unstack(tf.random.stateless_uniform((4, recipe.batch_size, 1), key, alg="philox"))
    vertical = recipe.shift if chosen & {"shift", "shift_vertical"} else 0
    horizontal = recipe.shift if chosen & {"shift", "shift_horizontal"} else 0
    down = _move(height, "flip_vertical" in chosen, vertical, *draws[:2])
    across = _move(width, "flip" in chosen, horizontal, *draws[2:])
    rows = (tf.cast(indices, tf.int64)[:, None] * height + down.positions()) * width
    batch = tf.gather(tf.reshape(x, (-1, channels)), rows[:, :, None] + across.positions()[:, None, :])
    return _erased(batch, tf.add(key, (0, 1 << 32))) if "erase" in chosen else batch, (down, across)


def moved_boxes(boxes: tf.Tensor, moves: tuple[Move, ...], cell: tuple[int, int]) -> tf.Tensor:
    """Rows of left, top, right, bottom and class. A box whose centre leaves the map gets the class -1."""
    if not moves:
        return boxes
    edges, classes = [], boxes[..., 4]
    for axis, (side, offsets, flipped), pixels in zip((0, 1), moves[::-1], cell[::-1], strict=True):
        end = side * pixels
        low, high = (boxes[..., at] - tf.cast(offsets, tf.float32) * pixels for at in (axis, axis + 2))
        classes = tf.where(tf.abs(low + high - end) <= end, classes, -1)
        edges.append((tf.where(flipped, end - high, low), tf.where(flipped, end - low, high), end))
    corners = [tf.clip_by_value(pair[corner], 0, pair[2]) for corner in (0, 1) for pair in edges]
    return tf.stack([*corners, classes], axis=-1)


def _move(side: int, flip: bool, shift: float, flip_draw: tf.Tensor, shift_draw: tf.Tensor) -> Move:
    reach = max(1, round(shift * side)) if shift else 0
    return Move(
        side, tf.cast(shift_draw * (2 * reach + 1), tf.int64) - reach, flip_draw < (0.5 if flip else 0)
    )


def _erased(batch: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    """Random erasing (Zhong et al., 2020): a rectangle becomes zero, which is the mean."""
    chance, *draws = tf.unstack(tf.random.stateless_uniform((5, batch.shape[0], 1), key, alg="philox"))
    inside = []
    for side, size, place in zip(batch.shape[1:3], draws[:2], draws[2:], strict=True):
        length = ERASED_SIDE[0] + size * (ERASED_SIDE[1] - ERASED_SIDE[0])
        gaps = (np.arange(side, dtype=np.float32) + 0.5) / side - place * (1 - length)
        inside.append(((gaps >= 0) & (gaps < length)) | (side == 1))
    erased = (inside[0] & (chance < ERASED_SAMPLES))[:, :, None] & inside[1][:, None, :]
    return batch * tf.cast(~erased, tf.float32)[..., None]
