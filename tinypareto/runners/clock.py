"""The time budget, and how long jobs will take on this machine."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from tinypareto.runners.catalogue import Priced
from tinypareto.runners.jobs import Problem
from tinypareto.search_spaces.candidate import Candidate
from tinypareto.training.effort import step_seconds
from tinypareto.training.recipe import QAT_SHARE

TRACE_SECONDS = 0.3
EXPORT_SECONDS = 1.0  # tracing, writing and verifying
SCORING_SECONDS_PER_MAC = 2e-10  # int8 arithmetic in NumPy


class Clock:
    """A run's wall clock, which goes on from where the last invocation left it."""

    def __init__(self, started: float, spent: float, deadline: float | None) -> None:
        self._zero, self._deadline = started - spent, math.inf if deadline is None else deadline

    @property
    def now(self) -> float:
        return time.monotonic() - self._zero

    @property
    def left(self) -> float:
        return self._deadline - self.now


class Chore:
    """Something to keep fresh, such as a display, that gets at most a fiftieth of the driver's time."""

    def __init__(self, pause: float) -> None:
        self._pause, self._due = pause, 0.0

    def if_due(self, action: Callable[[], None]) -> None:
        if (began := time.monotonic()) >= self._due:
            action()
            self._due = began + max(self._pause, 50 * (time.monotonic() - began))


@dataclass
class Pace:
    """Measured seconds for each predicted one. Recent jobs count most, since other load comes and goes."""

    measured: float = 3.0
    predicted: float = 3.0

    def learn(self, predicted: float, measured: float) -> None:
        self.predicted, self.measured = 0.9 * self.predicted + predicted, 0.9 * self.measured + measured

    @property
    def ratio(self) -> float:
        return self.measured / self.predicted


class Forecast:
    def __init__(self, problem: Problem) -> None:
        self._splits, self._scorings = problem.splits, problem.scorings
        self._scored = len(problem.splits.test) + 2 * len(problem.validated_rows)
        self.training, self.exporting = Pace(), Pace()
        self._effort = lru_cache(maxsize=4096)(self._effort_of)

    def effort(self, priced: Priced) -> float:
        """Seconds for one fold, from shape alone."""
        return self._effort(priced.candidate)

    def fold_seconds(self, priced: Priced) -> float:
        return self.training.ratio * self.effort(priced)

    def export_effort(self, priced: Priced, fold_seconds: float) -> float:
        """The second scoring, the refit, QAT on about half of all these, and int8 inference."""
        folds, refit = len(self._splits.folds), self._splits.refit
        trainings = folds * (self._scorings - 1) + 1.2 * refit + QAT_SHARE * (folds * self._scorings + refit)
        return (
            EXPORT_SECONDS
            + trainings * fold_seconds
            + SCORING_SECONDS_PER_MAC * priced.cost.macs * self._scored
        )

    def export_seconds(self, priced: Priced, fold_seconds: float) -> float:
        return self.exporting.ratio * self.export_effort(priced, fold_seconds)

    def seconds_to_ship(self, priced: Priced, folds_done: float = 0) -> float:
        fold = self.fold_seconds(priced)
        return (len(self._splits.folds) - folds_done) * fold + self.export_seconds(priced, fold)

    def _effort_of(self, candidate: Candidate) -> float:
        steps = candidate.recipe.steps_for(len(self._splits.folds[0].train))
        return TRACE_SECONDS + steps * step_seconds(candidate.architecture, candidate.recipe.batch_size)
