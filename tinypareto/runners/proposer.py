"""Putting the question "what next?" to the strategy."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from tinypareto.objectives.pareto import spread
from tinypareto.runners.catalogue import Priced
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.strategies.base import Observation, Point, Proposal, Situation, Strategy
from tinypareto.search_spaces.space import is_baseline, is_linear
from tinypareto.settings.knobs import Params
from tinypareto.store.folder import cost_objectives, objective_points
from tinypareto.store.records import Trial

FRESH_DRAWS = 20
LAST_DRAWS = 3000  # before a space that cannot be listed counts as exhausted
EXPLORED = 12  # front trials whose neighbours are offered
WORKERS_A_PROPOSAL = 8  # a batch holds one proposal for each this many workers, so few are ever stale


class Proposer:
    def __init__(
        self, plan: Plan, ledger: Ledger, strategy: Strategy, effort: Callable[[Priced], float]
    ) -> None:
        self._ledger, self._strategy, self._effort = ledger, strategy, effort
        self._catalogue, self._run = plan.catalogue, plan.overview
        self._baselines = plan.baselines
        self._batch: Iterator[Proposal] = iter(())

    def untried(self) -> list[Priced]:
        """Candidates that fit: those surveyed, the front's neighbours, and a few fresh draws."""
        catalogue, own, taken = self._catalogue, self._own_trials(), self._ledger.numbers
        rng = np.random.default_rng([self._run.seed, len(own), 1])

        def new(found: Sequence[Priced]) -> list[Priced]:
            return list({p.candidate.key: p for p in found if p.candidate.key not in taken}.values())

        def around(centres: Sequence[Trial], draws: int) -> list[Priced]:
            near = [params for trial in centres for params in catalogue.neighbours(trial.params)]
            return catalogue.fitting([*near, *catalogue.draw(draws, rng)])

        if catalogue.listed:
            return new(catalogue.starters)
        complete = [trial for trial in own if trial.state == "complete"]
        points = objective_points(self._run, ((trial.validation, trial.cost) for trial in complete))
        front = spread(points, catalogue.afford(EXPLORED))
        usual = new(
            [
                *catalogue.starters,
                *around([complete[index] for index in front], catalogue.afford(FRESH_DRAWS)),
            ]
        )
        return usual or new(around(own, catalogue.afford(LAST_DRAWS)))

    def next_of_batch(self, affordable: Callable[[Priced], bool]) -> Proposal | None:
        """One more from the last `propose`, at a small part of its cost."""
        for proposal in self._batch:
            priced = self._catalogue.priced(proposal.point.params)
            if priced.candidate.key not in self._ledger.numbers and affordable(priced):
                return proposal
        return None

    def propose(
        self, options: Sequence[Priced], affordable: Callable[[Priced], bool], workers: int
    ) -> Proposal | None:
        for baseline in self._baselines:
            if baseline.candidate.key not in self._ledger.numbers:
                return Proposal(self._point(baseline))
        if not (options or self._strategy.pauses):
            return None
        run, ledger, taken = self._run, self._ledger, self._ledger.numbers
        outlook, chance = ledger.standings.outlook, run.error(run.data.majority_validation[run.metric])

        def offer(params: Params) -> Point | None:
            found = self._catalogue.fitting([params] if options else [])
            return next(
                (self._point(p) for p in found if p.candidate.key not in taken and affordable(p)), None
            )

        def observation(trial: Trial) -> Observation:
            errors = list(map(run.error, trial.rungs))
            error = chance if trial.state == "failed" else outlook.expected(errors) if errors else None
            return Observation(self._point(ledger.priced(trial)), trial.state, errors, error)

        baselines = [t for t in ledger.run.trials if is_linear(t.params) and t.state == "complete"]
        situation = Situation(
            knobs=self._catalogue.space.knobs,
            options=[self._point(option) for option in options if affordable(option)],
            offer=offer,
            trials=[observation(trial) for trial in self._own_trials()],
            rungs=[rung.folds_done / run.data.folds for rung in ledger.ladder],
            baselines=[
                (cost_objectives(run, t.cost), run.error(t.validation[run.metric])) for t in baselines
            ],
            seed=run.seed,
        )
        self._batch = islice(self._strategy.batch(situation), max(workers // WORKERS_A_PROPOSAL, 1))
        return next(self._batch, None)

    def _own_trials(self) -> list[Trial]:
        return [trial for trial in self._ledger.run.trials if not is_baseline(trial.params)]

    def _point(self, priced: Priced) -> Point:
        cost = priced.cost
        size = (cost.macs, cost.flash_bytes)
        params = priced.params if is_baseline(priced.params) else self._catalogue.space.filled(priced.params)
        idle = frozenset(params.keys() - priced.params.keys())
        return Point(params, cost_objectives(self._run, cost), size, self._effort(priced), idle)
