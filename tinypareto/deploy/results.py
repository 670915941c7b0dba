"""What `export` and `evaluate` return."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tinypareto.constraints.cost import Cost
from tinypareto.constraints.device import Device
from tinypareto.deploy.manifest import MANIFEST
from tinypareto.objectives.task import Array


@dataclass(frozen=True)
class Bundle:
    path: Path
    device: Device
    cost: Cost

    @property
    def runtime(self) -> str:
        return str(json.loads((self.path / MANIFEST).read_bytes())["runtime"])


@dataclass(frozen=True)
class ClassScore:
    samples: int
    recall: float | None  # None if the data has no such sample
    precision: float | None  # None if the class was never predicted
    predicted: tuple[int, ...]  # how many of its samples went to each class


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]  # as the `test` entry of front.json: each metric, `interval` and `samples`
    metric: str  # the one that the interval is of
    groups: int | None
    classes: dict[str, ClassScore]  # empty where samples have no class
    kernels: str
    simulated: bool
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return fields.pop("scores") | fields


def class_scores(classes: tuple[str, ...], predicted: Array, y: Array) -> dict[str, ClassScore]:
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (y, predicted), 1)
    return {
        name: ClassScore(
            samples=sum(row),
            recall=row[index] / sum(row) if any(row) else None,
            precision=row[index] / chosen if chosen else None,
            predicted=tuple(row),
        )
        for index, (name, row, chosen) in enumerate(
            zip(classes, confusion.tolist(), confusion.sum(axis=0).tolist(), strict=True)
        )
    }
