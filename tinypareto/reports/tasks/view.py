"""What the reports need to know of a task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from tinypareto.deploy.manifest import Manifest
from tinypareto.objectives.task import Array

SHOWN_ERRORS = 8


class Answers(Protocol):
    """One model's exported predictions. A split is `validation` or `test`."""

    @property
    def model(self) -> Manifest: ...

    @property
    def samples(self) -> dict[str, Array]: ...

    @property
    def predictions(self) -> dict[str, Array]: ...

    @property
    def outcomes(self) -> dict[str, Array]: ...

    def labels(self, split: str) -> Array: ...


@dataclass(frozen=True)
class TaskView:
    guess: str  # what `Decoder.guess` answers
    strata: str  # what `DataSummary.classes` are
    caption: Callable[[Array, Sequence[str]], str]  # of one sample's label, given those classes
    details: Callable[
        [Answers, Sequence[Answers]], dict[str, Any]
    ]  # of a model and its front: the template's
    beside: tuple[str, ...] = ()  # the metrics that are shown even where they are not the objective
    titles: Mapping[str, str] = field(default_factory=dict)  # where a metric's usual title would mislead
    group: tuple[str, str] = ("group", "groups")  # what one is called, and several
    scored: Callable[[Array, Manifest], bool] = lambda *_: True  # whether a group's outcomes give a score


def worst_samples(view: Answers, badness: Array) -> list[tuple[int, str]]:
    """The place in validation, and the name, of the samples with the most `badness` above 0.

    Test samples stay unnamed, and so unfixed.
    """
    rows = view.samples["validation"]
    bad = np.argsort(-badness, kind="stable")[: np.count_nonzero(badness > 0)]
    once = np.sort(np.unique(rows[bad], return_index=True)[1])  # a second scoring repeats each sample
    return [(int(place), str(view.samples["names"][rows[place]])) for place in bad[once[:SHOWN_ERRORS]]]
