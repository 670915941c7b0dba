"""Changing an experiment's values from outside its file, and telling two experiments apart."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from tinypareto.errors import KeyPath, UserError
from tinypareto.settings.document import Document
from tinypareto.settings.knobs import show_value

# A block written as one word, and the key that the word is the value of.
_SHORTHANDS = {"task": "name", "space": "family", "budget": "time", "device": "base", "simulate": "name"}


def overridden(document: Document, overrides: Mapping[str, Any]) -> Document:
    """`overrides` has dotted keys such as `space.kernel` or `data.preprocess.0.range_doppler.fft`."""
    values, lines = deepcopy(document.values), dict(document.lines)
    for dotted, value in overrides.items():
        block: Any = values
        key: KeyPath = ()
        for depth, name in enumerate(parts := dotted.split("."), 1):
            part: str | int = name
            if isinstance(block, list) and name.isdecimal() and int(name) < len(block):
                part = int(name)
            elif isinstance(block, dict):
                block.setdefault(name, None)
            else:
                raise UserError(f"Cannot set {dotted}: '{'.'.join(parts[: depth - 1])}' holds no '{name}'.")
            if depth == len(parts):
                block[part] = deepcopy(value)
            elif block[part] is None:
                block[part] = {}
            elif isinstance(word := block[part], str) and (isinstance(part, int) or part in _SHORTHANDS):
                block[part] = {word: None} if isinstance(part, int) else {_SHORTHANDS[part]: word}
            block, key = block[part], (*key, part)
        lines = {known: line for known, line in lines.items() if known[: len(key)] != key}
    return Document(values, document.path, lines)


def differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """(dotted key, what changed) for each value that two written experiments do not share."""
    if (
        isinstance(old, list)
        and isinstance(new, list)
        and len(old) == len(new)
        and key.endswith("preprocess")
    ):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".removeprefix("."))
    elif old != new:
        yield key, f"was {show_value(old):.80}, is now {show_value(new):.80}"
