"""A knob: the values that the search may give to one setting."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from tinypareto.settings.base import Settings

Params = dict[str, Any]  # knob name -> value, as JSON holds it


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    @property
    def size(self) -> float:
        return len(self.values)

    @property
    def ordered(self) -> bool:
        return all(isinstance(value, int | float) for value in self.values)

    def at(self, position: float) -> Any:
        """The value at a position in [0, 1]. Uniform positions give every value the same chance."""
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]

    def position(self, value: Any) -> float:
        return (self.values.index(value) + 0.5) / len(self.values)

    def written(self) -> Any:
        return list(self.values) if self.ordered else {"choose": list(self.values)}

    def __str__(self) -> str:
        return ", ".join(show_value(value) for value in self.values)


class Range(Settings):
    min: int | float
    max: int | float
    step: int | float | None = Field(None, gt=0)
    log: bool = False

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}). Swap them.")
        if self.log and self.min <= 0:
            raise ValueError(f"a log range must start above 0, not at {self.min}.")
        return self

    @property
    def size(self) -> float:
        return math.floor((self.max - self.min) / self.step + 1e-9) + 1 if self.step else math.inf

    @property
    def ordered(self) -> bool:
        return True

    def at(self, position: float) -> Any:
        if self.log:
            value = self.min * (self.max / self.min) ** position
            index = round((value - self.min) / self.step) if self.step else 0
        else:
            value = self.min + (self.max - self.min) * position
            index = int(position * self.size) if self.step else 0
        if self.step:
            return self.nth(min(index, int(self.size) - 1))
        # Four digits are more than a search can tell apart, and they keep the knobs readable.
        return min(max(float(f"{value:.4g}"), self.min), self.max)

    def nth(self, index: int) -> float:
        return round(self.min + index * (self.step or 0), 12)

    def position(self, value: Any) -> float:
        if self.log:
            return math.log(value / self.min) / math.log(self.max / self.min)
        return (value - self.min + (self.step or 0) / 2) / (self.max - self.min + (self.step or 0))

    def written(self) -> Any:
        return self.model_dump(exclude_defaults=True)

    def __str__(self) -> str:
        return f"{self.min:g} to {self.max:g}{f' by {self.step:g}' if self.step else ''}{', log' * self.log}"


Knob = Choice | Range


def choice_of(values: Iterable[Any]) -> Choice:
    """Each value once, and numbers in order."""
    choice = Choice(tuple({repr(value): value for value in values}.values()))
    return Choice(tuple(sorted(choice.values))) if choice.ordered else choice


def all_values(knob: Knob) -> tuple[Any, ...]:
    """Every value of a knob of finite size."""
    return knob.values if isinstance(knob, Choice) else tuple(map(knob.nth, range(int(knob.size))))


def show_value(value: Any) -> str:
    """A value as it is written in YAML."""
    if isinstance(value, list):
        return f"[{', '.join(map(show_value, value))}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return f"{value:g}" if isinstance(value, float) else str(value)
