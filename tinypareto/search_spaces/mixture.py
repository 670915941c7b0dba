"""Several spaces in one search. The knob `family` chooses one, and the others' knobs are then idle."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tinypareto.search_spaces.dense import Linear
from tinypareto.search_spaces.family import Family
from tinypareto.search_spaces.networks import FAMILY, Networks, Starter
from tinypareto.settings.knobs import Choice, Knob, Params


@dataclass(frozen=True)
class Mixture(Networks):
    spaces: tuple[Networks, ...]

    @property
    def name(self) -> str:
        return " + ".join(self._labelled)

    @property
    def knobs(self) -> dict[str, Knob]:
        spaces = self._labelled.items()
        own = {f"{label}.{name}": knob for label, space in spaces for name, knob in space.knobs.items()}
        return {FAMILY: Choice(tuple(self._labelled)), **own}

    def active(self, params: Params) -> Iterator[str]:
        yield FAMILY
        space, own = self._chosen(params)
        yield from (f"{params[FAMILY]}.{name}" for name in space.active(own))

    def resolve(self, params: Params) -> Family:
        space, own = self._chosen(params)
        return space.resolve(own)

    def written(self) -> list[Any]:
        return [space.written() for space in self.spaces]

    def opened(self, start: Starter) -> "Mixture":
        return Mixture(tuple(space.opened(start) for space in self.spaces))

    @property
    def slow(self) -> bool:
        return any(space.slow for space in self.spaces)

    @property
    def notes(self) -> list[str]:
        return [note for space in self.spaces for note in space.notes]

    @property
    def weight_sources(self) -> list[str]:
        return [source for space in self.spaces for source in space.weight_sources]

    @cached_property
    def _labelled(self) -> dict[str, Networks]:
        """A name that repeats gets its place in the list. The bare 'linear' is the baseline's."""
        names = [Linear.name, *(space.name for space in self.spaces)]
        return {
            space.name if names.count(space.name) == 1 else f"{space.name}#{place}": space
            for place, space in enumerate(self.spaces, 1)
        }

    def _chosen(self, params: Params) -> tuple[Networks, Params]:
        prefix = f"{params[FAMILY]}."
        own = {name.removeprefix(prefix): value for name, value in params.items() if name.startswith(prefix)}
        return self._labelled[params[FAMILY]], own
