"""The part of the task that needs TensorFlow."""

import tensorflow as tf


def absolute_error(outputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.abs(outputs - targets), axis=-1)


def squared_error(outputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(outputs - targets), axis=-1)
