"""The blocks that an experiment and its baselines both have."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from tinypareto.constraints.target import Target
from tinypareto.data.preprocess import STEPS
from tinypareto.data.preprocess.step import Step
from tinypareto.errors import KeyPath, UserError, suggest
from tinypareto.settings.base import Settings
from tinypareto.settings.template import Template
from tinypareto.training.recipe import Compression

S = TypeVar("S", bound=Settings)


def named_block(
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


def parse_preprocess(raw: object, at: KeyPath = ("data", "preprocess")) -> tuple[Template[Step], ...]:
    steps = [] if raw is None else [raw] if isinstance(raw, str) else raw
    if not isinstance(steps, list):
        raise UserError("this should be a list. Start each step's line with '- '.", at)
    templates, uses = [], Counter[str]()
    for index, step in enumerate(steps):
        key = (*at, index)
        if isinstance(step, dict) and len(step) != 1:
            raise UserError("a step is one name with its settings, as in '- resize: {height: 32}'.", key)
        ((name, block),) = step.items() if isinstance(step, dict) else [(step, None)]
        kind = _kind(STEPS, name, key)
        uses[kind.name] += 1
        prefix = f"{kind.name}{uses[kind.name] if uses[kind.name] > 1 else ''}."
        templates.append(Template.parse(kind, block, (*key, name), prefix))
    if not uses["zscore"]:
        # Unscaled inputs train badly, and one int8 grid cannot hold features of different scales.
        templates.append(Template.parse(STEPS["zscore"], None, at, "zscore."))
    return tuple(templates)


def parse_compression(raw: Any, target: Target, key: KeyPath = ("compression",)) -> Template[Compression]:
    """Without int8, a choice of quantization would only train the same network again."""
    if isinstance(raw, dict) and not target.int8:
        raw = {name: value for name, value in raw.items() if name != "quantization"}
    return Template.parse(Compression, raw, key, "compression.")


def anchored(path: str | Path, folder: Path) -> str:
    # Path.expanduser raises on a name such as '~runs'.
    return os.path.realpath(folder / os.path.expanduser(path))  # noqa: PTH111
