"""Training one network, from initial weights to what the int8 exporter needs."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf
from scipy.special import softmax

from tinypareto.data.preprocess.inputs import Inputs
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Softmax
from tinypareto.network.pruning import narrow
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.criterion import Criterion
from tinypareto.training import pruning
from tinypareto.training.calibration import Range, choose_ranges, range_owner, tightened
from tinypareto.training.checkpoint import Checkpoint
from tinypareto.training.examples import Examples
from tinypareto.training.forward import Forward, Rounding
from tinypareto.training.parameters import Floats, Layout, Weights, fold, initial, rates, without_batch_norm
from tinypareto.training.recipe import QAT_SHARE, Compression, Recipe
from tinypareto.training.step import DivergedError, Progress, Stepper
from tinypareto.training.suitability import Axes

if TYPE_CHECKING:
    from tinypareto.training.qat import FakeQuantization

__all__ = ["DivergedError", "Examples", "Trainer"]

CALIBRATION_SAMPLES = 512
TIGHTENING_SAMPLES = 256
INFERENCE_BATCH = 32


def _unrounded(index: int, values: tf.Tensor) -> tf.Tensor:
    return values


def _some(x: Inputs, count: int) -> Floats:
    return x[np.random.default_rng(0).permutation(len(x))[:count]]


class Trainer:
    """Traces its step once, then serves any number of folds. `architecture` is the one before pruning."""

    def __init__(
        self,
        architecture: Architecture,
        recipe: Recipe,
        compression: Compression,
        criterion: Criterion,
        axes: Axes | None = None,
    ) -> None:
        self._axes = axes or Axes()
        self._recipe, self._compression, self._criterion = recipe, compression, criterion
        self._wide = Layout(architecture, criterion.heads)
        self._narrow = Layout(narrow(architecture, compression.channel_pruning), criterion.heads)
        self._folded = Layout(without_batch_norm(self._narrow.architecture))
        self._wide_stepper, self._stepper = (
            Stepper(layout, recipe, criterion, partial(Forward, layout.architecture), self._axes)
            for layout in (self._wide, self._narrow)
        )

    def fit(self, examples: Examples, steps: int, seed: int, given: Weights | None = None) -> Checkpoint:
        """The whole schedule, pruning included. Raises `DivergedError` when the loss is not finite.

        `given` has the first values of some slots. All else, the optimizer's state too, begins afresh.
        """
        data = self._stepper.load(examples)
        peak = self._recipe.learning_rate
        progress = self._begin(steps, seed, given)
        if self._narrow.architecture != self._wide.architecture:
            self._wide_stepper.advance(
                progress, data, peak * rates(self._wide), int(pruning.CHANNELS_AT * steps)
            )
            parameters, _, square = progress.state
            # With Adam's squared gradient as the curvature, this is the loss that zeroing a parameter adds.
            saliency = parameters**2 * square
            progress.state = progress.state[:, pruning.surviving(self._wide, self._narrow, saliency)]
            progress.batch_moments.clear()
        live_rates = peak * rates(self._narrow)
        for step, share in pruning.sparsity_schedule(self._compression.magnitude_pruning, steps).items():
            self._stepper.advance(progress, data, live_rates, step)
            mask = pruning.magnitude_mask(self._narrow, progress.state[0], share)
            progress.state[0] *= mask
            live_rates *= mask
        self._stepper.advance(progress, data, live_rates, steps)
        return self._checkpoint(progress)

    def fit_part(
        self,
        examples: Examples,
        steps: int,
        seed: int,
        start: Checkpoint | None,
        until: int,
        given: Weights | None = None,
    ) -> Checkpoint:
        """The steps of `fit` from `start` up to `until`, with the same result. Pruning cannot be paused."""
        if start is None or start.state is None:
            progress = self._begin(steps, seed, given)
        else:
            progress = Progress(steps, seed, start.state, list(start.losses))
        data = self._stepper.load(examples)
        self._stepper.advance(progress, data, self._recipe.learning_rate * rates(self._narrow), until)
        return self._checkpoint(progress)

    def predict(self, checkpoint: Checkpoint, x: Inputs) -> Floats:
        """The float network's outputs, after any final softmax."""
        architecture = self._folded.architecture
        parts = [values[architecture.last] for values in self._infer(checkpoint, x)]
        outputs = np.concatenate([np.empty((0, *architecture.output_shape), np.float32), *parts])
        return softmax(outputs, axis=-1) if isinstance(architecture.nodes[-1].layer, Softmax) else outputs

    def calibrate(self, checkpoint: Checkpoint, x: Inputs, output: Range | None = None) -> TrainedNetwork:
        """Post-training quantization's ranges, from training inputs `x`. The `output` one may be given."""
        ranges = choose_ranges(
            self._folded.architecture, self._infer(checkpoint, _some(x, CALIBRATION_SAMPLES))
        )
        if output:
            ranges |= dict.fromkeys(self._folded.architecture.output_nodes, output)
        return self._trained(checkpoint.parameters, ranges)

    def tune_quantized(
        self, checkpoint: Checkpoint, examples: Examples, steps: int, seed: int, output: Range | None = None
    ) -> TrainedNetwork:
        """A short quantization-aware fine-tune. `steps` is the length of the float training."""
        from tinypareto.training.qat import tuning_rates

        quantization, stepper = self._quantized
        ranges = self.calibrate(checkpoint, examples.x, output).ranges
        ranges = self._tightened(checkpoint, _some(examples.x, TIGHTENING_SAMPLES), ranges)
        quantization.set_ranges(ranges)
        peak = tuning_rates(self._folded, checkpoint.parameters)
        if self._compression.magnitude_pruning:
            peak *= checkpoint.parameters != 0
        progress = Progress.start(checkpoint.parameters, ceil(QAT_SHARE * steps), seed)
        data = stepper.load(examples)
        stepper.advance(progress, data, peak, progress.steps)
        return self._trained(progress.state[0], ranges)

    def _tightened(self, checkpoint: Checkpoint, x: Floats, ranges: Mapping[int, Range]) -> dict[int, Range]:
        """Only a fine-tune can follow this: it teaches the network to do without the peaks."""
        architecture = self._folded.architecture

        def outputs(rounding: Rounding) -> Floats:
            return np.concatenate(
                [values[architecture.last] for values in self._infer(checkpoint, x, rounding)]
            )

        def error(tried: Mapping[int, Range]) -> float:
            def rounded(index: int, values: tf.Tensor) -> tf.Tensor:
                span = tried[range_owner(architecture, index)]
                return tf.quantization.fake_quant_with_min_max_vars(values, *span)

            return float(np.mean((outputs(rounded) - exact) ** 2))

        exact = outputs(_unrounded)
        return tightened(architecture, ranges, error)

    def _begin(self, steps: int, seed: int, given: Weights | None) -> Progress:
        return Progress.start(initial(self._wide, np.random.default_rng([seed, 0]), given), steps, seed)

    def _checkpoint(self, progress: Progress) -> Checkpoint:
        folded = fold(self._narrow, progress.state[0], progress.moments())
        paused = len(progress.losses) < progress.steps
        return Checkpoint(folded, np.array(progress.losses, np.float32), progress.state if paused else None)

    @cached_property
    def _quantized(self) -> tuple["FakeQuantization", Stepper]:
        from tinypareto.training.qat import FakeQuantization

        quantization = FakeQuantization(self._folded)
        return quantization, Stepper(
            self._folded, self._recipe, self._criterion, quantization.forward, self._axes
        )

    def _infer(
        self, checkpoint: Checkpoint, x: Inputs, rounding: Rounding = _unrounded
    ) -> Iterator[dict[int, tf.Tensor]]:
        """Every node's values, a batch at a time. It runs eagerly: a trace would cost more than it saves."""
        arrays = {
            slot: tf.constant(array) for slot, array in self._folded.split(checkpoint.parameters).items()
        }
        for at in range(0, len(x), INFERENCE_BATCH):
            forward = Forward(self._folded.architecture, arrays, rounding=rounding)
            forward.run(tf.constant(x[at : at + INFERENCE_BATCH]))
            yield forward.values

    def _trained(self, parameters: Floats, ranges: Mapping[int, Range]) -> TrainedNetwork:
        arrays, architecture = self._folded.split(parameters.copy()), self._narrow.architecture
        kernels = {index: arrays[index, "kernel"] for index in self._folded.weighted}
        biases = {
            index: arrays.get((index, "bias"), np.zeros(architecture.nodes[index].shape[-1], np.float32))
            for index in kernels
        }
        return TrainedNetwork(architecture, kernels, biases, ranges)
