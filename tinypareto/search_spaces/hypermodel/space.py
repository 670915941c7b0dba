"""`space: {hypermodel: my_module:build}`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from pydantic import field_validator

from tinypareto.errors import KeyPath, UserError
from tinypareto.network.layers import InvalidArchitectureError
from tinypareto.search_spaces.family import Family
from tinypareto.search_spaces.networks import Networks, Starter
from tinypareto.settings.base import Settings
from tinypareto.settings.knobs import Knob, Params

if TYPE_CHECKING:
    from tinypareto.search_spaces.hypermodel.builder import Builder


class Source(Settings):
    hypermodel: str
    folder: str = "."  # that holds the module, relative to the experiment file
    digest: str | None = None  # of its knobs and of some networks; a run records it, and so notices a change

    @field_validator("hypermodel")
    @classmethod
    def _module_and_name(cls, target: str) -> str:
        if not (match := re.fullmatch(r"([\w-]+(?:\.[\w-]+)*?)(?:\.py)?:(\w+(?:\.\w+)*)", target)):
            raise ValueError(
                f"cannot read {target!r:.60}. Write my_module:build, and any folder under the key 'folder'."
            )
        return ":".join(match.groups())


@dataclass(frozen=True)
class HyperModel(Networks):
    source: Source
    key: KeyPath
    builder: "Builder | None" = field(default=None, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get plain networks, and need neither the process nor the module."""
        return HyperModel, (self.source, self.key)

    def opened(self, start: Starter) -> "HyperModel":
        from tinypareto.search_spaces.hypermodel.builder import Builder

        source, key = self.source, (*self.key, "hypermodel")
        builder = self.builder or Builder(source.folder, source.hypermodel, key, start)
        if source.digest not in (None, builder.digest):
            raise UserError(f"'{source.hypermodel}' has changed since the run began. Restore it.", key)
        return replace(self, source=source.model_copy(update={"digest": builder.digest}), builder=builder)

    @property
    def name(self) -> str:
        return "hypermodel"

    @property
    def knobs(self) -> dict[str, Knob]:
        return self._builder.knobs

    def active(self, params: Params) -> Iterator[str]:
        return (name for name in self._builder.build(params).read if name in self.knobs)

    def resolve(self, params: Params) -> Family:
        if isinstance(network := self._builder.build(params).network, str):
            raise InvalidArchitectureError(f"'{self.source.hypermodel}' failed: {network}")
        return network

    def written(self) -> dict[str, Any]:
        return self.source.model_dump(exclude_none=True)

    @property
    def slow(self) -> bool:
        return True

    @property
    def notes(self) -> list[str]:
        names = ", ".join(self._builder.ineffective)
        fix = "The optimizer and the loss come from 'training' and 'task'."
        return [f"Not searched, since no layer depends on it: {names}. {fix}"] if names else []

    @property
    def _builder(self) -> "Builder":
        if self.builder is None:
            raise RuntimeError("the hypermodel has not been opened")
        return self.builder
