"""What reports show of one front model, whatever its task."""

from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from typing import NamedTuple

import numpy as np
from ruamel.yaml import YAML

from tinypareto.deploy.manifest import Manifest
from tinypareto.objectives.task import Array
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import Scale
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.reports.uncertainty import Standing
from tinypareto.store.records import Details


class GroupScore(NamedTuple):
    score: float
    name: str
    samples: int


@dataclass(frozen=True)
class ModelView:
    key: str  # unique in a report of several runs
    model: Manifest
    details: Details
    standing: Standing
    samples: dict[str, Array]
    predictions: dict[str, Array]
    outcomes: dict[str, Array]

    @property
    def score(self) -> float:
        return self.model.validation[self.model.metric]

    @property
    def test_score(self) -> float:
        return self.model.test[self.model.metric]

    @property
    def ram_parts(self) -> str:
        return WORDS[self.model.runtime].ram.format(self.model.cost)

    @property
    def yaml(self) -> str:
        """A key to a line, the network first, so that two models' knobs can be read side by side."""
        YAML().dump({"space": self.details.knobs["space"]} | self.details.knobs, text := StringIO())
        return text.getvalue()

    @property
    def rescored(self) -> bool:
        return len(set(self.samples["validation"])) < len(self.samples["validation"])

    def labels(self, split: str) -> Array:
        return self.samples["y"][self.samples[split]]

    @cached_property
    def groups(self) -> dict[str, list[GroupScore]]:
        """For validation and the test, each group's score, the worst first. Empty without groups."""
        if "groups" not in self.samples:
            return {}
        sign = Scale(self.model.task, self.model.metric).sign
        return {
            split: sorted(self._group_scores(split), key=lambda group: sign * group.score)
            for split in ("validation", "test")
        }

    def _group_scores(self, split: str) -> list[GroupScore]:
        decoder = self.model.decoder()
        outcomes = self.outcomes[split]
        groups = self.samples["groups"][self.samples[split]]
        order = np.argsort(groups, kind="stable")
        names, starts = np.unique(groups[order], return_index=True)
        return [
            GroupScore(
                decoder.summarize(outcomes[rows])[self.model.metric],
                str(name),
                len(set(self.samples[split][rows])),
            )
            for name, rows in zip(names, np.split(order, starts[1:]), strict=True)
            if TASK_VIEWS[self.model.task].scored(outcomes[rows], self.model)
        ]
