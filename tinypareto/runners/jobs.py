"""What passes between the driver and a worker. A job is a pure function of itself and the `Problem`."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from tinypareto.data.dataset import Dataset
from tinypareto.data.splits import Splits
from tinypareto.deploy.manifest import Manifest
from tinypareto.experiment.settings import Experiment
from tinypareto.objectives.task import Array, Scores
from tinypareto.runners.origin import Origin
from tinypareto.runners.rungs import Rung
from tinypareto.search_spaces.candidate import Candidate
from tinypareto.store.records import Trial
from tinypareto.training.parameters import Weights


@dataclass(frozen=True)
class Problem:
    """Sent to each worker once."""

    experiment: Experiment
    dataset: Dataset
    splits: Splits
    origin: Origin | None = None
    pretrained: Mapping[str, Weights] = field(default_factory=dict)  # by their source

    @property
    def scorings(self) -> int:
        """How often a finalist is trained on each fold.

        Without a refit the validated weights are those that ship, so their luck is no error of measurement.
        """
        return 2 if self.splits.refit and self.experiment.search.rescore else 1

    @property
    def validated_rows(self) -> Array:
        """The rows that a finalist's validation predicts, in order."""
        return np.concatenate([fold.validation for fold in self.splits.folds] * self.scorings)


@dataclass(frozen=True)
class Train:
    """Train up to the trial's next rung."""

    trial: Trial
    candidate: Candidate
    rung: Rung
    checkpoint: bytes | None  # from an earlier rung in the same fold


@dataclass(frozen=True)
class Finalize:
    """Quantize, refit, export, verify and test."""

    trial: Trial
    candidate: Candidate
    checkpoints: tuple[bytes | None, ...]  # by fold; a missing one is trained again
    knobs: dict[str, Any]


@dataclass(frozen=True)
class Repeat:
    """Train from fresh weights on one of the repeated splits, and score the int8 model."""

    trial: Trial
    candidate: Candidate
    number: int
    qat: bool


@dataclass(frozen=True)
class Trained:
    scores: Scores
    checkpoint: bytes = b""


@dataclass(frozen=True)
class Exported:
    manifest: Manifest
    files: Mapping[str, bytes | str]


@dataclass(frozen=True)
class Failed:
    cause: str


@dataclass(frozen=True)
class Lost:
    """The worker or its machine went away, which may not be the job's fault. The driver gives it again."""

    cause: str


Job = Train | Finalize | Repeat
Outcome = tuple[Trained | Exported | Failed | Lost, float]  # with the seconds that the job took


class Worker(Protocol):
    """Runs one job at a time. Its future never raises: a fault comes back as `Failed` or `Lost`."""

    def submit(self, problem: Problem, job: Job) -> Future[Outcome]: ...

    def abort(self) -> None:
        """End the job under way without blocking. Its future resolves soon, and the worker stays usable."""


# The workers at present, each the same object from call to call. They come and go, and there may be none.
# It is called at each turn of the driver's loop. An error that it raises ends the run, which can be resumed.
Pool = Callable[[], Sequence[Worker]]
