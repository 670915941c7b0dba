"""The figures that put a front's scores in proportion."""

from typing import NamedTuple

from tinypareto.constraints.cost import Cost, cost_of
from tinypareto.deploy.manifest import Manifest
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import scale_of
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.reports.wording import COST_NAMES
from tinypareto.search_spaces.space import is_linear
from tinypareto.store.baselines import exported_baselines
from tinypareto.store.folder import Run
from tinypareto.store.records import Overview, RunRecord

REPEATS_CAVEAT = (
    "These splits draw on the samples that also chose the model, so the sealed test stays the unbiased "
    "figure."
)


class Baseline(NamedTuple):
    """One of the experiment's fixed networks."""

    name: str
    cost: Cost
    model: Manifest | None  # until it is exported
    note: str  # the limits that it breaks, and why it has no scores


def named_baselines(run: Run) -> list[Baseline]:
    record, models, found = run.record, exported_baselines(run), []
    trials = {trial.baseline: trial for trial in run.trials}
    for name, priced in record.baselines.items():
        trial = trials.get(name)
        model = models.get(trial.id) if trial else None
        cost = model.cost if model else priced
        over = [COST_NAMES[limit] for limit, most in record.limits.items() if cost_of(cost, limit) > most]
        notes = [f"over the limit on {' and '.join(over)}"] if over else []
        if trial and (trial.error or trial.id in record.failed_exports):
            notes.append("it failed")
        elif not model:
            notes.append("the time ran out before it was scored" if record.finished else "not scored yet")
        found.append(Baseline(name, cost, model, "; ".join(notes)))
    return found


def guess_name(run: Overview) -> str:
    return TASK_VIEWS[run.task].guess


def linear_score(run: Run) -> float | None:
    """The linear baseline's validation score, in float."""
    trials = (trial for trial in run.trials if is_linear(trial.params) and trial.state == "complete")
    return next((trial.validation[run.record.metric] for trial in trials), None)


def repeated_scores(record: RunRecord) -> str | None:
    if not (repeated := record.repeated):
        return None
    scale = scale_of(record)
    return (
        f"{repeated.model}, trained afresh on each of {repeated.splits} splits, averages "
        f"{scale.listed(repeated.mean)} in {WORDS[record.runtime].precision}. "
        f"The 95% interval of its {scale.name} is "
        f"{' to '.join(map(scale.show, repeated.interval))}."
    )


def repeated_sentence(record: RunRecord) -> str | None:
    return (scores := repeated_scores(record)) and f"{scores} {REPEATS_CAVEAT}"
