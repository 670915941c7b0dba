"""How sure a score is."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np

from tinypareto.objectives.task import Array, Task

RESAMPLES = 1000
Z_95 = 1.959964


def scores_with_interval(
    task: Task, metric: str, predicted: Array, y: Array, groups: Array | None
) -> dict[str, Any]:
    bounds = interval(
        lambda rows: task.score(predicted[rows], y[rows])[metric], len(y), groups, task.evidence(y, metric)
    )
    return {**task.score(predicted, y), "interval": list(bounds), "samples": len(y)}


def interval(
    score: Callable[[Array], float], samples: int, groups: Array | None, evidence: float
) -> tuple[float, float]:
    """The 95% interval of `score(rows)`, resampling whole groups where there are some.

    It is never narrower than Wilson's interval: a bootstrap alone is certain when all samples are right.
    """
    rng = np.random.default_rng(0)
    names = () if groups is None else np.unique(groups)
    members = [np.flatnonzero(groups == name) for name in names]

    def resample() -> Array:
        if len(members) < 2:
            return rng.integers(samples, size=samples)
        return np.concatenate([members[index] for index in rng.integers(len(members), size=len(members))])

    low, high = np.quantile([score(resample()) for _ in range(RESAMPLES)], [0.025, 0.975])
    least, most = wilson(score(np.arange(samples)), evidence)
    return float(min(low, least)), float(max(high, most))


def wilson(share: float, samples: float) -> tuple[float, float]:
    extra = Z_95**2 / samples
    centre = (share + extra / 2) / (1 + extra)
    half = sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0)
