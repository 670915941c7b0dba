"""From the YAML of a custom space to a `CustomSpace`. Every value is checked here, where it has a line."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tinypareto.errors import KeyPath, UserError, suggest
from tinypareto.search_spaces.custom.pieces import PIECES, Piece
from tinypareto.search_spaces.custom.space import CustomSpace, Entry, OneOf, Open, Shared
from tinypareto.search_spaces.networks import BASELINE, FAMILY
from tinypareto.settings.base import Settings
from tinypareto.settings.knobs import Choice, Knob, Range, choice_of
from tinypareto.settings.template import Template, read_knob

MAX_NESTING = 6
MAX_LAYERS = 300  # as written, and with every repeat at its most
MAX_KNOBS = 100


class _Block(Settings):
    knobs: dict[str, Any] | None = None
    layers: Any


def read_custom(raw: dict[str, Any], key: KeyPath) -> CustomSpace:
    block = _Block.parse(raw, key)
    shared = {
        name: _shared(name, value, (*key, "knobs", name)) for name, value in (block.knobs or {}).items()
    }
    reader = _Reader(shared)
    layers = reader.entries(block.layers, (*key, "layers"), 0)
    for name in sorted(shared.keys() - reader.used):
        raise UserError(f"no layer uses '{name}'. Write ${name} in one, or remove it.", (*key, "knobs", name))
    if (most := reader.most(layers)) > MAX_LAYERS:
        raise UserError(
            f"its repeats allow {most:,} layers, and the limit is {MAX_LAYERS}. Repeat less.",
            (*key, "layers"),
        )
    space = CustomSpace(shared, reader.knobs, layers)
    if len(space.knobs) > MAX_KNOBS:
        raise UserError(f"{len(space.knobs)} knobs are past the limit of {MAX_KNOBS}. Share some.", key)
    return space


def _shared(name: str, written: Any, key: KeyPath) -> Knob:
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name in (FAMILY, BASELINE) or name.startswith("one_of"):
        raise UserError(f"{name!r:.60} cannot name a knob. Use a word such as 'width'.", key)
    if isinstance(written, dict) and list(written) != ["choose"]:
        span = Range.parse(written, key)
        whole = isinstance(span.min, int) and isinstance(span.max, int)
        span = span.model_copy(update={"step": span.step or 1}) if whole else span
        return span if span.min < span.max else Choice((span.min,))
    options = written["choose"] if isinstance(written, dict) else written
    options = options if isinstance(options, list) else [options]
    if not options or not all(isinstance(option, int | float | str) for option in options):
        raise UserError(f"{written!r:.60} is no knob. Write a value, a list of values, or min and max.", key)
    return choice_of(options)


class _Reader:
    def __init__(self, shared: dict[str, Knob]) -> None:
        self.knobs: dict[str, Knob] = {}
        self.used: set[str] = set()
        self._shared, self._counts = shared, Counter[str]()

    def entries(self, raw: object, key: KeyPath, depth: int) -> list[Entry]:
        if not isinstance(raw, list):
            raise UserError("this should be a list. Start each layer's line with '- '.", key)
        if depth > MAX_NESTING:
            raise UserError(f"layers are nested past the limit of {MAX_NESTING} levels.", key)
        return [self._entry(entry, (*key, at), depth) for at, entry in enumerate(raw)]

    def most(self, entries: Sequence[Entry]) -> int:
        return sum(map(self._most, entries))

    def _most(self, entry: Entry) -> int:
        if isinstance(entry, OneOf):
            return max(map(self._most, entry.options.values()))
        template = entry.template
        repeat = template.searched.get("repeat") or Choice((template.fixed.get("repeat", 1),))
        times = self._values(entry.shared["repeat"]) if "repeat" in entry.shared else [repeat.at(1)]
        return int(max(times)) * (1 + sum(map(self.most, entry.lists.values())))

    def _entry(self, raw: object, key: KeyPath, depth: int) -> Entry:
        if isinstance(raw, dict) and len(raw) != 1:
            raise UserError("a layer is one name with its settings, as in '- conv: {filters: 16}'.", key)
        ((name, block),) = raw.items() if isinstance(raw, dict) else [(raw, None)]
        if name not in (words := [*PIECES, "one_of"]):
            raise UserError(f"{name!r:.60} is no layer. {suggest(name, words)}", key)
        self._counts[name] += 1
        if self._counts.total() > MAX_LAYERS:
            raise UserError(f"this layer is past the limit of {MAX_LAYERS}.", key)
        label, key = f"{name}{self._counts[name]}", (*key, name)
        if name != "one_of":
            return self._piece(PIECES[name], block, label, key, depth)
        if len(options := self.entries(block, key, depth + 1)) < 2:
            raise UserError(
                "one_of needs two layers or more. For an optional one, use 'repeat: [0, 1]'.", key
            )
        entry = OneOf(label, {o.name if isinstance(o, OneOf) else o.template.prefix[:-1]: o for o in options})
        self.knobs[label] = entry.knob
        return entry

    def _piece(self, kind: type[Piece], block: Any, label: str, key: KeyPath, depth: int) -> Open:
        def place(field: str) -> KeyPath:
            return key if alone else (*key, field)

        alone = not isinstance(block, dict | None) or bool({"min", "choose"} & set(block or ()))
        if alone and not kind.short:
            raise UserError(f"{block!r:.60} is not valid here. Write '- {kind.name}' alone.", key)
        settings = {kind.short: block} if alone else dict(block or {})
        written = {field: settings.pop(field, []) for field in kind.lists}
        shared = {}
        for field, value in settings.items():
            if field in kind.model_fields and isinstance(value, str) and "$" in value:
                shared[field] = self._reference(value, place(field))
                values = self._values(shared[field])
                settings[field] = read_knob(kind, field, values, place(field)).at(0)
        template = Template.parse(kind, settings, key, f"{label}.")
        if written.get("layers") == []:
            raise UserError(f"this {kind.name} has no 'layers'. Add some.", key)
        self.knobs |= template.knobs
        lists = {field: self.entries(raw, place(field), depth + 1) for field, raw in written.items()}
        return Open(template, shared, lists)

    def _reference(self, text: str, key: KeyPath) -> Shared:
        if not (match := re.fullmatch(r"\$(\w+)(?: *\* *(\d{1,4}(?:\.\d{1,9})?))?", text)):
            raise UserError(f"cannot read {text!r:.60}. Write $name, or a multiple as in $name * 2.", key)
        name, factor = match.groups()
        if name not in self._shared:
            fix = suggest(name, self._shared) if self._shared else "Add it."
            raise UserError(f"there is no '{name}' under 'knobs'. {fix}", key)
        if factor and not self._shared[name].ordered:
            raise UserError(f"'{name}' is no number, so it has no multiple.", key)
        self.used.add(name)
        return Shared(name, float(factor) if factor else None)

    def _values(self, shared: Shared) -> list[Any]:
        """All that a setting gets from a list, or a few from a range."""
        knob = self._shared[shared.name]
        values = knob.values if isinstance(knob, Choice) else map(knob.at, (0, 1 / knob.size, 0.37, 1))
        return list(map(shared.of, values))
