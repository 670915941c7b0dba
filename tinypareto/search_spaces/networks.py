"""What an experiment's `space` becomes: knobs, and the network that a choice of them gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from subprocess import Popen
from typing import Any

from tinypareto.search_spaces.family import Family
from tinypareto.settings.knobs import Knob, Params, all_values
from tinypareto.settings.template import Template

Starter = Callable[[str], Popen[bytes]]  # runs a module in a process that has pipes

# In a trial's params, these tell which family or baseline it is.
FAMILY, BASELINE = "family", "baseline"


class Networks(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def knobs(self) -> dict[str, Knob]: ...

    @abstractmethod
    def active(self, params: Params) -> Iterator[str]:
        """The knobs that bear on this network, each after those that decide whether it does."""

    @abstractmethod
    def resolve(self, params: Params) -> Family:
        """Raises `InvalidArchitectureError` or `UserError` where the choices do not go together."""

    @abstractmethod
    def written(self) -> Any:
        """The `space` of an experiment file, with the defaults filled in."""

    def opened(self, start: Starter) -> "Networks":
        """Ready to give knobs and networks. Reading an experiment alone runs none of the user's code."""
        return self

    @property
    def slow(self) -> bool:
        """Whether a network takes far longer to resolve than to price."""
        return False

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def weight_sources(self) -> list[str]:
        """Where any network's ImageNet weights come from."""
        return []


@dataclass(frozen=True)
class Members(Networks):
    """Those of a built-in family."""

    template: Template[Family]

    @property
    def name(self) -> str:
        return self.template.kind.name

    @property
    def knobs(self) -> dict[str, Knob]:
        return self.template.knobs

    def active(self, params: Params) -> Iterator[str]:
        return self.template.active(params)

    def resolve(self, params: Params) -> Family:
        return self.template.resolve(params)

    def written(self) -> dict[str, Any]:
        return {FAMILY: self.name, **self.template.written()}

    @property
    def weight_sources(self) -> list[str]:
        knob = self.template.searched.get("weights")
        return list(filter(None, all_values(knob) if knob else [self.template.fixed.get("weights")]))
