"""Expected hypervolume gain when only quality is unknown.

With exact costs, the gain is a sum of ordinary expected improvements: one for each cost budget that the
candidate fits, against the best model so far within that budget.
"""

import numpy as np
from scipy.special import ndtr

from tinypareto.objectives.pareto import Floats, cost_budgets, non_dominated, within
from tinypareto.runners.rungs import ERROR_FLOOR
from tinypareto.runners.strategies.base import Observation, Proposal, Situation, Strategy
from tinypareto.runners.strategies.surrogate import Surrogate

WARM_UP = 5  # trials drawn at random
REMEMBERED = 250  # trials in the surrogate, whose time grows with their cube
THRIFT = 0.5  # the power of training time that divides the gain; 1 would starve the accurate end of the front


class KnownCost(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        return Proposal(situation.options[_best(situation)]) if situation.options else None


def _best(situation: Situation) -> int:
    options = situation.options
    running = [trial.point for trial in situation.trials if trial.state == "unfinished"]
    tried = [trial for trial in situation.trials if trial.state != "unfinished"]
    efforts = np.array([option.effort for option in options])
    if len(tried) < WARM_UP:
        return int(situation.rng().choice(len(options), p=(1 / efforts) / (1 / efforts).sum()))

    remembered = _remembered(tried)
    points = [*(trial.point for trial in remembered), *running, *options]
    known, busy = len(remembered), len(remembered) + len(running)
    sizes = np.log([point.size for point in points])
    x = np.hstack(
        [
            situation.positions([p.params for p in points]),
            (sizes - sizes.mean(axis=0)) / (2 * sizes.std(axis=0) + 1e-9),
        ]
    )
    surrogate = Surrogate(x[:known], np.log(np.array([trial.error for trial in remembered]) + ERROR_FLOOR))
    mean, deviation = surrogate.predict(x, pending=x[known:busy])

    # Rivals are judged by the surrogate too, so that one lucky score does not close off its budget.
    costs = np.array([point.costs for point in points]).reshape(len(points), -1)
    rival_costs = np.array([*costs[:busy], *(cost for cost, _ in situation.baselines)])
    rivals = np.array([*mean[:busy], *(np.log(error + ERROR_FLOOR) for _, error in situation.baselines)])
    budgets = cost_budgets(np.vstack([costs, rival_costs]))
    best = np.where(within(rival_costs, budgets), rivals[:, None], rivals.max()).min(axis=0)
    bars, bar_of_budget = np.unique(best, return_inverse=True)
    improvement = _expected_improvement(bars, mean[busy:, None], deviation[busy:, None])[:, bar_of_budget]
    gain = (improvement * within(costs[busy:], budgets)).sum(axis=1)
    return int((gain / efforts**THRIFT).argmax())


def _remembered(tried: list[Observation]) -> list[Observation]:
    """The front, then the latest trials."""
    front = non_dominated(np.array([[trial.error, *trial.point.costs] for trial in tried]))
    return [tried[index] for index in dict.fromkeys([*front, *reversed(range(len(tried)))])][:REMEMBERED]


def _expected_improvement(bar: Floats, mean: Floats, deviation: Floats) -> Floats:
    z = (bar - mean) / deviation
    return deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
