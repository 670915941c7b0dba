"""The Optuna study in `study.db`. It holds each trial's record, so it is the run's memory."""

import sqlite3
import warnings
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import TrialState

from tinypareto.objectives.metrics import METRICS
from tinypareto.settings.knobs import Choice, Knob, Params, show_value
from tinypareto.store.folder import RECORD_ATTRIBUTE, cost_objectives
from tinypareto.store.records import Overview, Trial

_ENDINGS = {"stopped": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    def __init__(self, path: Path, run: Overview, knobs: Mapping[str, Knob]) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with closing(sqlite3.connect(path, timeout=60)) as database:
            # With a write-ahead log, a dashboard that is reading never blocks the search.
            database.execute("PRAGMA journal_mode=WAL")
        self._path, self._run, self._knobs = path, run, knobs
        self._storage = optuna.storages.RDBStorage(
            "sqlite:///study.db", engine_kwargs={"creator": self._connect}
        )
        quality = StudyDirection.MAXIMIZE if METRICS[run.metric].share else StudyDirection.MINIMIZE
        self._study = optuna.create_study(
            storage=self._storage,
            study_name="tinypareto",
            sampler=optuna.samplers.RandomSampler(),  # never draws: every trial is enqueued in full
            directions=[quality] + [StudyDirection.MINIMIZE] * len(run.costs),
            load_if_exists=True,
        )
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self._study.set_metric_names([run.metric, *run.costs])
        self._id = self._storage.get_study_id_from_name("tinypareto")
        # A kill may have fallen between any two of the writes below. The record says what was meant.
        for found in self._study.get_trials(states=(TrialState.WAITING, TrialState.RUNNING)):
            trial = Trial.model_validate(found.user_attrs[RECORD_ATTRIBUTE])
            if found.state == TrialState.WAITING:
                self._ask(trial)
            self.update(trial)

    def add(self, trial: Trial) -> None:
        self._study.enqueue_trial(
            optuna_params(self._knobs, trial.params), {RECORD_ATTRIBUTE: trial.model_dump()}
        )
        self._ask(trial)

    def update(self, trial: Trial) -> None:
        handle = self._handle(trial)
        handle.set_user_attr(RECORD_ATTRIBUTE, trial.model_dump())
        if trial.state == "complete":
            costs = cost_objectives(self._run, trial.cost)
            self._study.tell(handle, [trial.validation[self._run.metric], *costs])
        elif trial.state in _ENDINGS:
            self._study.tell(handle, state=_ENDINGS[trial.state])

    def close(self) -> None:
        """Leave one plain file, which opens from a read-only copy too. An open dashboard keeps the log."""
        self._storage.remove_session()
        self._storage.engine.dispose()
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self._path, timeout=0)) as database:
            database.execute("PRAGMA journal_mode=DELETE")

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, timeout=60)
        # A kill loses nothing this way. A power cut may lose the last results, but leaves the file whole.
        database.execute("PRAGMA synchronous=NORMAL")
        return database

    def _handle(self, trial: Trial) -> optuna.Trial:
        return optuna.Trial(
            self._study, self._storage.get_trial_id_from_study_id_trial_number(self._id, trial.number)
        )

    def _ask(self, trial: Trial) -> None:
        self._study.ask(
            {name: distribution(knob) for name, knob in self._knobs.items() if name in trial.params}
        )


def distribution(knob: Knob) -> BaseDistribution:
    if isinstance(knob, Choice):
        return CategoricalDistribution([_scalar(value) for value in knob.values])
    if isinstance(knob.min, int) and not knob.log:
        return IntDistribution(knob.min, int(knob.at(1)), step=int(knob.step or 1))
    return FloatDistribution(knob.min, knob.max, log=knob.log)


def optuna_params(knobs: Mapping[str, Knob], params: Params) -> Params:
    return {name: _scalar(value) for name, value in params.items() if name in knobs}


def _scalar(value: Any) -> Any:
    return show_value(value) if isinstance(value, list | dict) else value
