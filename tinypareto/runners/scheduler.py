"""Which job a free worker gets: training while the budget also covers the exports, then the exports."""

import math

from tinypareto.runners.catalogue import Priced
from tinypareto.runners.clock import Clock, Forecast
from tinypareto.runners.jobs import Exported, Job, Outcome, Train, Trained
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.proposer import Proposer
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.records import Trial


class Scheduler:
    def __init__(self, plan: Plan, ledger: Ledger, clock: Clock, workers: int) -> None:
        self._plan, self._ledger, self._clock, self._workers = plan, ledger, clock, workers
        self._forecast = Forecast(plan.problem)
        self._proposer = Proposer(plan, ledger.rungs, self._forecast.effort)
        self._busy: dict[int, float] = {}  # trial number -> when its job should end
        self.exhausted = False
        for trial in ledger.run.trials[-20:]:
            if trial.folds:
                self._forecast.training.learn(
                    self._forecast.effort(ledger.priced(trial)), _fold_seconds(trial)
                )

    def next_job(self) -> Job | None:
        run, ledger = self._ledger.run, self._ledger
        finalists = [trial for trial in ledger.unexported_finalists() if trial.number not in self._busy]
        unfinished = [trial for trial in run.trials if trial.state == "unfinished"]
        paused = [trial for trial in unfinished if trial.number not in self._busy]
        room = self._room(finalists, unfinished)
        for trial in paused:
            if self._forecast.seconds_to_ship(ledger.priced(trial), len(trial.folds)) <= room:
                return self._train(trial)
        if not paused and (proposal := self._propose(room)):
            return self._train(ledger.begin(proposal))
        if finalists:
            self._busy[finalists[0].number] = self._clock.now + self._export_seconds(finalists[0])
            return ledger.finalize_job(finalists[0])
        # Forecasts err, so a trial that seems too slow still gets the time that nothing else wants.
        if self._clock.left <= 0 and (run.models or self._busy):
            return None
        if paused:
            return self._train(paused[0])
        untested = all(is_baseline(trial.params) or trial.state == "failed" for trial in run.trials)
        proposal = self._propose(math.inf, quickest=True) if untested else None
        return self._train(ledger.begin(proposal)) if proposal else None

    def finished(self, job: Job, outcome: Outcome) -> None:
        (result, seconds), priced = outcome, self._ledger.priced(job.trial)
        del self._busy[job.trial.number]
        if isinstance(result, Trained):
            self._forecast.training.learn(self._forecast.effort(priced), seconds)
        elif isinstance(result, Exported):
            self._forecast.exporting.learn(
                self._forecast.export_effort(priced, _fold_seconds(job.trial)), seconds
            )

    def _room(self, finalists: list[Trial], unfinished: list[Trial]) -> float:
        """The seconds that a worker may spend on a trial and its export without costing a finalist."""
        now, left = self._clock.now, self._clock.left
        owed = [self._export_seconds(trial) for trial in finalists]
        for trial in unfinished:
            if trial.number in self._busy:
                owed.append(self._forecast.seconds_to_ship(self._ledger.priced(trial), len(trial.folds) + 1))
        running = sum(max(end - now, 0) for end in self._busy.values())
        # Jobs cannot be divided among workers, so the longest may run alone at the end.
        return min(
            left, self._workers * left - running - sum(owed) - max(owed, default=0) * (self._workers - 1)
        )

    def _propose(self, room: float, *, quickest: bool = False) -> Priced | None:
        trials, most = self._ledger.run.trials, self._plan.problem.experiment.budget.trials
        if len(trials) >= (most or math.inf):
            return None
        if not trials and self._plan.baseline:
            return self._plan.baseline
        if room <= 0 or self.exhausted:
            return None
        options = self._proposer.options(trials)
        self.exhausted = not options
        if quickest:
            return min(options, key=self._forecast.effort, default=None)
        options = [option for option in options if self._forecast.seconds_to_ship(option) <= room]
        return self._proposer.choose(options, trials) if options else None

    def _train(self, trial: Trial) -> Train:
        priced = self._ledger.priced(trial)
        self._busy[trial.number] = self._clock.now + self._forecast.fold_seconds(priced)
        return Train(trial, priced.candidate)

    def _export_seconds(self, trial: Trial) -> float:
        return self._forecast.export_seconds(self._ledger.priced(trial), _fold_seconds(trial))


def _fold_seconds(trial: Trial) -> float:
    return trial.seconds / len(trial.folds)
