"""The figures that put a front's scores in proportion."""

from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import scale_of
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.folder import Run
from tinypareto.store.records import Overview, RunRecord

REPEATS_CAVEAT = (
    "These splits draw on the samples that also chose the model, so the sealed test stays the unbiased "
    "figure."
)


def guess_name(run: Overview) -> str:
    return TASK_VIEWS[run.task].guess


def linear_score(run: Run) -> float | None:
    """The linear baseline's validation score, in float."""
    trials = (trial for trial in run.trials if is_baseline(trial.params) and trial.state == "complete")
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
