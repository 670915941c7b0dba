"""The knobs of an experiment, and the candidate that a choice of them gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.preprocess.step import Step
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Weighted
from tinypareto.objectives.task import Task
from tinypareto.search_spaces.candidate import Candidate
from tinypareto.search_spaces.dense import Linear
from tinypareto.search_spaces.family import Family
from tinypareto.search_spaces.networks import BASELINE, FAMILY, Networks
from tinypareto.settings.base import Settings
from tinypareto.settings.knobs import Knob, Params
from tinypareto.settings.template import Template
from tinypareto.training.recipe import Compression, Recipe
from tinypareto.training.suitability import refuse_unsuitable

LINEAR = {FAMILY: Linear.name}


@dataclass(frozen=True)
class Inherited:
    """An earlier model's body, which stands in for the family's."""

    body: Architecture  # as it shipped: pruned, and with batch norm folded in
    path: str
    digest: str


@dataclass(frozen=True)
class Space:
    spec: SampleSpec
    classes: tuple[str, ...]
    preprocess: tuple[Template[Step], ...]
    family: Networks
    task: Template[Task]
    training: Template[Recipe]
    compression: Template[Compression]
    inherited: Inherited | None = None
    baselines: Mapping[str, "Space"] = field(default_factory=dict)  # by name; none has a knob

    @cached_property
    def knobs(self) -> dict[str, Knob]:
        return self.family.knobs | self._common

    @cached_property
    def _common(self) -> dict[str, Knob]:
        return _knobs(*self.preprocess, self.task, self.training, self.compression)

    @cached_property
    def _middle(self) -> Params:
        return {name: knob.at(0.5) for name, knob in self.knobs.items()}

    def filled(self, params: Params) -> Params:
        """With a middling value for each knob that `params` lacks."""
        return self._middle | params

    def active(self, params: Params) -> list[str]:
        """The knobs that bear on the candidate, each after those that decide whether it does."""
        return list(dict.fromkeys([*self.family.active(self.filled(params)), *self._common]))

    def essential(self, params: Params) -> Params:
        """A value for each knob that bears on the candidate, and for no other."""
        if is_baseline(params):
            return params
        active = set(self.active(params))
        return {name: value for name, value in self.filled(params).items() if name in active}

    @property
    def prunes(self) -> bool:
        block = self.compression.written()
        return bool(block["channel_pruning"] or block["magnitude_pruning"])

    def candidate(self, params: Params) -> Candidate:
        """Raises `InvalidArchitectureError` or `UserError` where the choices do not go together."""
        if BASELINE in params:
            return replace(self.baselines[params[BASELINE]].candidate({}), baseline=params[BASELINE])
        family, recipe, compression = self._network_settings(params)
        pipeline = pipeline_for(self.spec, self.preprocess, params, family.steps())
        start, task = self._start(params), self.task.resolve(params)
        body = start.body if start else family.body(pipeline.output_shape)
        network = task.network(body, self.classes, pipeline)
        refuse_unsuitable(recipe, pipeline, task.labels, task.located_axes(pipeline))
        for axis in task.located_axes(pipeline):
            if moves := recipe.moves_along(axis):
                raise UserError(
                    f"'{moves[0]}' would move what the labels locate. Augment along the other axis only.",
                    ("training", "augment"),
                )
        if start:
            return Candidate(pipeline, network, task, recipe, compression, inherits=start.digest)
        source = getattr(family, "weights", None)
        pretrained = source and (source, sum(isinstance(node.layer, Weighted) for node in body.nodes))
        return Candidate(pipeline, network, task, recipe, compression, pretrained=pretrained or None)

    @property
    def weight_sources(self) -> list[str]:
        """Where any candidate's ImageNet weights come from."""
        others = [source for space in self.baselines.values() for source in space.weight_sources]
        return list(dict.fromkeys(others + ([] if self.inherited else self.family.weight_sources)))

    def baseline(self, params: Params) -> Params:
        """The linear model on the same preprocessing and task as `params`."""
        return LINEAR | {name: params[name] for name in _knobs(*self.preprocess, self.task)}

    def written(self, params: Params) -> dict[str, Any]:
        """The blocks of an experiment file that give this candidate alone."""
        if BASELINE in params:
            return self.baselines[params[BASELINE]].written({})
        family, recipe, compression = self._network_settings(params)
        steps, task = [step.resolve(params) for step in self.preprocess], self.task.resolve(params)

        def plain(settings: Settings) -> dict[str, Any]:
            return settings.model_dump(mode="json", exclude_defaults=True)

        return {
            "data": {"preprocess": [{step.name: plain(step)} for step in steps]},
            "task": {"name": task.name, **plain(task)},
            "space": family.written(),
            **({"start_from": start.path} if (start := self._start(params)) else {}),
            "training": plain(recipe),
            "compression": plain(compression),
        }

    def _start(self, params: Params) -> Inherited | None:
        return None if is_baseline(params) else self.inherited

    def _network_settings(self, params: Params) -> tuple[Family, Recipe, Compression]:
        if is_baseline(params):
            # A recipe tuned for other networks, with shifts or pruning say, would weaken the baseline.
            # Thousands of inputs overfit at the usual learning rate.
            inputs = prod(pipeline_for(self.spec, self.preprocess, params).output_shape)
            return Linear(), Recipe(learning_rate=min(Recipe().learning_rate, 10 / inputs)), Compression()
        return (
            self.family.resolve(self.filled(params)),
            self.training.resolve(params),
            self.compression.resolve(params),
        )


def is_linear(params: Params) -> bool:
    return LINEAR.items() <= params.items()


def is_baseline(params: Params) -> bool:
    """Whether it is from outside the space: the linear model, or one of the experiment's `baselines`."""
    return is_linear(params) or BASELINE in params


def pipeline_for(
    spec: SampleSpec, templates: tuple[Template[Step], ...], params: Params, added: tuple[Step, ...] = ()
) -> Pipeline:
    """The `added` steps go before the first that needs statistics."""
    steps = tuple(step for template in templates if (step := template.resolve(params)).enabled)
    at = Pipeline(spec, steps).leading
    return Pipeline(spec, (*steps[:at], *added, *steps[at:]))


def _knobs(*templates: Template[Any]) -> dict[str, Knob]:
    return {name: knob for template in templates for name, knob in template.knobs.items()}
