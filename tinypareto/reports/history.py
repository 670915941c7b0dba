"""What the trials say of the search: how the front grew, and which knobs mattered."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tinypareto.objectives.pareto import cost_budgets, within
from tinypareto.settings.knobs import show_value
from tinypareto.store.folder import Run, objective_points

MIN_TRIALS = 8
LEVELS = 6  # a number that took more values than this is cut into three ranges


class Effect(NamedTuple):
    knob: str
    share: float  # of the variance of the score
    best: str  # the value with the best mean score


def hypervolume_history(run: Run) -> list[tuple[float, float]]:
    """(seconds, hypervolume) at each gain, and at the end.

    The hypervolume is the best score within a cost budget, averaged over budgets that span the trials. Where
    nothing fits a budget yet, the best guess stands in. An error counts as the share of the guess's error
    that it removes.
    """
    record = run.record
    own = (trial for trial in run.trials if trial.state == "complete" and not trial.baseline)
    trials = sorted(own, key=lambda trial: trial.ended_at or 0)
    if not trials:
        return []
    points = objective_points(record, ((trial.validation, trial.cost) for trial in trials))
    floor, costs = 1 - record.error(record.data.majority_validation[record.metric]), points[:, 1:]
    scores = np.where(within(costs, cost_budgets(costs)), np.maximum(1 - points[:, :1], floor), floor)
    volumes = np.maximum.accumulate(scores).mean(axis=1)
    gains = np.flatnonzero(np.diff(volumes, prepend=-1) > 0)
    steps = [(trials[index].ended_at or 0, float(volumes[index])) for index in gains]
    return [*steps, (max(record.seconds, steps[-1][0]), steps[-1][1])]


def knob_effects(run: Run) -> list[Effect]:
    """Each knob alone, the strongest first. It uses the first fold, which stopped trials have too."""
    found = []
    for knob in run.record.knobs:
        trials = [trial for trial in run.trials if trial.folds and knob in trial.params]
        levels = defaultdict(list)
        for level, trial in zip(_levels([trial.params[knob] for trial in trials]), trials, strict=True):
            levels[level].append(trial.folds[0][run.record.metric])
        if len(trials) >= MIN_TRIALS and 1 < len(levels) < len(trials):
            best = min(levels, key=lambda level: run.record.error(float(np.mean(levels[level]))))
            found.append(Effect(knob, _explained(list(levels.values())), best))
    return sorted(found, key=lambda effect: -effect.share)


def _levels(values: list[Any]) -> list[str]:
    if not all(type(value) in (int, float) for value in values) or len(set(values)) <= LEVELS:
        return [show_value(value) for value in values]
    numbers = np.array(values)
    thirds = np.searchsorted(np.quantile(numbers, [1 / 3, 2 / 3]), numbers)
    ends = {third: np.unique(numbers[thirds == third]) for third in set(thirds)}
    names = {third: " to ".join(f"{v:g}" for v in np.unique(some[[0, -1]])) for third, some in ends.items()}
    return [names[third] for third in thirds]


def _explained(levels: list[list[float]]) -> float:
    """Adjusted R squared, so that a knob gains nothing from having many values."""
    scores = np.concatenate(levels)
    if not np.ptp(scores):
        return 0.0
    residual = sum(len(level) * np.var(level) for level in levels) / (len(scores) - len(levels))
    return max(float(1 - residual / scores.var(ddof=1)), 0.0)
