"""Reading the blocks of an experiment file."""

from pathlib import Path
from typing import Any

from pydantic import Field

from tinypareto.constraints.cost import COSTS
from tinypareto.constraints.device import Device, load_device, parse_device
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.target import Target
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.errors import UserError, suggest
from tinypareto.experiment.baselines import parse_baselines
from tinypareto.experiment.blocks import anchored, named_block, parse_compression, parse_preprocess
from tinypareto.experiment.settings import Budget, Experiment, SearchSettings, StartFrom
from tinypareto.experiment.spaces import parse_space
from tinypareto.objectives.tasks import TASKS
from tinypareto.settings.base import Settings
from tinypareto.settings.document import Document
from tinypareto.settings.template import Template
from tinypareto.training.recipe import Recipe


class _File(Settings):
    data: dict[str, Any]
    task: Any
    device: str | dict[str, Any]
    runtime: Any = None
    space: Any = None
    baselines: dict[Any, Any] | None = None
    start_from: Any = None
    training: Any = None
    compression: Any = None
    validation: Any = None
    constraints: Any = None
    objectives: list[str] | str | None = None
    search: Any = None
    budget: Any = "5min"
    seed: int = Field(0, ge=0, lt=2**31)
    sweep: Any = None


def parse_experiment(document: Document) -> Experiment:
    folder = document.path.resolve().parent if document.path else Path.cwd()
    file = _File.parse(document.values, ("",))
    if file.sweep:
        raise UserError(
            "a sweep is several experiments, and this takes one. Add --set sweep=null.", ("sweep",)
        )
    data = dict(file.data)
    steps = data.pop("preprocess", None)
    for key in data.keys() - DataSettings.model_fields.keys():
        valid = [*DataSettings.model_fields, "preprocess"]
        raise UserError(f"unknown key '{key}'. {suggest(key, valid)}", ("data", key))
    task = named_block(TASKS, "name", file.task, ("task",), "task.")
    metric, costs = _objectives(file.objectives, task.kind.metrics)
    device = (
        load_device(file.device, folder)
        if isinstance(file.device, str)
        else parse_device(file.device, "custom", ("device",))
    )
    targets = _targets(device, file.runtime)
    target = targets[0]
    start_from = None if file.start_from is None else _start_from(file.start_from, folder)
    return Experiment(
        name=document.name,
        data=DataSettings.parse(data, ("data",)).anchored(folder),
        preprocess=() if start_from and not steps else parse_preprocess(steps),
        task=task,
        space=parse_space(file.space, folder) if file.space else None,
        training=Template.parse(Recipe, file.training, ("training",), "training."),
        compression=parse_compression(file.compression, target),
        validation=ValidationSettings.parse(file.validation or {}, ("validation",)),
        targets=targets,
        limits=Limits.parse(file.constraints or {}, ("constraints",)).on(device),
        metric=metric,
        costs=costs,
        search=SearchSettings.parse(file.search or {}, ("search",)),
        budget=Budget.parse(file.budget, ("budget",)),
        seed=file.seed,
        start_from=start_from,
        baselines=parse_baselines(file.baselines or {}, document.values, target, folder),
    )


def _targets(device: Device, raw: Any) -> tuple[Target, ...]:
    names = raw if isinstance(raw, list) else [raw]
    if raw is not None and not (names and all(isinstance(name, str) for name in names)):
        raise UserError(f"{raw!r:.60} is no runtime. Name one, or list them, as in [tflm, c].", ("runtime",))
    return tuple(Target(device, name) for name in dict.fromkeys(names))


def _start_from(raw: object, folder: Path) -> StartFrom:
    start = StartFrom.parse(raw, ("start_from",))
    return start.model_copy(update={"path": Path(anchored(start.path, folder))})


def _objectives(raw: list[str] | str | None, metrics: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    written = [raw] if isinstance(raw, str) else raw or [metrics[0], "macs", "ram"]
    names, valid = dict.fromkeys(name.lower() for name in written), [*metrics, *COSTS]
    for name in names:
        if name not in valid:
            raise UserError(f"'{name}' is no objective. {suggest(name, valid)}", ("objectives",))
    chosen = [name for name in names if name in metrics]
    if len(chosen) != 1:
        raise UserError(f"name exactly one of {', '.join(metrics)}, beside any costs.", ("objectives",))
    return chosen[0], tuple(name for name in names if name in COSTS)
