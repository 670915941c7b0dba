"""Choosing one model of the front. Only validation scores and costs decide."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tinypareto.constraints.cost import cost_of, show_cost
from tinypareto.constraints.limits import Limits
from tinypareto.deploy.manifest import Manifest
from tinypareto.errors import UserError
from tinypareto.reports.scale import Scale, scale_of
from tinypareto.reports.uncertainty import Standing, standings
from tinypareto.reports.wording import COST_NAMES, amount
from tinypareto.store.folder import Run, cost_objectives


class Pick(NamedTuple):
    model: Manifest
    reason: str


class Bar(NamedTuple):
    """The worst validation score that will do."""

    scale: Scale
    score: float

    def __str__(self) -> str:
        bound = f"at least {self.score * 100:g}%" if self.scale.share else f"at most {self.score:g}"
        return f"a validation {self.scale.name} of {bound}"


def recommend(run: Run) -> Pick:
    """The cheapest model that validation cannot tell from the best."""
    return cheapest_tied(run, standings(run))


def cheapest_tied(run: Run, standing: Mapping[str, Standing]) -> Pick:
    front, price = _front(run), _price(run)
    if len(front) == 1:
        return Pick(front[0], "It is the only model on the front.")
    best, name, scale = front[0], run.record.costs[0], scale_of(run.record)
    model = min((model for model in front if standing[model.id].behind.tied), key=price)
    if model is not best:
        gap = standing[model.id].behind.size
        behind = f"scores {scale.gap(gap)} worse, which is within the noise," if gap else "scores the same"
        return Pick(
            model,
            f"It is the cheapest model that validation cannot tell from the best, {best.id}: it {behind} and "
            f"needs {amount(name, cost_of(model.cost, name))} in place of "
            f"{show_cost(name, cost_of(best.cost, name))}.",
        )
    lead = f"It has the best validation {scale.name}"
    cheaper = [model for model in front if price(model) < price(best)]
    if not cheaper:
        return Pick(best, f"{lead}, and is also the cheapest in {COST_NAMES[name]}.")
    rival = standing[cheaper[0].id].behind
    why = (
        "which is more than noise"
        if rival.significant
        else f"and a gap above {scale.gap(rival.widest_tie)} is never a tie, however noisy validation is"
    )
    return Pick(
        best, f"{lead}. The closest cheaper model, {cheaper[0].id}, is {scale.gap(rival.size)} behind, {why}."
    )


def pick_within(run: Run, limits: Limits, bars: Sequence[Bar]) -> Pick:
    """The cheapest model that clears `bars`, or without any the best-scoring, within `limits`."""
    # A twin may meet a limit on a cost that is no objective.
    front = sorted([*_front(run), *run.twins], key=lambda m: run.record.error(m.validation[m.metric]))
    wants = [*(f"at most {amount(name, most)}" for name, most in limits.bounds().items()), *map(str, bars)]
    misses = {model.id: _misses(model, limits, bars) for model in front}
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
    if not bars:
        return Pick(fitting[0], f"It has the best validation {scale_of(run.record).name} {among}.")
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


def _misses(model: Manifest, limits: Limits, bars: Sequence[Bar]) -> dict[str, float]:
    """Each way in which the model falls short, and by what share of the limit."""
    found = {}
    for name in limits.broken(model.cost):
        value, most = cost_of(model.cost, name), limits.bounds()[name]
        found[f"needs {amount(name, value)}, {show_cost(name, value - most)} too much"] = value / most - 1
    for scale, bound in bars:
        score = model.validation[scale.metric]
        if (short := scale.sign * (bound - score)) > 1e-9:
            side = "low" if scale.share else "high"
            found[f"scores {scale.show(score)}, {scale.gap(short)} too {side}"] = short / (bound or 1)
    return found
