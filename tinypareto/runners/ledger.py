"""What the run knows so far. Each result is on disk before the search acts on it."""

from dataclasses import replace
from itertools import islice
from typing import cast

import numpy as np

from tinypareto.objectives.task import Scores
from tinypareto.runners.catalogue import Priced
from tinypareto.runners.clock import Chore, Clock
from tinypareto.runners.jobs import Exported, Finalize, Job, Outcome, Train, Trained
from tinypareto.runners.plan import Plan
from tinypareto.runners.rungs import ladder
from tinypareto.runners.standings import Standings
from tinypareto.runners.twins import exports_of
from tinypareto.search_spaces.space import is_baseline
from tinypareto.settings.knobs import Params
from tinypareto.store.folder import Run, cost_objectives
from tinypareto.store.records import RunRecord, Trial
from tinypareto.store.writer import RunWriter

PROGRESS_SECONDS = 1.0  # between two writes of the time spent
PAUSED_KEPT = 100  # an older paused trial that goes on trains from its start


class Ledger:
    def __init__(self, plan: Plan, writer: RunWriter, run: Run, clock: Clock) -> None:
        self.run = run
        self._plan, self._writer, self._clock = plan, writer, clock
        self._settings = plan.problem.experiment.search
        # Part-way, a network that is being pruned says little of how it will end.
        part_way = self._settings.early_stopping and not plan.catalogue.space.prunes
        self.ladder = ladder(run.record.data.folds, part_way=part_way)
        self.standings = self._ranked()
        self.unfinished = {trial.number: trial for trial in run.trials if trial.state == "unfinished"}
        self._paused = dict.fromkeys(trial.number for trial in run.trials if trial.state == "paused")
        self._priced = [plan.catalogue.priced(trial.params) for trial in run.trials]
        self.numbers = {priced.candidate.key: number for number, priced in enumerate(self._priced)}
        self._saving = Chore(PROGRESS_SECONDS)
        writer.save_front(run)

    def priced(self, trial: Trial) -> Priced:
        return self._priced[trial.number]

    def begin(self, params: Params, until: int | None) -> Trial:
        """Start a trial, or go on with the paused one that has these `params`."""
        priced = self._plan.catalogue.priced(params)
        if (number := self.numbers.get(priced.candidate.key)) is not None:
            paused = self.run.trials[number]
            return self._update(paused.model_copy(update={"state": "unfinished", "until": until}), 0)
        trial = Trial(
            number=len(self.run.trials),
            params=priced.params,
            cost=priced.cost,
            runtimes=priced.runtimes,
            until=until,
        )
        self._writer.study.add(trial)
        self._priced.append(priced)
        self.numbers[priced.candidate.key], self.unfinished[trial.number] = trial.number, trial
        self.run = replace(self.run, trials=(*self.run.trials, trial))
        return trial

    def record(self, job: Job, outcome: Outcome) -> None:
        (result, seconds), trial = outcome, job.trial
        if isinstance(result, Exported):
            self._save_exports(trial, result)
        elif isinstance(result, Trained):
            job = cast(Train, job)
            self._writer.save_checkpoint(job.candidate.key, job.rung.fold, result.checkpoint)
            self._update(self._after_rung(job, result.scores), seconds)
        elif isinstance(job, Finalize):
            self.save_progress(failed_exports=self.run.record.failed_exports | {trial.id: result.cause})
        else:
            self._update(trial.model_copy(update={"state": "failed", "error": result.cause}), seconds)
        if isinstance(job, Finalize):
            self.standings = self._ranked()
        self._drop_dead_checkpoints()
        self._saving.if_due(self.save_progress)

    def progress(self, **changes: object) -> RunRecord:
        return self.run.record.model_copy(update={"seconds": self._clock.now, **changes})

    def save_progress(self, **changes: object) -> None:
        record = self.progress(**changes)
        self._writer.save_record(record)
        self.run = replace(self.run, record=record)

    def train_job(self, trial: Trial) -> Train:
        candidate, rung = self.priced(trial).candidate, self.ladder[len(trial.rungs)]
        return Train(trial, candidate, rung, self._writer.checkpoint(candidate.key, rung.fold))

    def finalize_job(self, trial: Trial) -> Finalize:
        candidate = self.priced(trial).candidate
        checkpoints = tuple(self._writer.checkpoint(candidate.key, fold) for fold in range(len(trial.folds)))
        return Finalize(trial, candidate, checkpoints, self._plan.catalogue.space.written(trial.params))

    def _save_exports(self, trial: Trial, result: Exported) -> None:
        """The folder with the trial's own id marks it as exported, so a kill must not leave that alone."""
        exports, saved = exports_of(result), {model.id: model for model in self.run.models}
        for export in reversed(exports):
            if export.manifest.id not in saved:
                self._writer.save_model(export.manifest.id, export.files)
        if trial.baseline is None:
            models = [saved.pop(export.manifest.id, export.manifest) for export in exports]
            self.run = replace(self.run, models=(*saved.values(), *models))
            self._writer.save_front(self.run)

    def _after_rung(self, job: Train, scores: Scores) -> Trial:
        trial, record, folds = job.trial, self.run.record, (*job.trial.folds, scores)
        weights = [len(fold.validation) for fold in self._plan.problem.splits.folds[: len(folds)]]
        mean = {name: float(np.average([fold[name] for fold in folds], weights=weights)) for name in scores}
        rungs, state = (*trial.rungs, mean[record.metric]), "unfinished"
        if len(rungs) == len(self.ladder):
            state = "complete"
        elif trial.until is not None:
            state = "paused" if len(rungs) >= trial.until else state
        elif self._settings.early_stopping and not is_baseline(trial.params):
            errors, outlook = list(map(record.error, rungs)), self.standings.outlook
            hopeless = all(
                outlook.hopeless(errors, cost_objectives(record, cost), part_way=job.rung.share < 1)
                for cost in trial.costs
            )
            state = "stopped" if hopeless else state
        kept = folds if job.rung.share == 1 else trial.folds
        return trial.model_copy(update={"folds": kept, "rungs": rungs, "validation": mean, "state": state})

    def _update(self, trial: Trial, seconds: float) -> Trial:
        ended_at = None if trial.state == "unfinished" else self._clock.now
        trial = trial.model_copy(update={"seconds": trial.seconds + seconds, "ended_at": ended_at})
        self._writer.study.update(trial)
        trials, number = self.run.trials, trial.number
        self.run = replace(self.run, trials=(*trials[:number], trial, *trials[number + 1 :]))
        self.unfinished[number] = trial
        self._paused.pop(number, None)
        if trial.state != "unfinished":
            del self.unfinished[number]
        if trial.state == "paused":
            self._paused[number] = None
        elif trial.state == "complete":
            self.standings.add(trial)
        return trial

    def _ranked(self) -> Standings:
        return Standings(self.run, len(self.ladder), self._settings.finalists)

    def _drop_dead_checkpoints(self) -> None:
        """Keep those of unfinished trials, of the latest paused ones, and of those that may be exported."""
        paused = islice(reversed(self._paused), PAUSED_KEPT)
        alive = (*self.unfinished, *paused, *(trial.number for trial in self.standings.hopefuls))
        self._writer.keep_checkpoints({self._priced[number].candidate.key for number in alive})
