"""A worker's data and traced trainer, which it keeps warm between jobs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np

from tinypareto.data.preprocess.cache import PreparedCache
from tinypareto.data.preprocess.inputs import Inputs, in_blocks
from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.deploy.backend import Backend, Model
from tinypareto.deploy.backends import BACKENDS
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.task import Array, Decoder
from tinypareto.runners.jobs import Problem
from tinypareto.search_spaces.candidate import Candidate
from tinypareto.search_spaces.imagenet import sliced
from tinypareto.training.checkpoint import Checkpoint
from tinypareto.training.parameters import Layout, Weights, without_batch_norm
from tinypareto.training.suitability import Axes
from tinypareto.training.trainer import Examples, Trainer


@dataclass(frozen=True)
class Fit:
    """A candidate trained on some rows, with the preprocessing statistics of those rows alone."""

    problem: Problem
    candidate: Candidate
    decoder: Decoder
    trainer: Trainer
    source: Callable[[Array], Inputs]  # of any rows
    preprocess: FittedPipeline
    rows: Array
    steps: int
    seed: int
    checkpoint: Checkpoint

    def inputs(self, rows: Array) -> Array:
        return self.source(rows)[:]

    def predict_float(self, rows: Array) -> Array:
        return self.decoder.decode(self.trainer.predict(self.checkpoint, self.source(rows)))

    def predict_shipped(self, model: Model, rows: Array) -> Array:
        """With the exported files, in the runtime's own precision."""
        outputs = [self.backend.run(model, block) for block in in_blocks(self.source(rows))]
        return self.decoder.decode(np.concatenate(outputs))

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.problem.experiment.target.runtime]

    def export(self, *, qat: bool) -> Model:
        target = self.problem.experiment.target
        return self.backend.write(self._with_ranges(qat) if target.int8 else self._as_trained(), target)

    def _as_trained(self) -> TrainedNetwork:
        architecture = self.candidate.shipped
        arrays = Layout(without_batch_norm(architecture)).split(self.checkpoint.parameters)
        kernels, biases = (
            {node: array for (node, role), array in arrays.items() if role == wanted}
            for wanted in ("kernel", "bias")
        )
        return TrainedNetwork(architecture, kernels, biases, ranges={})

    def _with_ranges(self, qat: bool) -> TrainedNetwork:
        x, output = self.source(self.rows), self.decoder.output_range
        if qat:
            examples = Examples(
                x,
                *self.candidate.task.encode(self.problem.dataset.y[self.rows], self.decoder),
                self.preprocess.units(),
            )
            return self.trainer.tune_quantized(self.checkpoint, examples, self.steps, self.seed, output)
        return self.trainer.calibrate(self.checkpoint, x, output)


class Workbench:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.prepared = PreparedCache(problem.dataset.x)
        self._trainer = lru_cache(maxsize=1)(_trace)
        self._earlier: Workbench | None = None
        self._retrained: dict[bytes, Weights] = {}  # by the rows of the earlier data

    def fit(
        self, candidate: Candidate, rows: Array, saved: bytes | None = None, repeat: int = 0, share: float = 1
    ) -> Fit:
        """Train on `rows` up to a `share` of the steps, going on from what such a training has `saved`."""
        dataset, (preprocess, source) = self.problem.dataset, self.prepared.fit(candidate.pipeline, rows)
        decoder = candidate.decoder(dataset, rows)
        trainer = self._trainer(candidate, candidate.task.criterion(decoder, candidate.architecture))
        steps = candidate.recipe.steps_for(len(rows))
        entropy = [int(candidate.key, 16), self.problem.experiment.seed, int(rows.sum()), repeat]
        seed, until = int(np.random.default_rng(entropy).integers(2**31)), ceil(share * steps)
        checkpoint = None if saved is None else Checkpoint.from_bytes(saved)
        if checkpoint is None or len(checkpoint.losses) < until:
            targets = candidate.task.encode(dataset.y[rows], decoder)
            examples = Examples(source(rows), *targets, preprocess.units())
            given = self._first_weights(candidate, rows) if checkpoint is None else None
            if checkpoint is None and share == 1:
                checkpoint = trainer.fit(examples, steps, seed, given)
            else:
                checkpoint = trainer.fit_part(examples, steps, seed, checkpoint, until, given)
        return Fit(
            self.problem, candidate, decoder, trainer, source, preprocess, rows, steps, seed, checkpoint
        )

    def _first_weights(self, candidate: Candidate, rows: Array) -> Weights | None:
        if candidate.pretrained:
            source, layers = candidate.pretrained
            return sliced(self.problem.pretrained[source], candidate.architecture, layers)
        return self._inherited(rows) if candidate.inherits else None

    def _inherited(self, rows: Array) -> Weights:
        """Weights for the body that have seen nothing that a training on `rows` holds out."""
        origin = self.problem.origin
        assert origin is not None
        lineage = origin.lineage
        if lineage is None or len(own := lineage.unseen(self.problem.dataset, rows)) == len(lineage.rows):
            return origin.weights
        if len(own) < 2:  # all that it learned from is held out
            return {}
        if self._earlier is None:
            self._earlier = Workbench(replace(self.problem, dataset=lineage.dataset, origin=None))
            if lineage.dataset.x is self.problem.dataset.x:
                self._earlier.prepared = self.prepared
        if (key := own.tobytes()) not in self._retrained:
            folded = self._earlier.fit(lineage.candidate, own).checkpoint.parameters
            arrays = Layout(without_batch_norm(lineage.candidate.shipped)).split(folded)
            self._retrained[key] = {slot: arrays[slot] for slot in origin.weights}
        return self._retrained[key]


def _trace(candidate: Candidate, criterion: Criterion) -> Trainer:
    axes = Axes.of(candidate.pipeline)
    return Trainer(candidate.architecture, candidate.recipe, candidate.compression, criterion, axes)
