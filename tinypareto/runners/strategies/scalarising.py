"""One score from several objectives, for strategies that can only rank."""

from collections.abc import Sequence

import numpy as np

from tinypareto.objectives.pareto import Floats
from tinypareto.runners.rungs import ERROR_FLOOR
from tinypareto.runners.strategies.base import Observation


def random_scores(trials: Sequence[Observation], rng: np.random.Generator) -> Floats:
    """The worst of the objectives under random weights, so that each call favours another part of the front.

    Lower is better. Objectives are logarithms, scaled from 0 for the best trial to 1 for the worst.
    """
    logs = np.log(
        [[trial.error + ERROR_FLOOR, *trial.point.costs] for trial in trials if trial.error is not None]
    )
    weighted = (
        rng.dirichlet(np.ones(logs.shape[1])) * (logs - logs.min(axis=0)) / (np.ptp(logs, axis=0) + 1e-9)
    )
    return weighted.max(axis=1) + 0.05 * weighted.sum(axis=1)  # the sum breaks ties against dominated trials
