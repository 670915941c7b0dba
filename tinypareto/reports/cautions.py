"""How far a run's figures can be trusted, in plain sentences."""

from tinypareto.reports.baselines import guess_name
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import full_scale, scale_of
from tinypareto.search_spaces.space import is_linear
from tinypareto.store.folder import Run

SATURATED = 0.99
# Shares of the full scale of the score.
QUANTIZATION_LOSS = 0.02
NEAR_CHANCE = 0.03


def cautions(run: Run) -> list[str]:
    record, metric = run.record, run.record.metric
    found = [*_front_cautions(run), *record.data.warnings]
    scores = [trial.validation[metric] for trial in run.trials if trial.state == "complete"]
    if scale_of(record).share and (perfect := sum(score >= SATURATED for score in scores)) > 1:
        found.append(
            f"Validation is saturated: {perfect} of {len(scores)} models score {SATURATED:.0%} or more, so "
            "it cannot rank them. Record more groups, or harder ones."
        )
    if run.trials and not any(is_linear(trial.params) for trial in run.trials):
        found.append("The linear baseline breaks a limit, so it was not trained.")
    if record.unexported:
        found.append(f"Another run would also export {', '.join(record.unexported)}; the time ran out.")
    if failed := [trial.error for trial in run.trials if trial.error] + list(record.failed_exports.values()):
        found.append(f"{len(failed)} of the jobs failed. The first: {failed[0]}")
    return found


def _front_cautions(run: Run) -> list[str]:
    if not (front := run.front):
        return []
    record, metric, best, found = run.record, run.record.metric, front[0], []
    scale, error = scale_of(record), record.error
    score, guess = best.validation[metric], record.data.majority_validation[metric]
    if error(score) > error(guess) - NEAR_CHANCE:
        found.append(
            f"The best model scores {scale.show(score)} in validation and {guess_name(record)} "
            f"{scale.show(guess)}, so it has learned little or nothing. Check the labels and the "
            "preprocessing."
        )
    elif (
        is_linear(best.params)
        and sum(t.state in ("complete", "stopped") and not t.baseline for t in run.trials) > 1
    ):
        found.append("No searched network beats the linear baseline in validation.")
    if min(map(error, best.test["interval"])) > error(score) + NEAR_CHANCE:
        found.append(
            f"{best.id} scores {scale.show(score)} in validation but {scale.show(best.test[metric])} in the "
            "test. Expect the worse figure on new data."
        )
    floats = {model.id: run.details(model.id).float_validation[metric] for model in front}
    losses = {model.id: scale.sign * (floats[model.id] - model.validation[metric]) for model in front}
    most = QUANTIZATION_LOSS * full_scale(record)
    if lossy := [f"{name} ({scale.gap(loss)})" for name, loss in losses.items() if loss > most]:
        precision = WORDS[record.runtime].precision
        found.append(f"In validation, {precision} scores worse than float for {', '.join(lossy)}.")
    return found
