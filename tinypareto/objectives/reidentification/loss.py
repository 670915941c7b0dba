"""The part of the task that needs TensorFlow."""

from collections.abc import Sequence

import tensorflow as tf


def identity_losses(
    outputs: tf.Tensor,
    targets: tf.Tensor,
    features: tf.Tensor,
    heads: Sequence[tf.Tensor],
    weights: tuple[float, float, float],
    margin: float,
    smoothing: float,
) -> tf.Tensor:
    """Cross-entropy on the embedding; the triplet and the centre loss on the features before its batch norm.

    A quantization-aware fine-tune has no `heads`, and so the triplet loss alone.
    """
    outputs, features = (tf.reshape(values, (targets.shape[0], -1)) for values in (outputs, features))
    identities = tf.cast(targets[:, 0], tf.int32)
    triplet = _hardest_triplet(features, identities, margin)
    if not heads:
        return triplet
    classifier, centres = heads
    count = classifier.shape[1]
    wanted = tf.one_hot(identities, count) * (1 - smoothing) + smoothing / count
    identity = -tf.reduce_sum(wanted * tf.nn.log_softmax(outputs @ classifier), axis=-1)
    centre = tf.reduce_sum(tf.square(features - tf.one_hot(identities, count) @ centres), axis=-1) / 2
    return weights[0] * identity + weights[1] * triplet + weights[2] * centre


def _hardest_triplet(features: tf.Tensor, identities: tf.Tensor, margin: float) -> tf.Tensor:
    """Each sample's farthest match against its nearest stranger (Hermans et al., 2017)."""
    products = tf.matmul(features, features, transpose_b=True)
    squares = tf.linalg.diag_part(products)
    distances = tf.sqrt(tf.maximum(squares[:, None] + squares - 2 * products, 1e-6))
    same = identities[:, None] == identities
    farthest = tf.reduce_max(tf.where(same, distances, 0), axis=1)
    return tf.nn.relu(farthest - tf.reduce_min(tf.where(same, 1e9, distances), axis=1) + margin)
