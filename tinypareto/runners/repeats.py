"""Scoring the best model's recipe on repeated splits, once the search is over."""

from collections.abc import Sequence
from statistics import fmean

from tinypareto.data.splits import test_fraction
from tinypareto.objectives.interval import repeated_interval
from tinypareto.objectives.metrics import METRICS
from tinypareto.runners.jobs import Job, Lost, Outcome, Problem, Repeat, Trained
from tinypareto.runners.ledger import Ledger
from tinypareto.store.records import Repeated


class Repeats:
    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self._experiment, self._ledger, self._model = problem.experiment, ledger, ledger.run.front[0]
        self._scores = dict(ledger.run.record.repeats.get(self._model.id, {}))
        wanted = range(problem.experiment.validation.repeats or 0)
        self._waiting = [number for number in wanted if number not in self._scores]

    def next_job(self, workers: int) -> Job | None:
        if not self._waiting:
            return None
        trial = next(trial for trial in self._ledger.run.trials if trial.id == self._model.id)
        candidate, qat = self._ledger.priced(trial).candidate, self._model.quantization == "qat"
        return Repeat(trial, candidate, self._waiting.pop(0), qat)

    def forecast(self, job: Job) -> float:
        return 2 * job.trial.seconds

    def finished(self, job: Job, outcome: Outcome) -> None:
        if isinstance(job, Repeat) and isinstance(outcome[0], Lost):
            self._waiting.append(job.number)
        elif isinstance(job, Repeat) and isinstance(result := outcome[0], Trained):
            self._scores[job.number] = result.scores
            repeats = self._ledger.run.record.repeats | {self._model.id: dict(sorted(self._scores.items()))}
            self._ledger.save_progress(repeats=repeats)

    def is_over(self, jobs: Sequence[Job]) -> bool:
        return False

    def summary(self) -> Repeated | None:
        scores, metric = [self._scores[number] for number in sorted(self._scores)], self._experiment.metric
        if len(scores) < 2:
            return None
        low, high = repeated_interval([s[metric] for s in scores], test_fraction(self._experiment.data))
        return Repeated(
            model=self._model.id,
            splits=len(scores),
            mean={name: fmean(split[name] for split in scores) for name in scores[0]},
            interval=(max(low, 0), min(high, 1) if METRICS[metric].share else high),
        )
