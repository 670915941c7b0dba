"""Choosing one model of the front. Only validation scores and costs decide."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tinypareto.constraints.cost import cost_of, show_cost
from tinypareto.constraints.limits import Limits
from tinypareto.deploy.manifest import Manifest
from tinypareto.errors import UserError
from tinypareto.reports.uncertainty import MAX_TIED_GAP, Standing, standings
from tinypareto.reports.wording import COST_NAMES, amount, metric_name, points
from tinypareto.store.folder import Run, cost_objectives


class Pick(NamedTuple):
    model: Manifest
    reason: str


def recommend(run: Run) -> Pick:
    """The cheapest model that validation cannot tell from the best."""
    return cheapest_tied(run, standings(run))


def cheapest_tied(run: Run, standing: Mapping[str, Standing]) -> Pick:
    front, price = _front(run), _price(run)
    if len(front) == 1:
        return Pick(front[0], "It is the only model on the front.")
    best, name = front[0], run.record.costs[0]
    model = min((model for model in front if standing[model.id].behind.tied), key=price)
    if model is not best:
        gap = standing[model.id].behind.size
        behind = f"scores {points(gap)} lower, which is within the noise," if gap else "scores the same"
        return Pick(
            model,
            f"It is the cheapest model that validation cannot tell from the best, {best.id}: it {behind} and "
            f"needs {amount(name, cost_of(model.cost, name))} in place of "
            f"{show_cost(name, cost_of(best.cost, name))}.",
        )
    lead = f"It has the best validation {metric_name(best.metric)}"
    cheaper = [model for model in front if price(model) < price(best)]
    if not cheaper:
        return Pick(best, f"{lead}, and is also the cheapest in {COST_NAMES[name]}.")
    rival = standing[cheaper[0].id].behind
    why = (
        "which is more than noise"
        if rival.significant
        else f"and a gap above {MAX_TIED_GAP * 100:.0f} points is never a tie, however noisy validation is"
    )
    return Pick(
        best, f"{lead}. The closest cheaper model, {cheaper[0].id}, is {points(rival.size)} behind, {why}."
    )


def pick_within(run: Run, limits: Limits, min_score: float | None) -> Pick:
    """The cheapest model that reaches `min_score`, or without one the best-scoring, within `limits`."""
    front, metric = _front(run), run.record.metric
    wants = [f"at most {amount(name, most)}" for name, most in limits.bounds().items()]
    if min_score is not None:
        wants.append(f"a validation {metric_name(metric)} of at least {min_score * 100:g}%")
    misses = {model.id: _misses(model, limits, min_score) for model in front}
    fitting, wanted = [model for model in front if not misses[model.id]], " and ".join(wants)
    if not fitting:
        nearest = min(misses, key=lambda model_id: sum(misses[model_id].values()))
        raise UserError(
            f"No model has {wanted}. The nearest miss is {nearest}, which {', and '.join(misses[nearest])}. "
            "Loosen a limit, or search again with it under 'constraints' or with a larger budget."
        )
    if len(fitting) == 1:
        return Pick(fitting[0], f"It is the only model with {wanted}.")
    among = f"of the {len(fitting)} models with {wanted}"
    if min_score is None:
        return Pick(fitting[0], f"It has the best validation {metric_name(metric)} {among}.")
    return Pick(
        min(fitting, key=_price(run)), f"It is the cheapest in {COST_NAMES[run.record.costs[0]]} {among}."
    )


def _front(run: Run) -> list[Manifest]:
    if not (front := run.front):
        raise UserError(
            f"{run.path} has no exported model yet. Wait for the search, or resume it with 'search run'."
        )
    return front


def _price(run: Run) -> Callable[[Manifest], list[float]]:
    """The first cost objective decides what is cheaper, and the others break ties."""
    return lambda model: cost_objectives(run.record, model.cost)


def _misses(model: Manifest, limits: Limits, min_score: float | None) -> dict[str, float]:
    """Each way in which the model falls short, and by what share of the limit."""
    found = {}
    for name in limits.broken(model.cost):
        value, most = cost_of(model.cost, name), limits.bounds()[name]
        found[f"needs {amount(name, value)}, {show_cost(name, value - most)} too much"] = value / most - 1
    score = model.validation[model.metric]
    if min_score is not None and score < min_score - 1e-9:
        found[f"scores {score:.1%}, {points(min_score - score)} too low"] = 1 - score / min_score
    return found
