"""A custom space: lists of layers whose settings, repeats and alternatives are still open."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tinypareto.search_spaces.custom.pieces import Custom, Piece
from tinypareto.search_spaces.networks import FAMILY, Networks
from tinypareto.settings.knobs import Choice, Knob, Params
from tinypareto.settings.template import Template


class Shared(NamedTuple):
    """A setting that follows a shared knob, as in '$width * 2'."""

    name: str
    factor: float | None

    def of(self, value: Any) -> Any:
        if self.factor is None:
            return value
        return round(value * self.factor) if isinstance(value, int) else value * self.factor

    def __str__(self) -> str:
        return f"${self.name}" + ("" if self.factor is None else f" * {self.factor!r}".removesuffix(".0"))


@dataclass(frozen=True)
class Open:
    """A piece before its choices are made."""

    template: Template[Piece]
    shared: Mapping[str, Shared]  # by field
    lists: Mapping[str, Sequence["Entry"]]

    def active(self, params: Params) -> Iterator[str]:
        if "repeat" in self.shared:
            yield self.shared["repeat"].name
        yield from (template := self._settled(params)).active(params)
        if not template.is_off(params):
            yield from (shared.name for shared in self.shared.values())
            yield from (name for entries in self.lists.values() for name in _active(entries, params))

    def resolve(self, params: Params) -> tuple[Piece, ...]:
        if (template := self._settled(params)).is_off(params):
            return ()
        inner = {field: _resolve(entries, params) for field, entries in self.lists.items()}
        return () if inner.get("layers") == () else (template.resolve(params).model_copy(update=inner),)

    def written(self) -> dict[str, Any]:
        shared = {field: str(shared) for field, shared in self.shared.items()}
        inner = {field: [entry.written() for entry in entries] for field, entries in self.lists.items()}
        return {self.template.kind.name: self.template.written() | shared | inner}

    def _settled(self, params: Params) -> Template[Piece]:
        given = {field: shared.of(params[shared.name]) for field, shared in self.shared.items()}
        return replace(self.template, fixed={**self.template.fixed, **given})


@dataclass(frozen=True)
class OneOf:
    name: str  # of its knob
    options: Mapping[str, "Entry"]  # by label

    @property
    def knob(self) -> Choice:
        return Choice(tuple(self.options))

    def active(self, params: Params) -> Iterator[str]:
        yield self.name
        yield from self.options[params[self.name]].active(params)

    def resolve(self, params: Params) -> tuple[Piece, ...]:
        return self.options[params[self.name]].resolve(params)

    def written(self) -> dict[str, Any]:
        return {"one_of": [option.written() for option in self.options.values()]}


Entry = Open | OneOf


@dataclass(frozen=True)
class CustomSpace(Networks):
    shared: Mapping[str, Knob]  # one of a single value is a named constant
    own: Mapping[str, Knob]  # those of the layers
    layers: Sequence[Entry]

    @property
    def name(self) -> str:
        return Custom.name

    @property
    def knobs(self) -> dict[str, Knob]:
        return {name: knob for name, knob in {**self.shared, **self.own}.items() if knob.size > 1}

    def active(self, params: Params) -> Iterator[str]:
        knobs = self.knobs
        return (name for name in _active(self.layers, self._with_constants(params)) if name in knobs)

    def resolve(self, params: Params) -> Custom:
        return Custom(layers=_resolve(self.layers, self._with_constants(params)))

    def written(self) -> dict[str, Any]:
        knobs = {name: knob.written() for name, knob in self.shared.items()}
        return {FAMILY: self.name, "knobs": knobs, "layers": [entry.written() for entry in self.layers]}

    def _with_constants(self, params: Params) -> Params:
        return {name: knob.at(0) for name, knob in self.shared.items()} | params


def _active(entries: Sequence[Entry], params: Params) -> Iterator[str]:
    return (name for entry in entries for name in entry.active(params))


def _resolve(entries: Sequence[Entry], params: Params) -> tuple[Piece, ...]:
    return tuple(piece for entry in entries for piece in entry.resolve(params))
