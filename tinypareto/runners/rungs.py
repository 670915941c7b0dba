"""Folds as rungs: a trial goes on to its next fold unless a model that costs no more is clearly ahead."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from tinypareto.constraints.cost import COSTS
from tinypareto.objectives.task import Scores
from tinypareto.store.records import Overview, Trial

MARGIN = 1.0  # standard errors of the score so far


class Rungs:
    def __init__(self, run: Overview, fold_sizes: Sequence[int]) -> None:
        self._metric, self._sizes = run.metric, fold_sizes
        self._costs = [COSTS[name] for name in run.costs]

    def mean(self, folds: Sequence[Scores]) -> Scores:
        weights = self._sizes[: len(folds)]
        return {name: float(np.average([fold[name] for fold in folds], weights=weights)) for name in folds[0]}

    def outrun(self, trial: Trial, complete: Sequence[Trial]) -> bool:
        """Comparing with costlier models too would starve the cheap end of the front."""
        score, rung = trial.validation[self._metric], len(trial.folds)
        bar = score + MARGIN * sqrt(score * (1 - score) / sum(self._sizes[:rung]))
        return any(
            self._so_far(rival, rung) > bar
            for rival in complete
            if all(getattr(rival.cost, field) <= getattr(trial.cost, field) for field in self._costs)
        )

    def expected(self, trials: Sequence[Trial]) -> list[float]:
        """Each trial's score over all folds. A stopped one is credited with what later folds gave others."""
        complete = [trial for trial in trials if trial.state == "complete"]
        gains = {
            rung: np.mean(
                [trial.validation[self._metric] - self._so_far(trial, rung) for trial in complete] or 0
            )
            for rung in {len(trial.folds) for trial in trials}
        }
        return [min(trial.validation[self._metric] + float(gains[len(trial.folds)]), 1) for trial in trials]

    def _so_far(self, trial: Trial, rung: int) -> float:
        scores = zip(trial.folds[:rung], self._sizes, strict=False)
        return sum(fold[self._metric] * size for fold, size in scores) / sum(self._sizes[:rung])
