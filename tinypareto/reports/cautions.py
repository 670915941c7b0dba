"""How far a run's figures can be trusted, in plain sentences."""

from tinypareto.reports.wording import points
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.folder import Run

SATURATED = 0.99
QUANTIZATION_LOSS = 0.02
NEAR_CHANCE = 0.03


def cautions(run: Run) -> list[str]:
    record, metric = run.record, run.record.metric
    found = [*_front_cautions(run), *record.data.warnings]
    scores = [trial.validation[metric] for trial in run.trials if trial.state == "complete"]
    if (perfect := sum(score >= SATURATED for score in scores)) > 1:
        found.append(
            f"Validation is saturated: {perfect} of {len(scores)} models score {SATURATED:.0%} or more, so "
            "it cannot rank them. Record more groups, or harder ones."
        )
    if run.trials and not any(is_baseline(trial.params) for trial in run.trials):
        found.append("The linear baseline breaks a limit, so it was not trained.")
    if record.unexported:
        found.append(f"Another run would also export {', '.join(record.unexported)}; the time ran out.")
    if failed := [trial.error for trial in run.trials if trial.error] + list(record.failed_exports.values()):
        found.append(f"{len(failed)} of the jobs failed. The first: {failed[0]}")
    return found


def _front_cautions(run: Run) -> list[str]:
    if not (front := run.front):
        return []
    metric, best, found = run.record.metric, front[0], []
    score, majority = best.validation[metric], run.record.data.majority_validation[metric]
    if score < majority + NEAR_CHANCE:
        found.append(
            f"The best model scores {score:.1%} in validation and the majority class {majority:.1%}, so it "
            "has learned little or nothing. Check the labels and the preprocessing."
        )
    elif is_baseline(best.params) and sum(trial.state in ("complete", "stopped") for trial in run.trials) > 1:
        found.append("No searched network beats the linear baseline in validation.")
    if best.test["interval"][1] < score - NEAR_CHANCE:
        found.append(
            f"{best.id} scores {score:.1%} in validation but {best.test[metric]:.1%} in the test. Expect the "
            "lower figure on new data."
        )
    floats = {model.id: run.details(model.id).float_validation[metric] for model in front}
    losses = {model.id: floats[model.id] - model.validation[metric] for model in front}
    if lossy := [f"{name} ({points(loss)})" for name, loss in losses.items() if loss > QUANTIZATION_LOSS]:
        found.append(f"In validation, int8 scores below float for {', '.join(lossy)}.")
    return found
