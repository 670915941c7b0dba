"""A block of settings in which some are knobs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Annotated, Any, ClassVar, Generic, TypeVar, Union, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from tinypareto.errors import KeyPath, UserError, suggest
from tinypareto.settings.base import Settings, readable
from tinypareto.settings.knobs import Choice, Knob, Params, Range, choice_of

S = TypeVar("S", bound=Settings, covariant=True)
MAX_PARTS = 32


class Part(Settings):
    """One of a list of blocks within a block. Each has knobs of its own, named as in 'stage2.filters'."""

    switch: ClassVar[str]  # the field that leaves the part out when it is 0


@dataclass(frozen=True)
class Template(Generic[S]):
    """Settings of type `kind`, waiting for a value for each knob. A knob is named `prefix` + its field."""

    kind: type[S]
    key: KeyPath
    prefix: str
    fixed: Mapping[str, Any]
    searched: Mapping[str, Knob]
    parts: Mapping[str, tuple["Template[Part]", ...]]

    @classmethod
    def parse(cls, kind: type[S], raw: object, key: KeyPath, prefix: str) -> "Template[S]":
        raw = {} if raw is None else raw
        if not isinstance(raw, dict):
            raise UserError(f"{raw!r:.60} is not valid here. It should be a mapping of keys to values.", key)
        fixed, searched, parts = {}, {}, {}
        for field, written in raw.items():
            if field not in kind.model_fields:
                raise UserError(f"unknown key '{field}'. {suggest(field, kind.model_fields)}", (*key, field))
            if part := _part_kind(kind.model_fields[field].annotation):
                parts[field] = _read_parts(part, written, (*key, field), prefix + field.removesuffix("s"))
                continue
            knob = read_knob(kind, field, written, (*key, field))
            if knob.size == 1:
                fixed[field] = knob.at(0)
            else:
                searched[field] = knob
        for field, info in kind.model_fields.items():
            if info.is_required() and field not in raw:
                raise UserError(f"'{field}' is missing. Add it.", key)
        return cls(kind, key, prefix, fixed, searched, parts)

    @property
    def knobs(self) -> dict[str, Knob]:
        own = {self.prefix + field: knob for field, knob in self.searched.items()}
        return own | {
            name: knob for parts in self.parts.values() for part in parts for name, knob in part.knobs.items()
        }

    def is_off(self, params: Params) -> bool:
        """Whether this is a `Part` that is left out."""
        switch = getattr(self.kind, "switch", "")
        return bool(
            (params[self.prefix + switch] if switch in self.searched else self.fixed.get(switch)) == 0
        )

    def active(self, params: Params) -> Iterator[str]:
        """The knobs that bear on the result, each after any that can make it idle."""
        if (switch := getattr(self.kind, "switch", "")) in self.searched:
            yield self.prefix + switch
        if not self.is_off(params):
            yield from (self.prefix + field for field in self.searched if field != switch)
            yield from (
                name for parts in self.parts.values() for part in parts for name in part.active(params)
            )

    def resolve(self, params: Params) -> S:
        chosen = {field: params[self.prefix + field] for field in self.searched}
        parts = {
            field: [part.resolve(params) for part in parts if not part.is_off(params)]
            for field, parts in self.parts.items()
        }
        return self.kind.parse({**self.fixed, **chosen, **parts}, self.key)

    def written(self) -> dict[str, Any]:
        """The block for a YAML file, with the defaults filled in."""
        defaults = {
            field: _adapter(self.kind, field).dump_python(info.default, mode="json")
            for field, info in self.kind.model_fields.items()
            if not info.is_required()
        }
        searched = {field: knob.written() for field, knob in self.searched.items()}
        parts = {field: [part.written() for part in parts] for field, parts in self.parts.items()}
        return {**defaults, **self.fixed, **searched, **parts}


def _part_kind(annotation: Any) -> type[Part] | None:
    kind = get_args(annotation)[0] if get_origin(annotation) is tuple else None
    return kind if isinstance(kind, type) and issubclass(kind, Part) else None


def _read_parts(kind: type[Part], raw: object, key: KeyPath, name: str) -> tuple[Template[Part], ...]:
    if not isinstance(raw, list) or len(raw) > MAX_PARTS:
        raise UserError(
            f"this should be a list of at most {MAX_PARTS}. Start each one's line with '- '.", key
        )
    return tuple(Template.parse(kind, part, (*key, at), f"{name}{at + 1}.") for at, part in enumerate(raw))


def read_knob(kind: type[Settings], field: str, written: Any, key: KeyPath) -> Knob:
    """A plain value is a knob of size one."""
    adapter, types = _adapter(kind, field), _types(kind.model_fields[field].annotation)

    def checked(value: Any) -> Any:
        if isinstance(value, bool) and bool not in types:
            raise UserError(f"{str(value).lower()} is not valid here: this is no switch.", key)
        if tuple in types and isinstance(value, str):
            value = [value]
        try:
            return adapter.dump_python(adapter.validate_python(value), mode="json")
        except ValidationError as error:
            raise readable(error, key) from None

    if isinstance(written, dict) and list(written) == ["choose"]:
        options = written["choose"]
    elif isinstance(written, dict) and types & {int, float}:
        span = Range.parse(written, key)
        step = span.step if float in types else span.step or 1
        if float not in types and step != int(step or 0):
            raise UserError(f"the step of a whole number must be whole, not {step}.", key)
        span = Range(min=checked(span.min), max=checked(span.max), step=step, log=span.log)
        return span if span.min < span.max else Choice((span.min,))
    else:
        options = written if isinstance(written, list) and tuple not in types else [written]
    if not isinstance(options, list) or not options:
        raise UserError(f"{written!r:.60} offers nothing to choose from. List at least one value.", key)
    return choice_of(map(checked, options))


@cache
def _adapter(kind: type[Settings], field: str) -> TypeAdapter[Any]:
    info = kind.model_fields[field]
    annotation: Any = Annotated[info.annotation, *info.metadata] if info.metadata else info.annotation
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))


def _types(annotation: Any) -> set[Any]:
    """The outermost types that an annotation allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _types(arguments[0])
    if origin in (Union, UnionType):
        return set().union(*map(_types, arguments))
    return {origin or annotation}
