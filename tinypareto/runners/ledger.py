"""What the run knows so far. Each result is on disk before the search acts on it."""

from dataclasses import replace
from typing import cast

import numpy as np

from tinypareto.objectives.pareto import non_dominated, spread
from tinypareto.objectives.task import Scores
from tinypareto.runners.catalogue import Priced
from tinypareto.runners.clock import Clock
from tinypareto.runners.jobs import Exported, Finalize, Job, Outcome, Train, Trained
from tinypareto.runners.plan import Plan
from tinypareto.runners.rungs import Outlook, ladder
from tinypareto.search_spaces.space import is_baseline
from tinypareto.settings.knobs import Params
from tinypareto.store.folder import Run, cost_objectives, objective_points
from tinypareto.store.records import RunRecord, Trial
from tinypareto.store.writer import RunWriter


class Ledger:
    def __init__(self, plan: Plan, writer: RunWriter, run: Run, clock: Clock) -> None:
        self.run = run
        self._plan, self._writer, self._clock = plan, writer, clock
        self._settings = plan.problem.experiment.search
        # Part-way, a network that is being pruned says little of how it will end.
        part_way = self._settings.early_stopping and not plan.catalogue.space.prunes
        self.ladder = ladder(run.record.data.folds, part_way=part_way)
        writer.save_front(run)

    def priced(self, trial: Trial) -> Priced:
        return self._plan.catalogue.priced(trial.params)

    def begin(self, params: Params, until: int | None) -> Trial:
        """Start a trial, or go on with the paused one that has these `params`."""
        for trial in self.run.trials:
            if trial.params == params:
                return self._update(trial.model_copy(update={"state": "unfinished", "until": until}), 0)
        cost = self._plan.catalogue.priced(params).cost
        trial = Trial(number=len(self.run.trials), params=params, cost=cost, until=until)
        self._writer.study.add(trial)
        self.run = replace(self.run, trials=(*self.run.trials, trial))
        return trial

    def record(self, job: Job, outcome: Outcome) -> None:
        (result, seconds), trial = outcome, job.trial
        if isinstance(result, Exported):
            self._writer.save_model(trial.id, result.files)
            self.run = replace(self.run, models=(*self.run.models, result.manifest))
            self._writer.save_front(self.run)
        elif isinstance(result, Trained):
            job = cast(Train, job)
            self._writer.save_checkpoint(job.candidate.key, job.rung.fold, result.checkpoint)
            self._update(self._after_rung(job, result.scores), seconds)
        elif isinstance(job, Finalize):
            self.save_progress(failed_exports=self.run.record.failed_exports | {trial.id: result.cause})
        else:
            self._update(trial.model_copy(update={"state": "failed", "error": result.cause}), seconds)
        self._drop_dead_checkpoints()
        self.save_progress()

    def progress(self, **changes: object) -> RunRecord:
        return self.run.record.model_copy(update={"seconds": self._clock.now, **changes})

    def save_progress(self, **changes: object) -> None:
        record = self.progress(**changes)
        self._writer.save_record(record)
        self.run = replace(self.run, record=record)

    def unexported_finalists(self) -> list[Trial]:
        """The best first. An exported trial competes with its int8 score, which may let another one in."""
        record, exported = self.run.record, {model.id: model.validation for model in self.run.models}
        entries = [(trial, exported.get(trial.id, trial.validation)) for trial in self._usable()]
        chance = record.error(record.data.majority_validation[record.metric])
        entries = [entry for entry in entries if record.error(entry[1][record.metric]) < chance] or entries
        points = objective_points(record, ((scores, trial.cost) for trial, scores in entries))
        finalists = [entries[index][0] for index in spread(points, self._settings.finalists)]
        return [trial for trial in finalists if trial.id not in exported]

    def train_job(self, trial: Trial) -> Train:
        candidate, rung = self.priced(trial).candidate, self.ladder[len(trial.rungs)]
        return Train(trial, candidate, rung, self._writer.checkpoint(candidate.key, rung.fold))

    def finalize_job(self, trial: Trial) -> Finalize:
        candidate = self.priced(trial).candidate
        checkpoints = tuple(self._writer.checkpoint(candidate.key, fold) for fold in range(len(trial.folds)))
        return Finalize(trial, candidate, checkpoints, self._plan.catalogue.space.written(trial.params))

    def outlook(self) -> Outlook:
        complete, record = self._usable(), self.run.record
        errors = np.array([list(map(record.error, t.rungs)) for t in complete]).reshape(-1, len(self.ladder))
        return Outlook(errors, objective_points(record, ((t.validation, t.cost) for t in complete))[:, 1:])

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
            hopeless = self.outlook().hopeless(
                list(map(record.error, rungs)),
                cost_objectives(record, trial.cost),
                part_way=job.rung.share < 1,
            )
            state = "stopped" if hopeless else state
        kept = folds if job.rung.share == 1 else trial.folds
        return trial.model_copy(update={"folds": kept, "rungs": rungs, "validation": mean, "state": state})

    def _update(self, trial: Trial, seconds: float) -> Trial:
        ended_at = None if trial.state == "unfinished" else self._clock.now
        trial = trial.model_copy(update={"seconds": trial.seconds + seconds, "ended_at": ended_at})
        self._writer.study.update(trial)
        trials = self.run.trials
        self.run = replace(self.run, trials=(*trials[: trial.number], trial, *trials[trial.number + 1 :]))
        return trial

    def _usable(self) -> list[Trial]:
        failed = self.run.record.failed_exports
        return [trial for trial in self.run.trials if trial.state == "complete" and trial.id not in failed]

    def _drop_dead_checkpoints(self) -> None:
        """Keep those of unfinished trials, and of those that may yet be exported."""
        exported = {model.id for model in self.run.models}
        waiting = [trial for trial in self._usable() if trial.id not in exported]
        alive = [trial for trial in self.run.trials if trial.state in ("unfinished", "paused")]
        for _ in range(2):  # a finalist may lose points in int8, and let in a trial from the second front
            front = non_dominated(
                objective_points(self.run.record, ((t.validation, t.cost) for t in waiting))
            )
            alive += [waiting[index] for index in front]
            waiting = [trial for index, trial in enumerate(waiting) if index not in front]
        self._writer.keep_checkpoints({self.priced(trial).candidate.key for trial in alive})
