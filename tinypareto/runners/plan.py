"""An experiment joined with its data: everything that is settled before the first training."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from subprocess import DEVNULL

import numpy as np

from tinypareto.constraints.limits import Limits
from tinypareto.data.dataset import Dataset
from tinypareto.data.loading import load_dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.preprocess.rate import at_rate
from tinypareto.data.splits import make_splits
from tinypareto.errors import UserError
from tinypareto.experiment.settings import Baseline, Experiment
from tinypareto.experiment.spaces import parse_space
from tinypareto.objectives.task import Array, Scores
from tinypareto.runners.catalogue import Catalogue, Priced
from tinypareto.runners.inheritance import inherit
from tinypareto.runners.jobs import Problem
from tinypareto.runners.origin import Origin
from tinypareto.runners.processes import start_module
from tinypareto.search_spaces.defaults import default_space
from tinypareto.search_spaces.imagenet import load_weights
from tinypareto.search_spaces.networks import BASELINE
from tinypareto.search_spaces.space import Space, pipeline_for
from tinypareto.store.files import npz_bytes
from tinypareto.store.folder import PREVIEWS, RUN, SAMPLES, read_record
from tinypareto.store.records import DataSummary, Overview

PREVIEWED = 12

_start = partial(start_module, stderr=DEVNULL)


@dataclass(frozen=True)
class Plan:
    problem: Problem
    catalogue: Catalogue

    @classmethod
    def make(cls, experiment: Experiment, folder: Path | None = None) -> "Plan":
        """For a run in `folder`. With no `space`, one that has begun keeps the space that it got."""
        if folder and not (experiment.space or experiment.start_from) and (folder / RUN).exists():
            recorded = read_record(folder).experiment["space"]
            if "hypermodel" not in str(recorded):  # which no default is, and which would run code
                experiment = replace(experiment, space=parse_space(recorded))
        experiment, dataset, origin = with_data(experiment)
        space = make_space(experiment, dataset, origin)
        fixed = {name: _baseline_space(name, own, space) for name, own in experiment.baselines.items()}
        space = replace(space, baselines=fixed)
        baselines = {
            name: replace(own, space=fixed[name].family) for name, own in experiment.baselines.items()
        }
        experiment = replace(experiment, space=space.family, baselines=baselines)
        splits = make_splits(dataset, experiment.data, experiment.validation, experiment.seed)
        catalogue = Catalogue(space, experiment)
        pretrained = {source: load_weights(source) for source in space.weight_sources}
        return cls(Problem(experiment, dataset, splits, origin, pretrained), catalogue)

    @cached_property
    def baseline(self) -> Priced | None:
        """The linear model, unless it breaks a limit."""
        linear = (self.catalogue.space.baseline(priced.params) for priced in self.catalogue.starters)
        return next((found for params in linear for found in self.catalogue.fitting([params])), None)

    @cached_property
    def baselines(self) -> list[Priced]:
        """The experiment's own, whether or not they fit."""
        found = []
        for name in self.catalogue.space.baselines:
            if isinstance(priced := self.catalogue.price({BASELINE: name}), UserError):
                raise UserError(str(priced), ("baselines", name))
            found.append(priced)
        return found

    @cached_property
    def overview(self) -> Overview:
        experiment, space = self.problem.experiment, self.catalogue.space
        runtimes = tuple(target.runtime for target in experiment.targets)
        return Overview(
            name=experiment.name,
            device=experiment.target.device.name,
            runtime=experiment.target.runtime,
            runtimes=runtimes if len(runtimes) > 1 else (),
            metric=experiment.metric,
            costs=experiment.costs,
            limits=experiment.limits.bounds(),
            family=space.family.name,
            knobs={name: str(knob) for name, knob in space.knobs.items()},
            data=self._data_summary(),
            survey=self.catalogue.survey(),
            seed=experiment.seed,
            task=experiment.task.kind.name,
            baselines={priced.params[BASELINE]: priced.cost for priced in self.baselines},
        )

    def sample_files(self) -> dict[str, bytes]:
        """What reports need to know of the data, since they read the run folder alone."""
        dataset, splits = self.problem.dataset, self.problem.splits
        validation = self.problem.validated_rows
        optional = {"groups": dataset.groups, "strata": dataset.bands}
        columns = {name: column for name, column in optional.items() if column is not None}
        by_class = splits.development[np.argsort(dataset.strata[splits.development], kind="stable")]
        rows = np.unique(by_class[np.linspace(0, len(by_class) - 1, PREVIEWED).astype(int)])
        pipeline = self._typical.candidate.pipeline
        previews = pipeline.prepare(dataset.x[rows]).astype(np.float32)
        return {
            SAMPLES: npz_bytes(
                names=dataset.names, y=dataset.y, validation=validation, test=splits.test, **columns
            ),
            PREVIEWS: npz_bytes(x=previews, rows=rows),
        }

    @property
    def _typical(self) -> Priced:
        return self.baseline or self.catalogue.starters[0]

    def _data_summary(self) -> DataSummary:
        dataset, splits, candidate = self.problem.dataset, self.problem.splits, self._typical.candidate
        decoder = candidate.decoder(dataset, splits.development)

        def counts(rows: Array) -> tuple[int, ...]:
            return tuple(np.bincount(dataset.strata[rows], minlength=len(dataset.classes)).tolist())

        def majority(rows: Array) -> Scores:
            return decoder.score(decoder.guess(dataset.y[splits.development], len(rows)), dataset.y[rows])

        validation = np.concatenate([fold.validation for fold in splits.folds])
        return DataSummary(
            simulated=dataset.simulated,
            sample_shape=dataset.spec.shape,
            input_shape=candidate.pipeline.output_shape,
            classes=dataset.classes,
            development=counts(splits.development),
            test=counts(splits.test),
            groups=None if dataset.groups is None else len(np.unique(dataset.groups)),
            test_groups=() if dataset.groups is None else np.unique(dataset.groups[splits.test]).tolist(),
            validation_method=splits.method,
            validation_samples=len(validation),
            folds=len(splits.folds),
            refit=splits.refit,
            warnings=(
                *splits.warnings,
                *([origin.note] if (origin := self.problem.origin) else []),
                *self.catalogue.space.family.notes,
            ),
            majority_validation=majority(validation),
            majority_test=majority(splits.test),
            fingerprint=dataset.fingerprint,
        )


