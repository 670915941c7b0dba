"""A folder of runs that one experiment file gave, such as one for each held-out group."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import Field, ValidationError

from tinypareto.deploy.manifest import Manifest
from tinypareto.errors import UserError
from tinypareto.objectives.task import Scores
from tinypareto.settings.base import Settings
from tinypareto.store.files import write_file
from tinypareto.store.folder import FRONT, RUN, Run
from tinypareto.store.records import FORMAT

SWEEP = "sweep.json"


class Member(Settings):
    folder: str = Field(pattern=r"^\w[\w.=-]*$")
    settings: dict[str, Any] = Field(default_factory=dict)  # the swept keys, with this run's values
    group: str | None = None  # its test set, under `test: each_group`


class SweepRecord(Settings):
    """`sweep.json`."""

    format: int = FORMAT
    name: str
    members: tuple[Member, ...]
    budget: str
    done: tuple[str, ...] = ()  # the folders that have spent their share of the present budget


@dataclass(frozen=True)
class GroupScores:
    """What the whole search scores on a group that it never saw."""

    settings: dict[str, Any]
    models: dict[str, Manifest]  # by held-out group: the best on validation of the search that lacked it

    @property
    def mean(self) -> Scores:
        """Of the test scores. Each group counts the same."""
        models = list(self.models.values())
        return {metric: fmean(model.test[metric] for model in models) for metric in models[0].validation}


@dataclass(frozen=True)
class Sweep:
    path: Path
    record: SweepRecord
    runs: dict[str, Run]  # those that have begun, by folder

    @classmethod
    def read(cls, path: Path) -> "Sweep":
        try:
            record = SweepRecord.model_validate_json((path / SWEEP).read_bytes())
        except (OSError, ValidationError):
            raise UserError(f"{path / SWEEP} is damaged, or was written by a later tinypareto.") from None
        folders = [member.folder for member in record.members if (path / member.folder / RUN).exists()]
        return cls(path, record, {folder: Run.read(path / folder) for folder in folders})

    @property
    def each_group(self) -> list[GroupScores]:
        """One for each choice of the swept keys whose groups all have a model."""
        found: dict[str, list[Member]] = {}
        for member in self.record.members:
            if member.group is not None:
                found.setdefault(json.dumps(member.settings), []).append(member)
        return [
            GroupScores(members[0].settings, {str(m.group): self.runs[m.folder].front[0] for m in members})
            for members in found.values()
            if all(m.folder in self.runs and self.runs[m.folder].models for m in members)
        ]

    def save_front(self) -> None:
        """The fronts of all runs, one after another."""
        models = [
            model.entry().model_dump()
            | {"run": folder, "device": run.record.device}
            | {"artifacts": [f"{folder}/{artifact}" for artifact in model.artifacts]}
            for folder, run in self.runs.items()
            for model in run.front
        ]
        each_group = [
            {
                "settings": scores.settings,
                "mean": scores.mean,
                "groups": {group: {"id": m.id, "test": m.test} for group, m in scores.models.items()},
            }
            for scores in self.each_group
        ]
        records = [run.record for run in self.runs.values()]
        front = {
            "format": FORMAT,
            "device": ", ".join(dict.fromkeys(record.device for record in records)),
            "simulated": any(record.data.simulated for record in records),
            "models": models,
        }
        write_file(
            self.path / FRONT,
            json.dumps(front | ({"each_group": each_group} if each_group else {}), indent=1),
        )
