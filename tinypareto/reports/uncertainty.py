"""How sure validation is of each front model, alone and against the best. Nothing here reads the test set."""

from dataclasses import dataclass

import numpy as np

from tinypareto.objectives.interval import Z_95, wilson
from tinypareto.objectives.task import Array
from tinypareto.objectives.tasks import TASKS
from tinypareto.store.folder import Run

BLOCKS = 100  # more groups or samples than this are pooled, which bounds the work
# With few groups or samples no gap is significant. That must not make a poor model the equal of the best.
MAX_TIED_GAP = 0.03


@dataclass(frozen=True)
class Standing:
    """Margins are half of a 95% interval."""

    interval: tuple[float, float]
    gap: float  # how far the score is below the best model's
    gap_margin: float

    @property
    def worse(self) -> bool:
        return self.gap > self.gap_margin + 1e-9

    @property
    def tied(self) -> bool:
        return not self.worse and self.gap <= MAX_TIED_GAP + 1e-9


def standings(run: Run) -> dict[str, Standing]:
    """By model id. A jackknife over groups and one over samples each give a margin; the wider stands."""
    front, metric, samples = run.front, run.record.metric, run.samples()
    if not front:
        return {}
    task, rows = TASKS[front[0].task](), samples["validation"]
    y, predicted = samples["y"][rows], [run.predictions(model.id)["validation"] for model in front]
    margins, gap_margins = np.zeros((2, len(front)))
    for units in (rows, samples["groups"][rows]) if "groups" in samples else (rows,):
        if len(kept := _leave_one_block_out(units)) > 1:
            scores = np.array([[task.score(p[some], y[some])[metric] for p in predicted] for some in kept])
            margins = np.maximum(margins, _margin(scores))
            gap_margins = np.maximum(gap_margins, _margin(scores[:, :1] - scores))
    found = {}
    for model, margin, gap_margin in zip(front, margins.tolist(), gap_margins.tolist(), strict=True):
        score = model.validation[metric]
        low, high = wilson(score, len(y))  # a jackknife alone is certain when all samples are right
        interval = max(min(score - margin, low), 0.0), min(max(score + margin, high), 1.0)
        found[model.id] = Standing(interval, front[0].validation[metric] - score, gap_margin)
    return found


def student_t(freedom: int) -> float:
    """The 97.5% quantile, within 1.5%, as a series in 1 / freedom. SciPy is too slow to import."""
    return Z_95 + sum(term / freedom**power for power, term in enumerate((2.372, 2.823, 2.556, 2.995), 1))


def _leave_one_block_out(units: Array) -> list[Array]:
    names, index = np.unique(units, return_inverse=True)
    blocks = np.random.default_rng(0).permutation(len(names))[index] % BLOCKS
    return [blocks != block for block in range(min(len(names), BLOCKS))]


def _margin(left_out: Array) -> Array:
    """A row for each block that was left out."""
    freedom = len(left_out) - 1
    return student_t(freedom) * np.sqrt(freedom * left_out.var(axis=0))
