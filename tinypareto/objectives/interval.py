"""How sure a score is."""

from collections.abc import Callable, Sequence
from math import sqrt
from typing import Any

import numpy as np

from tinypareto.objectives.task import Array, Decoder

Z_95 = 1.959964


def scores_with_interval(
    decoder: Decoder, metric: str, predicted: Array, y: Array, groups: Array | None
) -> dict[str, Any]:
    outcomes = decoder.outcomes(predicted, y)
    bounds = interval(
        lambda rows: decoder.one_score(outcomes[rows], metric),
        len(y),
        groups,
        decoder.evidence(y, metric),
        decoder.resamples,
    )
    return {**decoder.summarize(outcomes), "interval": list(bounds), "samples": len(y)}


def interval(
    score: Callable[[Array], float],
    samples: int,
    groups: Array | None,
    evidence: float | None,
    resamples: int,
) -> tuple[float, float]:
    """The 95% interval of `score(rows)`, resampling whole groups where there are some.

    With `evidence` it is never narrower than Wilson's: a bootstrap is certain when all samples are right.
    """
    rng = np.random.default_rng(0)
    names = () if groups is None else np.unique(groups)
    members = [np.flatnonzero(groups == name) for name in names]

    def resample() -> Array:
        if len(members) < 2:
            return rng.integers(samples, size=samples)
        return np.concatenate([members[index] for index in rng.integers(len(members), size=len(members))])

    low, high = np.quantile([score(resample()) for _ in range(resamples)], [0.025, 0.975])
    whole = score(np.arange(samples))
    least, most = wilson(whole, evidence) if evidence else (whole, whole)
    return float(min(low, least)), float(max(high, most))


def repeated_interval(scores: Sequence[float], held_out: float) -> tuple[float, float]:
    """The 95% interval of the mean over repeated splits, each of which holds out that share of the samples.

    The splits overlap, so more of them cannot shrink it to nothing (Nadeau and Bengio, 2003).
    """
    from scipy.special import stdtrit

    count, mean = len(scores), float(np.mean(scores))
    variance = np.var(scores, ddof=1) * (1 / count + held_out / (1 - held_out))
    half = float(stdtrit(count - 1, 0.975) * sqrt(variance))
    return mean - half, mean + half


def wilson(share: float, samples: float) -> tuple[float, float]:
    extra = Z_95**2 / samples
    centre = (share + extra / 2) / (1 + extra)
    half = sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0)
