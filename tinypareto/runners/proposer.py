"""Putting the question "what next?" to the strategy."""

from collections.abc import Callable, Sequence

import numpy as np

from tinypareto.constraints.cost import COSTS, Cost
from tinypareto.objectives.pareto import spread
from tinypareto.runners.catalogue import Priced
from tinypareto.runners.plan import Plan
from tinypareto.runners.rungs import Rungs
from tinypareto.runners.strategies.base import Point, Situation
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.folder import objective_points
from tinypareto.store.records import Trial

FRESH_DRAWS = 20
LAST_DRAWS = 3000  # before a space that cannot be listed counts as exhausted
EXPLORED = 12  # front trials whose neighbours are offered


class Proposer:
    def __init__(self, plan: Plan, rungs: Rungs, effort: Callable[[Priced], float]) -> None:
        self._plan, self._rungs, self._effort = plan, rungs, effort
        self._catalogue, self._run = plan.catalogue, plan.overview

    def options(self, trials: Sequence[Trial]) -> list[Priced]:
        """Untried candidates that fit: those surveyed, the front's neighbours, and a few fresh draws."""
        catalogue, rng = self._catalogue, self._rng(trials)
        taken = {catalogue.priced(trial.params).candidate.key for trial in trials}
        own = [trial for trial in trials if not is_baseline(trial.params)]

        def untried(found: Sequence[Priced]) -> list[Priced]:
            return list({p.candidate.key: p for p in found if p.candidate.key not in taken}.values())

        def around(centres: Sequence[Trial], draws: int) -> list[Priced]:
            near = [params for trial in centres for params in catalogue.neighbours(trial.params)]
            return catalogue.fitting([*near, *catalogue.draw(draws, rng)])

        if catalogue.listed:
            return untried(catalogue.starters)
        complete = [trial for trial in own if trial.state == "complete"]
        front = spread(objective_points(self._run, ((t.validation, t.cost) for t in complete)), EXPLORED)
        usual = untried([*catalogue.starters, *around([complete[index] for index in front], FRESH_DRAWS)])
        return usual or untried(around(own, LAST_DRAWS))

    def choose(self, options: Sequence[Priced], trials: Sequence[Trial]) -> Priced:
        own = [trial for trial in trials if not is_baseline(trial.params)]
        scored = [trial for trial in own if trial.state in ("complete", "stopped")]
        failed = [trial for trial in own if trial.state == "failed"]
        chance = self._run.data.majority_validation[self._run.metric]
        baselines = [trial for trial in trials if is_baseline(trial.params) and trial.state == "complete"]

        def points(chosen: Sequence[Trial]) -> list[Point]:
            return [self._point(self._catalogue.priced(trial.params)) for trial in chosen]

        situation = Situation(
            knobs=self._catalogue.space.knobs,
            options=[self._point(option) for option in options],
            tried=points([*scored, *failed]),
            errors=1 - np.array([*self._rungs.expected(scored), *[chance] * len(failed)]),
            running=points([trial for trial in own if trial.state == "unfinished"]),
            baselines=[
                (self._costs(trial.cost), 1 - trial.validation[self._run.metric]) for trial in baselines
            ],
            rng=self._rng(trials),
        )
        return options[STRATEGIES[self._plan.problem.experiment.search.strategy](situation)]

    def _point(self, priced: Priced) -> Point:
        cost = priced.cost
        return Point(priced.params, self._costs(cost), (cost.macs, cost.flash_bytes), self._effort(priced))

    def _costs(self, cost: Cost) -> list[float]:
        return [getattr(cost, COSTS[name]) for name in self._run.costs]

    def _rng(self, trials: Sequence[Trial]) -> np.random.Generator:
        return np.random.default_rng([self._run.seed, len(trials) + 1])
