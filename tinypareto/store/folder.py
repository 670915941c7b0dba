"""Reading a run folder. It takes no lock and changes nothing, so it is safe during a run."""

import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from tinypareto.constraints.cost import Cost, cost_of
from tinypareto.deploy.manifest import MANIFEST, Manifest
from tinypareto.errors import UserError
from tinypareto.objectives.pareto import Floats, non_dominated
from tinypareto.objectives.task import Array, Scores
from tinypareto.store.records import FORMAT, Details, Overview, RunRecord, Trial

RUN = "run.json"
EXPERIMENT = "experiment.yaml"
FRONT = "front.json"
STUDY = "study.db"
SAMPLES = "samples.npz"
PREVIEWS = "previews.npz"
DETAILS = "details.json"
PREDICTIONS = "predictions.npz"
RECORD_ATTRIBUTE = "record"


@dataclass(frozen=True)
class Run:
    """A run as it stood at one moment."""

    path: Path
    record: RunRecord
    trials: tuple[Trial, ...]
    models: tuple[Manifest, ...]  # every export, also those that later ones pushed off the front

    @classmethod
    def read(cls, path: Path) -> "Run":
        # Models before trials: whatever a live search adds in between, each model's trial is there.
        record = read_record(path)
        models = tuple(Manifest.read(file.parent) for file in sorted(path.glob(f"models/m*/{MANIFEST}")))
        return cls(path, record, _read_trials(path / STUDY), models)

    @property
    def front(self) -> list[Manifest]:
        """The exported models that none beats on validation and the cost objectives, the best score first."""
        points = objective_points(self.record, ((model.validation, model.cost) for model in self.models))
        return [self.models[index] for index in non_dominated(points)]

    @property
    def twins(self) -> list[Manifest]:
        """The front's networks in their other runtime, where that is not on the front itself."""
        front = [model.id for model in self.front]
        others = {trial_id(model.id): model for model in self.models if model.id not in front}
        return [others[name] for name in map(trial_id, front) if name in others]

    def model_folder(self, model_id: str) -> Path:
        return self.path / "models" / model_id

    def details(self, model_id: str) -> Details:
        return Details.model_validate_json((self.model_folder(model_id) / DETAILS).read_bytes())

    def predictions(self, model_id: str) -> dict[str, Array]:
        """The exported model's predictions for the rows `validation` and `test` of `samples()`.

        An embedder's are not kept.
        """
        return _arrays(self.model_folder(model_id) / PREDICTIONS)

    def outcomes(self, model: Manifest, split: str) -> Array:
        """What the model's decoder summarizes, for each of those rows. Early runs kept predictions alone."""
        if (name := f"{split}_outcomes") in (kept := self.predictions(model.id)):
            return kept[name]
        samples = self.samples()
        return model.decoder().outcomes(kept[split], samples["y"][samples[split]])

    def samples(self) -> dict[str, Array]:
        """`names`, `y` and any `groups` and `strata` of all samples, and the rows `validation` and `test`.

        Where finalists are scored twice, `validation` has each row twice.
        """
        return _arrays(self.path / SAMPLES)

    def previews(self) -> dict[str, Array]:
        """A few preprocessed training samples `x`, and their `rows` in `samples()`."""
        return _arrays(self.path / PREVIEWS)


def twin_id(trial: str, runtime: str) -> str:
    """A trial's export in its cheapest runtime has the trial's own id, and any other has this."""
    return f"{trial}-{runtime}"


def trial_id(model: str) -> str:
    return re.sub(r"-[a-z]+$", "", model)


def cost_objectives(run: Overview, cost: Cost) -> list[float]:
    return [cost_of(cost, name) for name in run.costs]


def objective_points(run: Overview, results: Iterable[tuple[Scores, Cost]]) -> Floats:
    """A row for each result, lower is better: its error, then its cost objectives."""
    rows = [[run.error(scores[run.metric]), *cost_objectives(run, cost)] for scores, cost in results]
    return np.array(rows, float).reshape(len(rows), 1 + len(run.costs))


def read_record(path: Path) -> RunRecord:
    try:
        values = json.loads((path / RUN).read_bytes())
        if values["format"] > FORMAT:
            raise UserError(f"{path} was written by a later tinypareto (format {values['format']}). Upgrade.")
        return RunRecord.model_validate(values)
    except OSError:
        raise UserError(
            f"{path} is no run folder: it has no {RUN}. Runs go to runs/<experiment name>."
        ) from None
    except (ValidationError, ValueError, KeyError, TypeError):
        raise UserError(f"{path / RUN} is damaged.") from None


def _read_trials(database: Path) -> tuple[Trial, ...]:
    """One query, because importing Optuna and loading trials through it takes seconds."""
    query = "SELECT value_json FROM trial_user_attributes WHERE key = ? ORDER BY trial_id"
    try:
        with closing(
            sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True, timeout=60)
        ) as study:
            rows = study.execute(query, (RECORD_ATTRIBUTE,)).fetchall()
    except sqlite3.DatabaseError as error:
        raise UserError(f"Cannot read {database}: {error}.") from None
    return tuple(Trial.model_validate_json(text) for (text,) in rows)


def _arrays(path: Path) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)
