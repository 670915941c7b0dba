"""Expected hypervolume gain when only quality is unknown.

With exact costs, the gain is a sum of ordinary expected improvements: one for each cost budget that the
candidate fits, against the best model so far within that budget.
"""

import numpy as np
from scipy.special import ndtr

from tinypareto.objectives.pareto import Floats, cost_budgets, non_dominated, within
from tinypareto.runners.strategies.base import Situation
from tinypareto.runners.strategies.surrogate import Surrogate

WARM_UP = 5  # trials drawn at random
REMEMBERED = 250  # trials in the surrogate, whose time grows with their cube
ERROR_FLOOR = 0.02  # keeps the logarithm of a perfect score finite
THRIFT = 0.5  # the power of training time that divides the gain; 1 would starve the accurate end of the front


def known_cost(situation: Situation) -> int:
    options, running = situation.options, situation.running
    efforts = np.array([option.effort for option in options])
    if len(situation.tried) < WARM_UP:
        return int(situation.rng.choice(len(options), p=(1 / efforts) / (1 / efforts).sum()))

    remembered = _remembered(situation)
    points = [*(situation.tried[index] for index in remembered), *running, *options]
    known, busy = len(remembered), len(remembered) + len(running)
    sizes = np.log([point.size for point in points])
    x = np.hstack(
        [situation.positions(points), (sizes - sizes.mean(axis=0)) / (2 * sizes.std(axis=0) + 1e-9)]
    )
    surrogate = Surrogate(x[:known], np.log(situation.errors[remembered] + ERROR_FLOOR))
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


def _remembered(situation: Situation) -> list[int]:
    """The front, then the latest trials."""
    points = np.column_stack([situation.errors, [point.costs for point in situation.tried]])
    return list(dict.fromkeys([*non_dominated(points), *reversed(range(len(points)))]))[:REMEMBERED]


def _expected_improvement(bar: Floats, mean: Floats, deviation: Floats) -> Floats:
    z = (bar - mean) / deviation
    return deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
