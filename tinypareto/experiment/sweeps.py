"""The `sweep` block: one file as an experiment for each combination of some keys' values."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from tinypareto.errors import KeyPath, UserError
from tinypareto.experiment.edits import overridden
from tinypareto.settings.document import Document

KEY = "sweep"
MAX_RUNS = 200


def variants(document: Document, fixed: Collection[str]) -> list[tuple[dict[str, Any], Document]]:
    """Each combination, with the document that it gives. The keys `fixed` were set from outside, and stay."""
    values = dict(document.values)
    block = values.pop(KEY, None) or {}
    if not isinstance(block, dict):
        raise UserError("this should map keys to lists of values, as in 'seed: [0, 1, 2]'.", (KEY,))
    for name, options in block.items():
        if not isinstance(options, list) or not options:
            raise UserError(
                f"list the values of '{name}', as in 'constraints.ram: [40KB, 80KB]'.", (KEY, name)
            )
        if len(set(map(repr, options))) < len(options):
            raise UserError("a value is listed twice. List each once.", (KEY, name))
    swept = {name: options for name, options in block.items() if name not in fixed}
    if (count := prod(map(len, swept.values()))) > MAX_RUNS:
        raise UserError(
            f"{count:,} combinations are past the limit of {MAX_RUNS}. List fewer values.", (KEY,)
        )
    found = []
    for combination in product(*swept.values()):
        settings = dict(zip(map(str, swept), combination, strict=True))
        variant = overridden(replace(document, values=values), settings)
        lines: dict[KeyPath, int] = {
            tuple(name.split(".")): document.lines.get((KEY, name), 0) for name in settings
        }
        found.append((settings, replace(variant, lines={**variant.lines, **lines})))
    return found
