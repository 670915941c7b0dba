"""Reading the blocks of an experiment file."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from tinypareto.constraints.cost import COSTS
from tinypareto.constraints.device import load_device, parse_device
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.target import Target
from tinypareto.data.preprocess import STEPS
from tinypareto.data.preprocess.step import Step
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.errors import KeyPath, UserError, suggest
from tinypareto.experiment.settings import Budget, Experiment, SearchSettings, StartFrom
from tinypareto.objectives.tasks import TASKS
from tinypareto.search_spaces.families import FAMILIES
from tinypareto.search_spaces.family import Family
from tinypareto.search_spaces.mobilenet import HUB
from tinypareto.settings.base import Settings
from tinypareto.settings.document import Document
from tinypareto.settings.template import Template
from tinypareto.training.recipe import Compression, Recipe

S = TypeVar("S", bound=Settings)


class _File(Settings):
    data: dict[str, Any]
    task: Any
    device: str | dict[str, Any]
    runtime: str | None = None
    space: Any = None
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
    task = _named_block(TASKS, "name", file.task, ("task",), "task.")
    metric, costs = _objectives(file.objectives, task.kind.metrics)
    device = (
        load_device(file.device, folder)
        if isinstance(file.device, str)
        else parse_device(file.device, "custom", ("device",))
    )
    target = Target(device, file.runtime)
    start_from = None if file.start_from is None else _start_from(file.start_from, folder)
    return Experiment(
        name=document.name,
        data=DataSettings.parse(data, ("data",)).anchored(folder),
        preprocess=() if start_from and not steps else _preprocess(steps),
        task=task,
        space=parse_space(_with_anchored_weights(file.space, folder)) if file.space else None,
        training=Template.parse(Recipe, file.training, ("training",), "training."),
        compression=_compression(file.compression, target),
        validation=ValidationSettings.parse(file.validation or {}, ("validation",)),
        target=target,
        limits=Limits.parse(file.constraints or {}, ("constraints",)).on(device),
        metric=metric,
        costs=costs,
        search=SearchSettings.parse(file.search or {}, ("search",)),
        budget=Budget.parse(file.budget, ("budget",)),
        seed=file.seed,
        start_from=start_from,
    )


def parse_space(raw: object) -> Template[Family]:
    return _named_block(FAMILIES, "family", raw, ("space",), "")


def _compression(raw: Any, target: Target) -> Template[Compression]:
    """Without int8, a choice of quantization would only train the same network again."""
    if isinstance(raw, dict) and not target.int8:
        raw = {key: value for key, value in raw.items() if key != "quantization"}
    return Template.parse(Compression, raw, ("compression",), "compression.")


def _start_from(raw: object, folder: Path) -> StartFrom:
    start = StartFrom.parse(raw, ("start_from",))
    return start.model_copy(update={"path": Path(_anchored(start.path, folder))})


def _with_anchored_weights(space: Any, folder: Path) -> Any:
    if not isinstance(space, dict) or not space.get("weights"):
        return space
    sources = space["weights"] if isinstance(space["weights"], list) else [space["weights"]]
    paths = [_anchored(name, folder) if isinstance(name, str) and name != HUB else name for name in sources]
    return space | {"weights": paths}


def _anchored(path: str | Path, folder: Path) -> str:
    # Path.expanduser raises on a name such as '~runs'.
    return os.path.realpath(folder / os.path.expanduser(path))  # noqa: PTH111


def _named_block(
    kinds: Mapping[str, type[S]], tag: str, raw: object, key: KeyPath, prefix: str
) -> Template[S]:
    """A block written as a bare name, or as a mapping whose `tag` gives the name."""
    block = dict(raw) if isinstance(raw, dict) else {tag: raw}
    if tag not in block:
        raise UserError(f"'{tag}' is missing. Add one of: {', '.join(kinds)}.", key)
    return Template.parse(_kind(kinds, block.pop(tag), (*key, tag)), block, key, prefix)


def _kind(kinds: Mapping[str, type[S]], name: object, key: KeyPath) -> type[S]:
    if not isinstance(name, str) or name.lower() not in kinds:
        raise UserError(f"{name!r:.60} is not known here. {suggest(name, kinds)}", key)
    return kinds[name.lower()]


def _preprocess(raw: object) -> tuple[Template[Step], ...]:
    steps = [] if raw is None else [raw] if isinstance(raw, str) else raw
    if not isinstance(steps, list):
        raise UserError("this should be a list. Start each step's line with '- '.", ("data", "preprocess"))
    templates, uses = [], Counter[str]()
    for index, step in enumerate(steps):
        key = ("data", "preprocess", index)
        if isinstance(step, dict) and len(step) != 1:
            raise UserError("a step is one name with its settings, as in '- resize: {height: 32}'.", key)
        ((name, block),) = step.items() if isinstance(step, dict) else [(step, None)]
        kind = _kind(STEPS, name, key)
        uses[kind.name] += 1
        prefix = f"{kind.name}{uses[kind.name] if uses[kind.name] > 1 else ''}."
        templates.append(Template.parse(kind, block, (*key, name), prefix))
    if not uses["zscore"]:
        # Unscaled inputs train badly, and one int8 grid cannot hold features of different scales.
        templates.append(Template.parse(STEPS["zscore"], None, ("data", "preprocess"), "zscore."))
    return tuple(templates)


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
