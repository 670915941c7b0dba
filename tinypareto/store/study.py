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
from tinypareto.search_spaces.networks import FAMILY
from tinypareto.search_spaces.space import is_linear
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
            sampler=optuna.samplers.RandomSampler(),  # never draws: every trial is added in full
            directions=[quality] + [StudyDirection.MINIMIZE] * len(run.costs),
            load_if_exists=True,
        )
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self._study.set_metric_names([run.metric, *run.costs])
        self._id = self._storage.get_study_id_from_name("tinypareto")
        # A kill may have fallen between any two of the writes below. The record says what was meant.
        self._ids: dict[int, int] = {}  # of the trials that have not ended, by number
        for found in self._study.get_trials(states=(TrialState.WAITING, TrialState.RUNNING)):
            trial = Trial.model_validate(found.user_attrs[RECORD_ATTRIBUTE])
            if found.state == TrialState.WAITING:
                self._study.ask(self._distributions(trial))
            self._ids[found.number] = self._storage.get_trial_id_from_study_id_trial_number(
                self._id, found.number
            )
            self.update(trial)

    def add(self, trial: Trial) -> None:
        """Straight to the storage: a study's `ask` reads every running trial again."""
        template = optuna.trial.create_trial(
            state=TrialState.RUNNING, user_attrs={RECORD_ATTRIBUTE: trial.model_dump()}
        )
        template.params = optuna_params(self._knobs, trial.params)
        template.distributions = self._distributions(trial)
        self._ids[trial.number] = self._storage.create_new_trial(self._id, template)

    def update(self, trial: Trial) -> None:
        self._storage.set_trial_user_attr(self._ids[trial.number], RECORD_ATTRIBUTE, trial.model_dump())
        if trial.state == "complete":
            values = [trial.validation[self._run.metric], *cost_objectives(self._run, trial.cost)]
            self._storage.set_trial_state_values(self._ids.pop(trial.number), TrialState.COMPLETE, values)
        elif trial.state in _ENDINGS:
            self._storage.set_trial_state_values(self._ids.pop(trial.number), _ENDINGS[trial.state])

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

    def _distributions(self, trial: Trial) -> dict[str, BaseDistribution]:
        return {name: distribution(self._knobs[name]) for name in optuna_params(self._knobs, trial.params)}


def distribution(knob: Knob) -> BaseDistribution:
    if isinstance(knob, Choice):
        return CategoricalDistribution([_scalar(value) for value in knob.values])
    if isinstance(knob.min, int) and not knob.log:
        return IntDistribution(knob.min, int(knob.at(1)), step=int(knob.step or 1))
    return FloatDistribution(knob.min, knob.max, log=knob.log)


def optuna_params(knobs: Mapping[str, Knob], params: Params) -> Params:
    """The linear baseline's family is no value of the knob that chooses among the space's."""
    own = (name for name in params if name in knobs and not (name == FAMILY and is_linear(params)))
    return {name: _scalar(params[name]) for name in own}


def _scalar(value: Any) -> Any:
    return show_value(value) if isinstance(value, list | dict) else value
