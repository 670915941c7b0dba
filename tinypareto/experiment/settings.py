"""The experiment, and the blocks of it that steer the search itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tinypareto.constraints.device import builtin_devices
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.target import Target
from tinypareto.data.preprocess.step import Step
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.objectives.task import Task
from tinypareto.search_spaces.networks import Networks
from tinypareto.settings.base import Settings
from tinypareto.settings.template import Template
from tinypareto.settings.units import Seconds, read_seconds, show_seconds
from tinypareto.training.recipe import Compression, Recipe


class Budget(Settings):
    """With both set, whichever runs out first ends the search."""

    time: Seconds | None = None
    trials: int | None = Field(None, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _plain_time(cls, raw: Any) -> Any:
        if isinstance(raw, int | float):
            raise ValueError(f"{raw} of what? Write a time such as {raw}min, or {{trials: {raw}}}.")
        if isinstance(raw, str):
            read_seconds(raw)
            return {"time": raw}
        return raw

    @model_validator(mode="after")
    def _not_endless(self) -> Self:
        if self.time is None and self.trials is None:
            raise ValueError("the budget is empty. Write a time such as 3min, or {trials: 40}.")
        return self

    def written(self) -> dict[str, Any]:
        return ({"time": f"{self.time:g}s"} if self.time else {}) | (
            {"trials": self.trials} if self.trials else {}
        )

    def __str__(self) -> str:
        parts = [show_seconds(self.time) if self.time else "", f"{self.trials} trials" if self.trials else ""]
        return " or ".join(filter(None, parts))


class SearchSettings(Settings):
    strategy: Literal[
        "known_cost", "grid", "random", "tpe", "nsga2", "evolution", "hyperband", "bayesian"
    ] = "known_cost"
    early_stopping: bool = True
    rescore: bool = True
    finalists: int = Field(10, ge=1, le=100)


class StartFrom(Settings):
    """The model of an earlier run whose body the networks begin with."""

    path: Path
    digest: str | None = None  # of all that is taken from it; a run records it, and so notices a change

    @model_validator(mode="before")
    @classmethod
    def _plain_path(cls, raw: Any) -> Any:
        if not isinstance(raw, str | Path | dict):
            raise ValueError(
                f"{raw!r:.60} is no path. Name a model's folder, such as runs/first/models/m017."
            )
        return raw if isinstance(raw, dict) else {"path": raw}


@dataclass(frozen=True)
class Baseline:
    """A fixed network that is reported beside the front."""

    space: Networks
    preprocess: tuple[Template[Step], ...] | None  # None takes the experiment's
    task: Template[Task]
    training: Template[Recipe]
    compression: Template[Compression]

    def written(self) -> dict[str, Any]:
        steps = self.preprocess and [{step.kind.name: step.written()} for step in self.preprocess]
        blocks = {"task": self.task, "training": self.training, "compression": self.compression}
        own = {name: block.written() for name, block in blocks.items()}
        return {**self.space.written(), **({"preprocess": steps} if steps else {}), **own}


@dataclass(frozen=True)
class Experiment:
    name: str
    data: DataSettings
    preprocess: tuple[Template[Step], ...]  # empty until `start_from` has given its own
    task: Template[Task]
    space: Networks | None  # None until the data's shape has chosen a default
    training: Template[Recipe]
    compression: Template[Compression]
    validation: ValidationSettings
    targets: tuple[Target, ...]  # one device, in each runtime that is searched
    limits: Limits
    metric: str
    costs: tuple[str, ...]  # the objectives beside the metric
    search: SearchSettings
    budget: Budget
    seed: int
    start_from: StartFrom | None = None
    baselines: Mapping[str, Baseline] = field(default_factory=dict)

    @property
    def target(self) -> Target:
        """The first. They share the device, the precision and the model's file."""
        return self.targets[0]

    def written(self) -> dict[str, Any]:
        """An experiment file that means the same from any folder, with every default spelled out."""
        device, runtimes = self.target.device, [target.runtime for target in self.targets]
        steps = [{step.kind.name: step.written()} for step in self.preprocess]
        baselines = {name: baseline.written() for name, baseline in self.baselines.items()}
        return {
            "data": self.data.model_dump(mode="json", exclude_none=True) | {"preprocess": steps},
            "task": {"name": self.task.kind.name, **self.task.written()},
            "space": self.space and self.space.written(),
            **({"baselines": baselines} if baselines else {}),
            **({"start_from": self.start_from.model_dump(mode="json")} if self.start_from else {}),
            "training": self.training.written(),
            "compression": self.compression.written(),
            "validation": self.validation.model_dump(mode="json"),
            "device": device.name if device in builtin_devices() else device.model_dump(mode="json"),
            "runtime": runtimes if len(runtimes) > 1 else runtimes[0],
            "constraints": self.limits.model_dump(exclude_none=True),
            "objectives": [self.metric, *self.costs],
            "search": self.search.model_dump(),
            "budget": self.budget.written(),
            "seed": self.seed,
        }
