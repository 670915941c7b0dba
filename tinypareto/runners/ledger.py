"""What the run knows so far. Each result is on disk before the search acts on it."""

from dataclasses import replace

from tinypareto.objectives.pareto import non_dominated, spread
from tinypareto.runners.catalogue import Priced
from tinypareto.runners.clock import Clock
from tinypareto.runners.jobs import Exported, Finalize, Job, Outcome, Trained
from tinypareto.runners.plan import Plan
from tinypareto.runners.rungs import Rungs
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.folder import Run, objective_points
from tinypareto.store.records import RunRecord, Trial
from tinypareto.store.writer import RunWriter


class Ledger:
    def __init__(self, plan: Plan, writer: RunWriter, run: Run, clock: Clock) -> None:
        self.run = run
        self.rungs = Rungs(run.record, [len(fold.validation) for fold in plan.problem.splits.folds])
        self._plan, self._writer, self._clock = plan, writer, clock
        self._settings = plan.problem.experiment.search
        writer.save_front(run)

    def priced(self, trial: Trial) -> Priced:
        return self._plan.catalogue.priced(trial.params)

    def begin(self, priced: Priced) -> Trial:
        trial = Trial(number=len(self.run.trials), params=priced.params, cost=priced.cost)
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
            self._writer.save_checkpoint(job.candidate.key, len(trial.folds), result.checkpoint)
            self._update(self._after_fold(trial, result), seconds)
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
        chance = record.data.majority_validation[record.metric]
        entries = [entry for entry in entries if entry[1][record.metric] > chance] or entries
        points = objective_points(record, ((scores, trial.cost) for trial, scores in entries))
        finalists = [entries[index][0] for index in spread(points, self._settings.finalists)]
        return [trial for trial in finalists if trial.id not in exported]

    def finalize_job(self, trial: Trial) -> Finalize:
        candidate = self.priced(trial).candidate
        checkpoints = tuple(self._writer.checkpoint(candidate.key, fold) for fold in range(len(trial.folds)))
        return Finalize(trial, candidate, checkpoints, self._plan.catalogue.space.written(trial.params))

    def _after_fold(self, trial: Trial, result: Trained) -> Trial:
        folds = (*trial.folds, result.scores)
        trial = trial.model_copy(update={"folds": folds, "validation": self.rungs.mean(folds)})
        if len(folds) == self.run.record.data.folds:
            return trial.model_copy(update={"state": "complete"})
        may_stop = self._settings.early_stopping and not is_baseline(trial.params)
        if may_stop and self.rungs.outrun(trial, self._usable()):
            return trial.model_copy(update={"state": "stopped"})
        return trial

    def _update(self, trial: Trial, seconds: float) -> None:
        ended_at = None if trial.state == "unfinished" else self._clock.now
        trial = trial.model_copy(update={"seconds": trial.seconds + seconds, "ended_at": ended_at})
        self._writer.study.update(trial)
        self.run = replace(
            self.run, trials=tuple(trial if t.number == trial.number else t for t in self.run.trials)
        )

    def _usable(self) -> list[Trial]:
        failed = self.run.record.failed_exports
        return [trial for trial in self.run.trials if trial.state == "complete" and trial.id not in failed]

    def _drop_dead_checkpoints(self) -> None:
        """Keep those of unfinished trials, and of those that may yet be exported."""
        exported = {model.id for model in self.run.models}
        waiting = [trial for trial in self._usable() if trial.id not in exported]
        alive = [trial for trial in self.run.trials if trial.state == "unfinished"]
        for _ in range(2):  # a finalist may lose points in int8, and let in a trial from the second front
            front = non_dominated(
                objective_points(self.run.record, ((t.validation, t.cost) for t in waiting))
            )
            alive += [waiting[index] for index in front]
            waiting = [trial for index, trial in enumerate(waiting) if index not in front]
        self._writer.keep_checkpoints({self.priced(trial).candidate.key for trial in alive})
