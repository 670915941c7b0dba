"""How far a run's figures can be trusted, in plain sentences."""

from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.folder import Run

SATURATED = 0.99


def cautions(run: Run) -> list[str]:
    record, metric = run.record, run.record.metric
    found = list(record.data.warnings)
    scores = [trial.validation[metric] for trial in run.trials if trial.state == "complete"]
    if (perfect := sum(score >= SATURATED for score in scores)) > 1:
        found.append(
            f"Validation is saturated: {perfect} of {len(scores)} models score {SATURATED:.0%} or more, so "
            "it cannot rank them. Record more groups, or harder ones."
        )
    if run.trials and not any(is_baseline(trial.params) for trial in run.trials):
        found.append("The linear baseline breaks a limit, so it was not trained.")
    if failed := [trial.error for trial in run.trials if trial.error] + list(record.failed_exports.values()):
        found.append(f"{len(failed)} of the jobs failed. The first: {failed[0]}")
    return found
