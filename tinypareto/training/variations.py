"""Augmentations of a drawn batch. Each draws anew for every sample, from the step's key alone."""

from math import radians

import numpy as np
import tensorflow as tf

from tinypareto.data.preprocess.short_time import NEPERS_PER_DB
from tinypareto.training.recipe import STRENGTHS, Recipe
from tinypareto.training.suitability import Axes

# Row i is the matrix of the cross product with unit vector i.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9).astype(np.float32)


def varied(x: tf.Tensor, recipe: Recipe, key: tf.Tensor, axes: Axes, units: tf.Tensor) -> tf.Tensor:
    """`units` are those of `FittedPipeline.units`. The sensor's own values turn and scale, not z-scores."""
    each = (x.shape[0], *[1] * (x.shape.rank - 1))

    def either_way(name: str) -> tf.Tensor:
        return _uniform(each, key, name, -1) * getattr(recipe, name)

    chosen = set(recipe.augment)
    if "stretch" in chosen:
        x = _stretched(x, axes.time, tf.exp(either_way("stretch")))
    if "rotate" in chosen:
        x = _rotated(x - units[0], units[1], radians(recipe.rotate), key) + units[0]
    if "scale" in chosen:
        x = (x - units[0]) * tf.exp(either_way("scale")) + units[0]
    if "gain" in chosen:
        x += either_way("gain") * NEPERS_PER_DB * units[1]
    if "contrast" in chosen:
        mean = tf.reduce_mean(x, (1, 2, 3), keepdims=True)
        x = (x - mean) * tf.exp(either_way("contrast")) + mean
    if "brightness" in chosen:
        x += either_way("brightness")
    if "noise" in chosen:
        x += tf.random.stateless_normal(x.shape, _own(key, "noise"), stddev=recipe.noise, alg="philox")
    for name, axis in (("mask_time", axes.time), ("mask_frequency", axes.frequency)):
        if name in chosen:
            x = _masked(x, axis, getattr(recipe, name), _uniform((2, *each), key, name))
    return x


def mixed(
    x: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor, most: float, key: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Mixup (Zhang et al., 2018): each sample takes a share of up to `most` from its neighbour."""
    count = x.shape[0]
    shares, others = _uniform((count,), key, "mixup") * most, np.roll(np.arange(count), 1)

    def blend(values: tf.Tensor, share: tf.Tensor) -> tf.Tensor:
        share = tf.reshape(share, (count, *[1] * (values.shape.rank - 1)))
        return values + share * (tf.gather(values, others) - values)

    weight = blend(weights, shares)  # each part of a target keeps the weight of its class
    return blend(x, shares), blend(targets, shares * tf.gather(weights, others) / weight), weight


def _own(key: tf.Tensor, name: str) -> tf.Tensor:
    """Flips and shifts have the step's key itself, and erasing has the next."""
    return tf.add(key, (0, (2 + STRENGTHS.index(name)) << 32))


def _uniform(shape: tuple[int, ...], key: tf.Tensor, name: str, low: float = 0) -> tf.Tensor:
    return tf.random.stateless_uniform(shape, _own(key, name), low, 1, alg="philox")


def _rotated(x: tf.Tensor, unit: tf.Tensor, most: float, key: tf.Tensor) -> tf.Tensor:
    """All of a sample's triples turn together, as the sensors of one device do, about any axis."""
    count, channels = x.shape[0], x.shape[-1]
    height, around, share = tf.unstack(_uniform((3, count, 1), key, "rotate", -1))
    radius, around, angle = tf.sqrt(1 - tf.square(height)), around * np.pi, share[:, :, None] * most
    axis = tf.concat([radius * tf.cos(around), radius * tf.sin(around), height], 1)
    cross = tf.reshape(axis @ _CROSS, (count, 3, 3))
    turn = np.eye(3, dtype=np.float32) + tf.sin(angle) * cross + (1 - tf.cos(angle)) * (cross @ cross)
    gain, triples = tf.reshape(unit, (-1, channels))[0], channels // 3
    blocks = np.kron(np.eye(triples), np.ones((3, 3))).astype(np.float32) * (gain / gain[:, None])
    matrix = tf.tile(turn, (1, triples, triples)) * blocks
    return tf.reshape(tf.reshape(x, (count, -1, channels)) @ matrix, x.shape)


def _stretched(x: tf.Tensor, axis: int | None, speeds: tf.Tensor) -> tf.Tensor:
    """About the middle, with linear interpolation. The edge is repeated."""
    if axis:
        return tf.transpose(_stretched(tf.transpose(x, (0, 2, 1, 3)), 0, speeds), (0, 2, 1, 3))
    count, side = x.shape[:2]
    offsets = np.arange(side, dtype=np.float32)[:, None, None] - (side - 1) / 2
    places = tf.clip_by_value(offsets * speeds + (side - 1) / 2, 0, side - 1)
    before = tf.cast(places[:, :, 0, 0], tf.int32)
    rows, starts = tf.reshape(x, (-1, *x.shape[2:])), np.arange(count, dtype=np.int32)[:, None] * side
    first, second = (tf.gather(rows, starts + at) for at in (before, tf.minimum(before + 1, side - 1)))
    return first + (places - tf.floor(places)) * (second - first)


def _masked(x: tf.Tensor, axis: int | None, most: float, draws: tf.Tensor) -> tf.Tensor:
    """As in SpecAugment (Park et al., 2019): a stripe becomes zero, which is the mean."""
    side, length = x.shape[2 if axis else 1], draws[0] * most
    middles = ((np.arange(side, dtype=np.float32) + 0.5) / side).reshape((-1, 1) if axis else (-1, 1, 1))
    gaps = middles - draws[1] * (1 - length)
    return x * tf.cast((gaps < 0) | (gaps >= length), tf.float32)
