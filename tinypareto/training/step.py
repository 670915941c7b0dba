"""The one training step, for every task, and the loop that repeats it."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from math import cos, isfinite, pi, sqrt
from typing import Any

import numpy as np
import tensorflow as tf

from tinypareto.objectives.criterion import Criterion
from tinypareto.training.batches import batch_indices, draw_batch, identity_batches, moved_boxes
from tinypareto.training.examples import Examples, Feed
from tinypareto.training.forward import Forward, stem_length
from tinypareto.training.parameters import Floats, Layout, Slot
from tinypareto.training.recipe import Recipe
from tinypareto.training.suitability import Axes
from tinypareto.training.variations import mixed, varied

MakeForward = Callable[[Mapping[Slot, tf.Tensor], tf.Tensor | None], Forward]
Tensors = list[tf.Tensor]

WARM_UP = 0.1  # as a share of the steps
BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-8
MOMENT_STEPS = 16


class DivergedError(ArithmeticError):
    """The loss is no longer a number."""


@dataclass
class Progress:
    """A training under way."""

    steps: int
    seed: int
    state: Floats  # (3, parameters): the parameters, and Adam's means of the gradient and of its square
    losses: list[float] = field(default_factory=list)  # one for each step taken
    batch_moments: deque[tf.Tensor] = field(init=False)

    def __post_init__(self) -> None:
        self.batch_moments = deque(maxlen=min(MOMENT_STEPS, 1 + self.steps // 8))

    @classmethod
    def start(cls, parameters: Floats, steps: int, seed: int) -> "Progress":
        return cls(steps, seed, np.stack([parameters, np.zeros_like(parameters), np.zeros_like(parameters)]))

    def moments(self) -> Floats:
        """Batch norm's statistics over the last steps, where the learning rate is close to zero.

        A moving average would still remember its start after a short training.
        """
        return np.mean(self.batch_moments, axis=0)


def schedule(step: int, steps: int) -> float:
    """The share of the peak learning rate: a linear warm-up, then a cosine down to zero."""
    return min(1, (step + 1) / (WARM_UP * steps)) * (1 + cos(pi * step / steps)) / 2


class Stepper:
    """The traced step of one network. The data is an argument, so one trace serves folds of any size."""

    def __init__(
        self, layout: Layout, recipe: Recipe, criterion: Criterion, make_forward: MakeForward, axes: Axes
    ) -> None:
        self._layout, self._recipe, self._criterion = layout, recipe, criterion
        self._make_forward, self._axes = make_forward, axes
        # A maximum of turned or blended values is not the turned or blended maximum.
        self._stem = stem_length(
            layout.architecture, linear=bool({"rotate", "gain", "mixup"} & {*recipe.augment})
        )
        self._traced: Any = None

    def load(self, examples: Examples) -> Feed:
        return Feed(examples, partial(self._make_forward({}, None).run, last=self._stem))

    def advance(self, progress: Progress, feed: Feed, rates: Floats, until: int) -> None:
        """Train up to the step `until`. `rates` is each parameter's peak learning rate; zero freezes it."""
        first = len(progress.losses)
        if each := self._criterion.same_identity:
            identities = feed.examples.targets[:, 0].astype(int)
            batches = identity_batches(identities, self._recipe.batch_size, each, progress.seed, first)
        else:
            batches = batch_indices(len(feed.examples.x), self._recipe.batch_size, progress.seed, first)
        kernels = self._layout.join({(index, "kernel"): 1 for index in self._layout.weighted})
        state = [tf.constant(row) for row in progress.state]
        peaks = [tf.constant(rates), tf.constant(rates * kernels * self._recipe.weight_decay)]
        for step, (indices, *data) in enumerate(
            feed.arguments(islice(batches, max(until - first, 0))), first
        ):
            share = schedule(step, progress.steps)
            unbias = sqrt(1 - BETA_2 ** (step + 1)) / (1 - BETA_1 ** (step + 1))
            pace = tf.constant(np.array([share * unbias, share], np.float32))
            key = tf.constant(np.array([step, progress.seed], np.int64))
            arguments = [*state, *peaks, pace, key, indices]
            self._traced = self._traced or self._trace(arguments, data)
            # A flat call skips the checking of arguments, which costs more than a small network's step.
            *state, loss, moments = self._traced.inference_fn.call_flat(
                *arguments, *data, *self._traced.captured_inputs
            )
            progress.losses.append(float(loss))
            progress.batch_moments.append(moments)
            if not isfinite(progress.losses[-1]):
                raise DivergedError(f"the loss became {progress.losses[-1]} at step {step + 1}")
        progress.state = np.stack(state)

    def _trace(self, arguments: Tensors, data: Tensors) -> Any:
        fixed = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in arguments]
        any_length = [tf.TensorSpec((None, *tensor.shape[1:])) for tensor in data]
        return tf.function(self._step, autograph=False).get_concrete_function([*fixed, *any_length])

    def _step(self, arguments: Tensors) -> Tensors:
        parameters, mean, square, rates, decay, pace, key, indices, x, targets, weights, units = arguments
        parts = zip(self._layout.shapes.items(), tf.split(parameters, self._layout.sizes), strict=True)
        arrays = {slot: tf.reshape(part, shape) if len(shape) > 1 else part for (slot, shape), part in parts}
        forward = self._make_forward(arrays, key)
        batch, moves = draw_batch(x, indices, self._recipe, key)
        batch = varied(batch, self._recipe, key, self._axes, units)
        targets, weights = tf.gather(targets, indices), tf.gather(weights, indices)
        if "mixup" in self._recipe.augment:
            batch, targets, weights = mixed(batch, targets, weights, self._recipe.mixup, key)
        outputs = forward.run(batch, first=self._stem)
        criterion, settings = self._criterion, dict(self._criterion.settings)
        if criterion.boxes:
            targets = moved_boxes(targets, moves, self._layout.architecture.stride(self._stem))
        if criterion.features is not None:
            settings["features"] = forward.values[criterion.features]
        if criterion.heads:
            settings["heads"] = [arrays[slot] for slot in self._layout.heads]
        loss = tf.reduce_mean(criterion.loss(outputs, targets, **settings) * weights)
        (gradient,) = tf.gradients(loss, parameters)
        mean = BETA_1 * mean + (1 - BETA_1) * gradient
        square = BETA_2 * square + (1 - BETA_2) * tf.square(gradient)
        adam_share, decay_share = tf.unstack(pace)
        change = (
            mean * tf.math.rsqrt(square + EPSILON**2) * rates * adam_share + parameters * decay * decay_share
        )
        return [parameters - change, mean, square, loss, tf.concat([tf.zeros(0), *forward.moments], 0)]
