"""Which job a free worker gets: training while the budget also covers the exports, then the exports."""

import math
from collections.abc import Sequence

from tinypareto.runners.catalogue import Priced
from tinypareto.runners.clock import Clock, Forecast
from tinypareto.runners.jobs import Exported, Finalize, Job, Lost, Outcome, Train, Trained
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.proposer import Proposer
from tinypareto.runners.strategies.base import Strategy
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.records import Trial

UNMEASURED_MARGIN = 3  # how much slower than forecast this machine may be, until a trial has shown its pace
OVERTIME = 0.03  # the share of the budget by which exports under way may run over
CLEAR_LEAD = 0.03  # a smaller one is often a first seed's luck
REPEATS_SHARE = 0.5  # of the budget: the most that is kept back for repeated splits


class Scheduler:
    def __init__(self, plan: Plan, ledger: Ledger, strategy: Strategy, clock: Clock) -> None:
        self._plan, self._ledger, self._clock, self._workers = plan, ledger, clock, 1
        self._forecast = Forecast(plan.problem)
        self._proposer = Proposer(plan, ledger, strategy, self._forecast.effort)
        self._busy: dict[int, float] = {}  # trial number -> when its job should end
        self.exhausted = False
        for trial in ledger.run.trials[-20:]:
            self._learn(trial, self._folds_done(trial), trial.seconds)

    def next_job(self, workers: int) -> Job | None:
        """For one of this many `workers`."""
        ledger, self._workers = self._ledger, workers
        finalists = [
            trial for trial in ledger.standings.unexported_finalists if trial.number not in self._busy
        ]
        unfinished = list(ledger.unfinished.values())
        waiting = [trial for trial in unfinished if trial.number not in self._busy]
        room = self._room(finalists, unfinished)
        for trial in waiting:
            if self._seconds_to_ship(trial) <= room:
                return self._train(trial)
        if proposed := self._propose(room):
            return self._train(proposed)
        if finalists:
            self._busy[finalists[0].number] = self._clock.now + self._export_seconds(finalists[0])
            return ledger.finalize_job(finalists[0])
        if self._left <= 0 and (ledger.run.models or self._busy):
            return None
        # Forecasts err, so a trial that seems too slow still gets the time that nothing else wants.
        spare = waiting[0] if waiting else self._last_resort()
        return self._train(spare) if spare else None

    def forecast(self, job: Job) -> float:
        """A generous one: a job whose checkpoint is gone trains its fold from the start."""
        if isinstance(job, Finalize):
            return self._export_seconds(job.trial)
        return self._forecast.fold_seconds(self._ledger.priced(job.trial))

    def finished(self, job: Job, outcome: Outcome) -> None:
        (result, seconds), trial = outcome, job.trial
        del self._busy[trial.number]
        if isinstance(result, Lost):
            return  # its trial waits for a worker again
        self._ledger.record(job, outcome)
        if isinstance(result, Trained):
            self._learn(trial, self._next_stretch(trial), seconds)
        elif isinstance(result, Exported) and not is_baseline(trial.params):
            effort = self._forecast.export_effort(self._ledger.priced(trial), self._fold_seconds(trial))
            self._forecast.exporting.learn(effort, seconds)

    def is_over(self, jobs: Sequence[Job]) -> bool:
        """Past the deadline, exports get a little overtime, and a clearly best model all that it needs."""
        run, left = self._ledger.run, self._left
        if left >= 0 or not run.models:
            return False
        record, overtime = run.record, OVERTIME * (self._plan.problem.experiment.budget.time or 0)
        exports = [record.error(j.trial.validation[record.metric]) for j in jobs if isinstance(j, Finalize)]
        best = record.error(run.front[0].validation[record.metric])
        return not exports or (left < -overtime and min(exports) >= best - CLEAR_LEAD)

    @property
    def _left(self) -> float:
        """The seconds left, less those that the best trial's repeated splits will take."""
        experiment = self._plan.problem.experiment
        if not experiment.validation.repeats:
            return self._clock.left
        best = self._ledger.standings.best
        rounds = math.ceil(experiment.validation.repeats / self._workers)
        seconds = 1.5 * rounds * self._fold_seconds(best) if best else 0
        return self._clock.left - min(seconds, REPEATS_SHARE * (experiment.budget.time or 0))

    def _room(self, finalists: list[Trial], unfinished: list[Trial]) -> float:
        """The seconds that a worker may spend on a trial and its export without costing a finalist."""
        now, left = self._clock.now, self._left
        if math.isinf(left):
            return left
        owed = [self._export_seconds(trial) for trial in finalists]
        under_way = (self._seconds_to_ship(trial) for trial in unfinished if trial.number in self._busy)
        owed += [min(seconds, left) for seconds in under_way]  # a trial that will not ship holds one worker
        training = {trial.number for trial in unfinished}
        exporting = sum(max(end - now, 0) for number, end in self._busy.items() if number not in training)
        # Jobs cannot be divided among workers, so the last may run alone.
        return min(
            left, self._workers * left - exporting - sum(owed) - min(owed, default=0) * (self._workers - 1)
        )

    def _propose(self, room: float) -> Trial | None:
        if not self._ledger.run.trials and self._plan.baseline:
            return self._ledger.begin(self._plan.baseline.params, None)
        if room <= 0:
            return None
        if not any(trial.rungs for trial in self._ledger.run.trials[1:]):
            room /= UNMEASURED_MARGIN

        def affordable(priced: Priced) -> bool:
            return self._forecast.seconds_to_ship(priced) <= room

        proposal = self._proposer.next_of_batch(affordable) if self._may_begin else None
        proposal = proposal or self._proposer.propose(self._untried(), affordable, self._workers)
        return self._ledger.begin(proposal.point.params, proposal.until) if proposal else None

    def _last_resort(self) -> Trial | None:
        """With no complete trial but the baseline: the best paused one, or else the quickest candidate."""
        own = [trial for trial in self._ledger.run.trials if not is_baseline(trial.params)]
        if any(trial.state in ("complete", "unfinished") for trial in own):
            return None
        if paused := [trial for trial in own if trial.state == "paused"]:
            error = self._ledger.run.record.error
            return self._ledger.begin(
                min(paused, key=lambda t: (-len(t.rungs), error(t.rungs[-1]))).params, None
            )
        quickest = min(self._untried(), key=self._forecast.effort, default=None)
        return self._ledger.begin(quickest.params, None) if quickest else None

    @property
    def _may_begin(self) -> bool:
        most = self._plan.problem.experiment.budget.trials
        return not self.exhausted and len(self._ledger.run.trials) < (most or math.inf)

    def _untried(self) -> list[Priced]:
        if not self._may_begin:
            return []
        self.exhausted = not (found := self._proposer.untried())
        return found

    def _train(self, trial: Trial) -> Train:
        seconds = self._next_stretch(trial) * self._forecast.fold_seconds(self._ledger.priced(trial))
        self._busy[trial.number] = self._clock.now + seconds
        return self._ledger.train_job(trial)

    def _learn(self, trial: Trial, folds: float, seconds: float) -> None:
        if folds:
            self._forecast.training.learn(folds * self._forecast.effort(self._ledger.priced(trial)), seconds)

    def _seconds_to_ship(self, trial: Trial) -> float:
        return self._forecast.seconds_to_ship(self._ledger.priced(trial), self._folds_done(trial))

    def _export_seconds(self, trial: Trial) -> float:
        return self._forecast.export_seconds(self._ledger.priced(trial), self._fold_seconds(trial))

    def _fold_seconds(self, trial: Trial) -> float:
        return trial.seconds / self._folds_done(trial)

    def _folds_done(self, trial: Trial) -> float:
        return self._ledger.ladder[len(trial.rungs) - 1].folds_done if trial.rungs else 0

    def _next_stretch(self, trial: Trial) -> float:
        return self._ledger.ladder[len(trial.rungs)].folds_done - self._folds_done(trial)
