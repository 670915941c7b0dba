"""The part of the task that needs TensorFlow. Boxes are matched here, after augmentation has moved them.

Targets are (samples, boxes, 5) in the input's pixels, and the class of no box is -1.
"""

from collections.abc import Sequence

import tensorflow as tf

from tinypareto.objectives.detection.anchors import Level, anchor_table
from tinypareto.objectives.detection.decoder import CENTRE_GAIN, PRIOR_LOGIT, SIZE_GAIN

MATCH_IOU = 0.5
NEGATIVES_A_POSITIVE = 3
SPREAD = 0.2  # the deviation of a heat map's peak, as a share of the box's side


def ssd_loss(outputs: tf.Tensor, targets: tf.Tensor, levels: Sequence[Level], alpha: float) -> tf.Tensor:
    """An anchor learns the box that it overlaps by half, and each box has at least its best anchor."""
    anchors = _Anchors(outputs, targets, levels)
    iou = anchors.overlaps()
    own = anchors.best_for_each_box(iou - 1e-3 * anchors.distances())  # of equal overlaps, the centred one
    closeness = iou + own
    positive = tf.cast(tf.reduce_max(closeness, axis=2) >= MATCH_IOU, tf.float32)
    matched = anchors.matched(closeness)
    wrong = tf.nn.sigmoid_cross_entropy_with_logits(
        anchors.classes(matched) * positive[..., None], anchors.logits
    )
    wrong, count = tf.reduce_sum(wrong, axis=-1), tf.reduce_sum(positive, axis=1)
    # Hard negatives: the worst few. An empty image still teaches as if it had one object.
    negatives = tf.sort(wrong * (1 - positive), direction="DESCENDING")
    hard = (
        tf.range(negatives.shape[1], dtype=tf.float32) < NEGATIVES_A_POSITIVE * tf.maximum(count, 1)[:, None]
    )
    total = (wrong + alpha * anchors.misplacement(matched)) * positive + negatives * tf.cast(hard, tf.float32)
    return tf.reduce_sum(total, axis=1) / tf.maximum(tf.reduce_mean(count), 1)


def heatmap_loss(outputs: tf.Tensor, targets: tf.Tensor, levels: Sequence[Level], alpha: float) -> tf.Tensor:
    """CenterNet's focal loss (Zhou et al., 2019). The cells around a peak learn its box too."""
    anchors = _Anchors(outputs, targets, levels)
    distances = anchors.distances()
    peaks = anchors.best_for_each_box(-distances)
    heat = tf.maximum(tf.exp(-distances / (2 * SPREAD**2)) * anchors.real, peaks)
    matched, warmth = anchors.matched(heat), tf.reduce_max(heat, axis=2)
    peak, near = (anchors.classes(matched) * each[..., None] for each in (tf.reduce_max(peaks, 2), warmth))
    score = tf.sigmoid(anchors.logits)
    focal = peak * (1 - score) ** 2 * tf.nn.softplus(-anchors.logits)
    focal += tf.square(tf.square(1 - near)) * score**2 * tf.nn.softplus(anchors.logits)
    objects, weight = (tf.maximum(tf.reduce_mean(tf.reduce_sum(each, (1, 2))), 1) for each in (peaks, heat))
    place = tf.reduce_sum(anchors.misplacement(matched) * warmth, axis=1)
    return tf.reduce_sum(focal, axis=(1, 2)) / objects + alpha * place / weight


class _Anchors:
    """A batch's anchors beside its boxes. Pairs of them are (samples, anchors, boxes)."""

    def __init__(self, outputs: tf.Tensor, targets: tf.Tensor, levels: Sequence[Level]) -> None:
        table = anchor_table(levels)
        self._centre, self._size, self._unit = table.swapaxes(0, 1)
        rows = tf.reshape(outputs, (outputs.shape[0], len(table), -1))
        self._offsets, self.logits = rows[..., :4], rows[..., 4:] + PRIOR_LOGIT
        self._targets = targets
        self._low, self._high = targets[:, None, :, :2], targets[:, None, :, 2:4]
        self.real = tf.cast(targets[:, None, :, 4] >= 0, tf.float32)

    def overlaps(self) -> tf.Tensor:
        low, high = ((self._centre + side * self._size / 2)[:, None] for side in (-1, 1))
        shared = tf.reduce_prod(tf.nn.relu(tf.minimum(high, self._high) - tf.maximum(low, self._low)), -1)
        areas = tf.reduce_prod(self._high - self._low, -1) + self._size.prod(axis=-1, keepdims=True)
        return shared / (areas - shared) * self.real

    def distances(self) -> tf.Tensor:
        """Squared, between centres, in sides of the box."""
        gaps = (self._low + self._high) / 2 - self._centre[:, None]
        return tf.reduce_sum(tf.square(gaps / tf.maximum(self._high - self._low, 1)), axis=-1)

    def best_for_each_box(self, fit: tf.Tensor) -> tf.Tensor:
        return tf.one_hot(tf.argmax(fit, axis=1), len(self._centre), axis=1) * self.real

    def matched(self, fit: tf.Tensor) -> tf.Tensor:
        """The box that fits each anchor best: (samples, anchors, 5)."""
        return tf.gather(self._targets, tf.argmax(fit, axis=2), batch_dims=1)

    def classes(self, matched: tf.Tensor) -> tf.Tensor:
        return tf.one_hot(tf.cast(matched[..., 4], tf.int32), self.logits.shape[-1])

    def misplacement(self, matched: tf.Tensor) -> tf.Tensor:
        """The smooth L1 loss of each anchor's offsets."""
        low, high = matched[..., :2], matched[..., 2:4]
        centre = ((low + high) / 2 - self._centre) / self._unit * CENTRE_GAIN
        size = tf.math.log(tf.maximum(high - low, 0.1) / self._size) * SIZE_GAIN
        error = tf.abs(self._offsets - tf.concat([centre, size], axis=-1))
        return tf.reduce_sum(tf.where(error < 1, error**2 / 2, error - 0.5), axis=-1)
