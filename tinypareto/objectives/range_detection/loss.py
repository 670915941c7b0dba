"""The part of the task that needs TensorFlow. A segment is (presence, centre, height)."""

import tensorflow as tf

LEAST_HEIGHT = 0.04  # in segments; the square root goes on below it as its tangent, to keep a gradient


def squared_error(outputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(tf.reshape(outputs, tf.shape(targets)) - targets), axis=(1, 2))


def yolo_loss(outputs: tf.Tensor, targets: tf.Tensor, coord: float, obj: float, noobj: float) -> tf.Tensor:
    presence, centre, height = tf.unstack(tf.reshape(outputs, (-1, *targets.shape[1:])), axis=-1)
    present, true_centre, true_height = tf.unstack(targets, axis=-1)
    place = tf.square(centre - true_centre) + tf.square(_root(height) - _root(true_height))
    doubt = tf.square(presence - present)
    return tf.reduce_sum(present * (coord * place + obj * doubt) + (1 - present) * noobj * doubt, axis=-1)


def _root(height: tf.Tensor) -> tf.Tensor:
    below = tf.minimum(height - LEAST_HEIGHT, 0)
    return tf.sqrt(height - below) + below / (2 * LEAST_HEIGHT**0.5)
