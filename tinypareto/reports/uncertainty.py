"""How sure validation is of each front model, alone and against the others. The test set stays shut."""

from typing import NamedTuple

import numpy as np

from tinypareto.deploy.manifest import Manifest
from tinypareto.objectives.interval import Z_95, wilson
from tinypareto.objectives.task import Array
from tinypareto.reports.scale import full_scale, scale_of
from tinypareto.store.folder import Run
from tinypareto.store.records import Overview

BLOCKS = 100  # more groups or samples than this are pooled, which bounds the work
# Each block costs a pass over the outcomes, and a detector's are large. Fewer blocks widen a margin a little.
FEWEST_BLOCKS, MOST_VALUES = 10, 20_000_000
# With few groups or samples no gap is significant. That must not make a poor model the equal of the best.
MAX_TIED_GAP = 0.03  # of the full scale of the score


class Gap(NamedTuple):
    """The difference between two models' scores, and half of its 95% interval."""

    size: float
    margin: float
    widest_tie: float

    @property
    def significant(self) -> bool:
        return self.size > self.margin + 1e-9

    @property
    def tied(self) -> bool:
        return not self.significant and self.size <= self.widest_tie + 1e-9


class Standing(NamedTuple):
    interval: tuple[float, float]
    behind: Gap  # to the best model
    ties: list[str]  # the ids of the other models that validation cannot tell from this one


def widest_tie(run: Overview) -> float:
    return MAX_TIED_GAP * full_scale(run)


def standings(run: Run) -> dict[str, Standing]:
    """By model id."""
    if not (front := run.front):
        return {}
    scores, found = [model.validation[model.metric] for model in front], {}
    share, widest = scale_of(run.record).share, widest_tie(run.record)
    for model, score, margin, gap_margins in zip(front, scores, *_margins(run, front), strict=True):
        interval = max(score - margin, 0.0), score + margin
        if share:
            low, high = wilson(score, run.record.data.validation_samples)  # a jackknife is certain at 100%
            interval = min(interval[0], low), min(max(interval[1], high), 1.0)
        gaps = [
            Gap(abs(score - other), noise, widest) for other, noise in zip(scores, gap_margins, strict=True)
        ]
        ties = [other.id for other, gap in zip(front, gaps, strict=True) if gap.tied and other is not model]
        found[model.id] = Standing(interval, gaps[0], ties)
    return found


def _margins(run: Run, front: list[Manifest]) -> tuple[list[float], list[list[float]]]:
    """Of each score, and of each pair's gap. Of a jackknife over samples and one over groups, the wider."""
    samples, metric = run.samples(), run.record.metric
    rows = samples["validation"]
    judged = [(model.decoder(), run.outcomes(model, "validation")) for model in front]
    margins, gap_margins = np.zeros(len(front)), np.zeros((len(front), len(front)))
    blocks = min(max(MOST_VALUES // judged[0][1].size, FEWEST_BLOCKS), BLOCKS)
    for units in (rows, samples["groups"][rows]) if "groups" in samples else (rows,):
        if len(kept := _leave_one_block_out(units, blocks)) > 1:
            scores = np.array(
                [[decoder.summarize(outcomes[some])[metric] for decoder, outcomes in judged] for some in kept]
            )
            margins = np.maximum(margins, _margin(scores))
            gap_margins = np.maximum(gap_margins, _margin(scores[:, :, None] - scores[:, None]))
    return margins.tolist(), gap_margins.tolist()


def student_t(freedom: int) -> float:
    """The 97.5% quantile, within 1.5%, as a series in 1 / freedom. SciPy is too slow to import."""
    return Z_95 + sum(term / freedom**power for power, term in enumerate((2.372, 2.823, 2.556, 2.995), 1))


def _leave_one_block_out(units: Array, most: int) -> list[Array]:
    names, index = np.unique(units, return_inverse=True)
    blocks = np.random.default_rng(0).permutation(len(names))[index] % most
    return [blocks != block for block in range(min(len(names), most))]


def _margin(left_out: Array) -> Array:
    """A row for each block that was left out."""
    freedom = len(left_out) - 1
    return student_t(freedom) * np.sqrt(freedom * left_out.var(axis=0))
