"""Reading `baselines`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tinypareto.constraints.target import Target
from tinypareto.errors import KeyPath, UserError
from tinypareto.experiment.blocks import named_block, parse_compression, parse_preprocess
from tinypareto.experiment.settings import Baseline
from tinypareto.experiment.spaces import parse_space
from tinypareto.objectives.tasks import TASKS
from tinypareto.settings.template import Template
from tinypareto.training.recipe import Recipe

MAX_BASELINES = 12
LONGEST_NAME = 40


def parse_baselines(
    raw: Mapping[Any, Any], experiment: Mapping[str, Any], target: Target, folder: Path
) -> dict[str, Baseline]:
    """`experiment` is the whole file, whose other blocks are already checked."""
    if len(raw) > MAX_BASELINES:
        raise UserError(f"{len(raw)} baselines are past the limit of {MAX_BASELINES}.", ("baselines",))
    for name in map(str, raw):
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise UserError(f"a name has 1 to {LONGEST_NAME} printable characters.", ("baselines", name))
    return {
        str(name): _baseline(block, ("baselines", str(name)), experiment, target, folder)
        for name, block in raw.items()
    }


def _baseline(
    raw: Any, key: KeyPath, experiment: Mapping[str, Any], target: Target, folder: Path
) -> Baseline:
    block = dict(raw) if isinstance(raw, dict) else {"family": raw}

    def over(shared: Any, name: str) -> dict[str, Any]:
        if not isinstance(own := block.pop(name, None) or {}, dict):
            raise UserError(f"{own!r:.60} is not valid here. It should be a mapping.", (*key, name))
        return {**(shared or {}), **own}

    given = experiment["task"] if isinstance(experiment["task"], dict) else {"name": experiment["task"]}
    task = over(given, "task") | {"name": given["name"]}
    training = over(experiment.get("training"), "training")
    # The search's pruning would make it another network.
    method = {k: v for k, v in (experiment.get("compression") or {}).items() if k == "quantization"}
    compression = over(method, "compression")
    steps = parse_preprocess(block.pop("preprocess"), (*key, "preprocess")) if "preprocess" in block else None
    return Baseline(
        parse_space(block, folder, key),
        steps,
        named_block(TASKS, "name", task, (*key, "task"), "task."),
        Template.parse(Recipe, training, (*key, "training"), "training."),
        parse_compression(compression, target, (*key, "compression")),
    )
