"""What a strategy is given, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tinypareto.objectives.pareto import Floats
from tinypareto.settings.knobs import Knob, Params


@dataclass(frozen=True)
class Point:
    params: Params
    costs: Sequence[float]  # the cost objectives
    size: Sequence[float]  # positive measures of the network that bear on its quality, such as MACs
    effort: float  # the training time, predicted from shape alone so that runs repeat
    idle: frozenset[str] = frozenset()  # knobs that do not bear on this network; they hold a middling value


@dataclass(frozen=True)
class Observation:
    """A trial. `paused`: it reached the rung that its `Proposal` asked for."""

    point: Point
    state: Literal["unfinished", "paused", "complete", "stopped", "failed"]
    errors: Sequence[float]  # after each rung that it has reached
    error: float | None  # expected after the last rung; chance if it failed, and None before its first rung


@dataclass(frozen=True)
class Situation:
    """All that a strategy may know."""

    knobs: Mapping[str, Knob]
    options: Sequence[Point]  # untried and within the limits; empty when no new trial may start
    offer: Callable[[Params], Point | None]  # any other point, unless it is invalid, too costly or tried
    trials: Sequence[Observation]  # oldest first
    rungs: Sequence[float]  # the share of a trial's whole training that is done after each rung
    baselines: Sequence[tuple[Sequence[float], float]]  # (costs, error) of models from outside the space
    seed: int

    def rng(self) -> np.random.Generator:
        """The same for the same history, so that a resumed run goes on as the first would have."""
        return np.random.default_rng([self.seed, len(self.trials)])

    def judged(self) -> list[Observation]:
        """The trials that are not training, each of which has an `error`."""
        return [trial for trial in self.trials if trial.state != "unfinished"]

    def nearest(self, params: Params) -> Point:
        """The option most like a point that `offer` refused."""
        # Only an option's own knobs can differ. The mean over them favours no family for having few.
        options = self.options
        own = [option.params | {name: params[name] for name in option.idle} for option in options]
        wanted, *others = self.positions([params, *own])
        counts = [max(len(self.knobs) - len(option.idle), 1) for option in options]
        return options[int((np.abs(others - wanted).sum(axis=1) / counts).argmin())]

    def positions(self, points: Sequence[Params]) -> Floats:
        """A row a point. An ordered knob is one column from 0 to 1; any other has a column for each value."""
        columns = [np.zeros((len(points), 0))]
        for name, knob in self.knobs.items():
            position = np.array([knob.position(point[name]) for point in points]).reshape(-1, 1)
            if not knob.ordered:
                position = ((position * knob.size).astype(int) == np.arange(knob.size)) / 2
            columns.append(position)
        return np.hstack(columns)


@dataclass(frozen=True)
class Proposal:
    point: Point  # a new one, or that of a paused trial, which then goes on
    until: int | None = None  # pause after this many rungs; None leaves it to early stopping


class Strategy(ABC):
    """One serves one invocation of a search. Whatever it keeps, it can rebuild from a `Situation`."""

    pauses = False  # whether it pauses trials, and so may have a proposal when there are no options

    @abstractmethod
    def propose(self, situation: Situation) -> Proposal | None:
        """None only if there are no options, or to wait for a trial that is unfinished."""

    def batch(self, situation: Situation) -> Iterator[Proposal]:
        """The proposal, and then any further new points that are quick to find, for many workers."""
        if proposal := self.propose(situation):
            yield proposal

    def close(self) -> None:  # noqa: B027 (few strategies hold anything)
        """Release what the strategy holds."""
