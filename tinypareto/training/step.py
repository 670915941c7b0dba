"""The one training step, for every task, and the loop that repeats it."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import cos, isfinite, pi, sqrt

import numpy as np
import tensorflow as tf

from tinypareto.training.batches import batch_indices, draw_batch
from tinypareto.training.forward import Forward, stem_length
from tinypareto.training.parameters import Floats, Layout, Moments, Slot
from tinypareto.training.recipe import Recipe

# (outputs before any final softmax, targets) -> the loss of each sample
Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
MakeForward = Callable[[Mapping[Slot, tf.Tensor], tf.Tensor | None], Forward]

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
    batch_moments: deque[dict[int, tuple[tf.Tensor, tf.Tensor]]] = field(init=False)

    def __post_init__(self) -> None:
        self.batch_moments = deque(maxlen=min(MOMENT_STEPS, 1 + self.steps // 8))

    @classmethod
    def start(cls, parameters: Floats, steps: int, seed: int) -> "Progress":
        return cls(steps, seed, np.stack([parameters, np.zeros_like(parameters), np.zeros_like(parameters)]))

    def moments(self) -> Moments:
        """Batch norm's statistics over the last steps, where the learning rate is close to zero.

        A moving average would still remember its start after a short training.
        """
        pooled = {}
        for index in self.batch_moments[0]:
            means, variances = np.array([batch[index] for batch in self.batch_moments]).swapaxes(0, 1)
            pooled[index] = (means.mean(0), variances.mean(0))
        return pooled


def schedule(step: int, steps: int) -> float:
    """The share of the peak learning rate: a linear warm-up, then a cosine down to zero."""
    return min(1, (step + 1) / (WARM_UP * steps)) * (1 + cos(pi * step / steps)) / 2


class Stepper:
    """The traced step of one network. The data is an argument, so one trace serves folds of any size."""

    def __init__(self, layout: Layout, recipe: Recipe, loss: Loss, make_forward: MakeForward) -> None:
        self._layout, self._recipe, self._loss, self._make_forward = layout, recipe, loss, make_forward
        self._stem = stem_length(layout.architecture)
        self._decay = layout.join({(index, "kernel"): recipe.weight_decay for index in layout.weighted})
        self._traced: Callable[..., tuple[tf.Tensor, ...]] | None = None

    def load(self, x: Floats, targets: Floats, weights: Floats) -> tuple[tf.Tensor, ...]:
        """The examples as tensors, with the opening pools applied."""
        forward = self._make_forward({}, None)
        parts = [forward.run(tf.constant(x[at : at + 64]), last=self._stem) for at in range(0, len(x), 64)]
        return tf.concat(parts, 0), tf.constant(targets), tf.constant(weights / weights.mean())

    def advance(self, progress: Progress, data: tuple[tf.Tensor, ...], rates: Floats, until: int) -> None:
        """Train up to the step `until`. `rates` is each parameter's peak learning rate; zero freezes it."""
        first = len(progress.losses)
        batches = batch_indices(len(data[0]), self._recipe.batch_size, progress.seed, first)
        state, peak = [tf.constant(row) for row in progress.state], tf.constant(rates)
        for step in range(first, until):
            unbias = sqrt(1 - BETA_2 ** (step + 1)) / (1 - BETA_1 ** (step + 1))
            pace = np.array([schedule(step, progress.steps), unbias], np.float32)
            key = np.array([step, progress.seed], np.int64)
            arguments = (*state, peak, *map(tf.constant, (pace, key, next(batches))), *data)
            if self._traced is None:
                self._traced = self._trace(arguments, data)
            *state, loss, moments = self._traced(*arguments)
            progress.losses.append(float(loss))
            progress.batch_moments.append(moments)
            if not isfinite(progress.losses[-1]):
                raise DivergedError(f"the loss became {progress.losses[-1]} at step {step + 1}")
        progress.state = np.stack(state)

    def _trace(
        self, arguments: tuple[tf.Tensor, ...], data: tuple[tf.Tensor, ...]
    ) -> Callable[..., tuple[tf.Tensor, ...]]:
        fixed = [tf.TensorSpec.from_tensor(tensor) for tensor in arguments[: -len(data)]]
        any_length = [tf.TensorSpec((None, *tensor.shape[1:])) for tensor in data]
        return tf.function(self._step, autograph=False).get_concrete_function(*fixed, *any_length)

    def _step(self, parameters, mean, square, rates, pace, key, indices, x, targets, weights):  # type: ignore[no-untyped-def]
        layout = self._layout
        parts = zip(layout.shapes.items(), tf.split(parameters, layout.sizes), strict=True)
        forward = self._make_forward({slot: tf.reshape(part, shape) for (slot, shape), part in parts}, key)
        outputs = forward.run(draw_batch(x, indices, self._recipe, key), first=self._stem)
        loss = tf.reduce_mean(self._loss(outputs, tf.gather(targets, indices)) * tf.gather(weights, indices))
        (gradient,) = tf.gradients(loss, parameters)
        mean = BETA_1 * mean + (1 - BETA_1) * gradient
        square = BETA_2 * square + (1 - BETA_2) * tf.square(gradient)
        share, unbias = tf.unstack(pace)
        direction = unbias * mean * tf.math.rsqrt(square + EPSILON**2) + self._decay * parameters
        return parameters - share * rates * direction, mean, square, loss, forward.moments