def with_data(experiment: Experiment) -> tuple[Experiment, Dataset, Origin | None]:
    """The data, the earlier model if any, and the experiment with what they settle."""
    dataset = load_dataset(experiment.data, experiment.task.kind.labels)
    if experiment.metric == "accuracy" and dataset.bands is not None and not dataset.counts:
        raise UserError(
            "The labels are no counts, so there is no rounded accuracy. Use 'mae'.", ("objectives",)
        )
    experiment = replace(experiment, preprocess=at_rate(experiment.preprocess, dataset.rate))
    experiment, origin = inherit(experiment, dataset)
    return replace(experiment, limits=_limits_at_rate(experiment, dataset)), dataset, origin


def make_space(experiment: Experiment, dataset: Dataset, origin: Origin | None = None) -> Space:
    family = experiment.space
    if family is None:
        shape = _any_pipeline(experiment, dataset).output_shape
        family = parse_space(default_space(shape, experiment.task.kind.name, experiment.limits))
    family = family.opened(_start)
    blocks = (experiment.preprocess, family, experiment.task, experiment.training, experiment.compression)
    return Space(dataset.spec, dataset.classes, *blocks, inherited=origin.inherited if origin else None)


def _baseline_space(name: str, own: Baseline, searched: Space) -> Space:
    blocks = (own.preprocess or searched.preprocess, own.space.opened(_start), own.task, own.training)
    space = Space(searched.spec, searched.classes, *blocks, own.compression)
    if space.knobs:
        raise UserError(
            f"a baseline is one network, and these are searched: {', '.join(space.knobs)}. Give each one "
            "value here, under the baseline's own 'preprocess', 'task' or 'training' if it belongs there.",
            ("baselines", name),
        )
    return space


def _limits_at_rate(experiment: Experiment, dataset: Dataset) -> Limits:
    """A window must be done with before the sensor has filled the next."""
    limits = experiment.limits
    if dataset.rate is None:
        return limits
    window = _any_pipeline(experiment, dataset).scans / dataset.rate
    return limits.model_copy(update={"latency": min(limits.latency or window, window)})


def _any_pipeline(experiment: Experiment, dataset: Dataset) -> Pipeline:
    """One that suits the data, where some choice of the knobs gives one."""
    knobs = [item for step in experiment.preprocess for item in step.knobs.items()]
    for positions in np.random.default_rng(0).random((50, len(knobs))).tolist():
        params = {name: knob.at(position) for (name, knob), position in zip(knobs, positions, strict=True)}
        try:
            pipeline = pipeline_for(dataset.spec, experiment.preprocess, params)
            if pipeline.grids:
                return pipeline
        except UserError as error:
            refusal = error
    raise refusal
