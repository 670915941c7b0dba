"""What a task provides after the export."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from tinypareto.objectives.task import Array

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The network's real outputs, a row a sample, and what is known of the samples."""

    values: Array
    names: Array
    simulated: bool = False
    groups: Array | None = None
    gate: float | None = None  # for tracks; None is the task's default
    stretch: Array | None = None  # (samples, 2): each image file's width and height over the raw sample's


@dataclass(frozen=True, eq=False)
class Predictions(ABC):
    names: Array  # of the samples: a file's name, or a row's number
    simulated: bool

    tracked: ClassVar[bool] = False  # whether samples are a sequence, so that their order and groups matter
    least_threshold: ClassVar[float | None] = None  # where a user may set the decoder's `threshold`

    @classmethod
    @abstractmethod
    def of(cls, decoder: Any, outputs: Outputs) -> Self: ...

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def table(self) -> Iterator[Sequence[Any]]:
        """For a CSV file: the headings, then the rows."""

    @abstractmethod
    def shown(self) -> Iterator[list[Row]]:
        """For a terminal: each sample's rows, by heading. Text is a word, and a `Figure` a number."""

    @abstractmethod
    def summary(self) -> str: ...

    @classmethod
    @abstractmethod
    def probes(cls, decoder: Any, levels: Array) -> Array:
        """A few outputs for the firmware's self-test to decode, as indices into int8's real `levels`."""

    @classmethod
    def constants(cls, decoder: Any, levels: Array) -> dict[str, Any]:
        """What the task's C template needs beside the decoder."""
        return {}

    @classmethod
    def as_classes(cls, decoder: Any, predicted: Array, y: Array) -> tuple[Array, Array] | None:
        """The predicted and the true indices into the decoder's classes, where samples have a class."""
        return None


class Figure(str):
    """A number as it is shown."""


def tally(labels: list[str], classes: Iterable[str]) -> str:
    return ", ".join(f"{name}: {count:,}" for name in classes if (count := labels.count(name)))
