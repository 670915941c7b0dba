"""Early stopping. A trial climbs rungs: parts of its first fold's training, and then its other folds."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tinypareto.objectives.pareto import Floats, within

STEP_SHARES = (1 / 9, 1 / 3)  # of the first fold's steps, where a trial may be stopped
ERROR_FLOOR = 0.02  # keeps the logarithm of a perfect score finite
LEAST_RIVALS = 4  # complete trials, before anything is known of what later rungs add
# In standard deviations of what later rungs add. Part-way, the best networks are often the slow starters.
PATIENCE, PATIENCE_PART_WAY = 1.0, 2.5
PRIOR_DEVIATION = 0.15  # of the logarithm of the error, weighing as much as two trials


class Rung(NamedTuple):
    fold: int
    share: float  # of the fold's steps that are done once the rung is reached

    @property
    def folds_done(self) -> float:
        return self.fold + self.share


def ladder(folds: int, *, part_way: bool) -> list[Rung]:
    return [Rung(0, share) for share in STEP_SHARES if part_way] + [Rung(fold, 1.0) for fold in range(folds)]


class Outlook:
    """What later rungs did for the trials that completed, and so may do for another.

    `errors` has a row for each complete trial and a column for each rung; `costs` has the cost objectives.
    """

    def __init__(self, errors: Floats, costs: Floats) -> None:
        self._logs, self._costs = np.log(errors + ERROR_FLOOR), costs

    def expected(self, errors: Sequence[float]) -> float:
        """The error after the last rung, for a trial that has had `errors` so far."""
        return max(
            float((errors[-1] + ERROR_FLOOR) * np.exp(self._gains[0][len(errors) - 1])) - ERROR_FLOOR, 0
        )

    def hopeless(self, errors: Sequence[float], costs: Sequence[float], *, part_way: bool) -> bool:
        """Only trials that cost no more compete: others would starve the cheap end of the front."""
        rivals = self._logs[within(self._costs, np.array([costs]))[:, 0], -1]
        if len(self._logs) < LEAST_RIVALS or not len(rivals):
            return False
        patience = PATIENCE_PART_WAY if part_way else PATIENCE
        hope = np.log(self.expected(errors) + ERROR_FLOOR) - patience * self._gains[1][len(errors) - 1]
        return bool(hope > rivals.min())

    @cached_property
    def _gains(self) -> tuple[Floats, Floats]:
        """From each rung to the last: the mean and the deviation of the change in log error."""
        changes, count = self._logs[:, -1:] - self._logs, len(self._logs)
        mean = changes.sum(axis=0) / max(count, 1)
        return mean, np.sqrt((((changes - mean) ** 2).sum(axis=0) + 2 * PRIOR_DEVIATION**2) / (count + 1))
