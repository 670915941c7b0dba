"""Expected hypervolume gain when only quality is unknown.

With exact costs, the gain is a sum of ordinary expected improvements: one for each cost budget that the
candidate fits, against the best model so far within that budget.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtr

from tinypareto.objectives.pareto import Floats, non_dominated, within
from tinypareto.runners.rungs import ERROR_FLOOR
from tinypareto.runners.strategies.base import Observation, Point, Proposal, Situation, Strategy
from tinypareto.runners.strategies.features import Features
from tinypareto.runners.strategies.mutation import mutants
from tinypareto.runners.strategies.surrogate import Surrogate

WARM_UP = 3  # trials spread over the range of sizes
CLIMBS = 3  # best candidates whose neighbours are priced too
REMEMBERED = 200  # trials in the surrogate, whose time grows with their cube
THRIFT = 0.5  # the power of training time that divides the gain; 1 would starve the accurate end of the front
ASYMPTOTE = 0.7  # the share of the least error so far that is taken to be out of any network's reach
BUDGETS = 128
SHORTLIST = 200  # best candidates, from which the rest of a batch is chosen
OVERSHOOT = 0.05  # budgets go this far past the costliest candidate, so that it has some to itself


class KnownCost(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        return next(self.batch(situation), None)

    def batch(self, situation: Situation) -> Iterator[Proposal]:
        """The surrogate is fitted once. Each proposal then counts as a trial that is training."""
        if not situation.options:
            return
        rng = situation.rng()
        if len(situation.judged()) < WARM_UP:
            yield from map(Proposal, _openings(situation, rng))
            return
        gain, candidates, climbed = _Gain(situation, rng), list(situation.options), []
        gains = gain.of(candidates)
        for _ in range(CLIMBS):
            ranked = (candidates[index] for index in np.argsort(-gains))
            if (start := next((point for point in ranked if point not in climbed), None)) is None:
                break
            climbed.append(start)
            if near := list(filter(None, map(situation.offer, mutants(situation.knobs, start, rng)))):
                candidates, gains = candidates + near, np.append(gains, gain.of(near))
        yield Proposal(chosen := candidates[gains.argmax()])
        shortlist = [candidates[index] for index in np.argsort(-gains, kind="stable")[1:SHORTLIST]]
        while shortlist:
            gain.expect(chosen)
            yield Proposal(chosen := shortlist.pop(gain.of(shortlist).argmax()))


def _openings(situation: Situation, rng: np.random.Generator) -> Iterator[Point]:
    """A middling network, a large one, a small one and so on: each quick to train for its size."""
    sizes, efforts = np.log([(option.size[0], option.effort) for option in situation.options]).T
    for number in range(len(situation.trials), len(situation.trials) + len(sizes)):
        aim = (0.5 + 0.33 * number) % 1
        miss = np.abs((sizes - sizes.min()) / (np.ptp(sizes) + 1e-9) - aim)
        index = (8 * miss + efforts + 0.5 * rng.random(len(sizes))).argmin()
        efforts[index] = np.inf
        yield situation.options[index]


class _Gain:
    """What training a candidate is expected to add to the front, for its time."""

    def __init__(self, situation: Situation, rng: np.random.Generator) -> None:
        trials = _remembered(situation.judged())
        running = [trial.point for trial in situation.trials if trial.state == "unfinished"]
        rivals = [*(trial.point for trial in trials), *running]
        self._features = Features(situation.knobs, [*rivals, *situation.options])
        x = self._features.of(rivals)

        # Errors crowd together as they near what the data allows. Their log distance from it does not.
        errors = np.array([*(t.error for t in trials), *(error for _, error in situation.baselines)])
        asymptote = ASYMPTOTE * (errors.min() + ERROR_FLOOR)
        observed, baselines = np.split(np.log(errors + ERROR_FLOOR - asymptote), [len(trials)])
        doubts = np.array([_doubt(trial, situation.rungs) for trial in trials])
        doubts /= np.exp((observed - observed.mean()) / 2)  # the logarithm magnifies the best trials' noise
        self._surrogate = Surrogate(x[: len(trials)], observed, doubts, pending=x[len(trials) :])

        # Rivals are judged by the surrogate too, so that one lucky score does not close off its budget.
        scores = np.append(self._surrogate.predict(x)[0], baselines)
        costs = np.array([*(point.costs for point in rivals), *(cost for cost, _ in situation.baselines)])
        self._budgets = _budgets(np.array([point.costs for point in (*rivals, *situation.options)]), rng)
        self._best = np.where(within(costs, self._budgets), scores[:, None], scores.max()).min(axis=0)
        self._asymptote = asymptote

    def expect(self, point: Point) -> None:
        """Count `point` among the trials that are training."""
        x = self._features.of([point])
        self._surrogate.add_pending(x)
        fits = within(np.array([point.costs]), self._budgets)[0]
        self._best[fits] = np.minimum(self._best[fits], self._surrogate.predict(x)[0])

    def of(self, points: Sequence[Point]) -> Floats:
        mean, deviation = (values[:, None] for values in self._surrogate.predict(self._features.of(points)))
        bars, bar_of_budget = np.unique(self._best, return_inverse=True)
        # Back to units of error, of which a point is worth more at the accurate end of the front.
        worth = np.exp(bars) / np.sqrt(np.exp(bars) + self._asymptote)
        z = (bars - mean) / deviation
        improvement = worth * deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        fits = within(np.array([point.costs for point in points]), self._budgets)
        efforts = np.array([point.effort for point in points])
        return (improvement[:, bar_of_budget] * fits).sum(axis=1) / efforts**THRIFT


def _remembered(trials: list[Observation]) -> list[Observation]:
    """The front, then the latest trials."""
    if len(trials) <= REMEMBERED:
        return trials
    front = non_dominated(np.array([[trial.error, *trial.point.costs] for trial in trials]))
    return [trials[index] for index in dict.fromkeys([*front, *reversed(range(len(trials)))])][:REMEMBERED]


def _doubt(trial: Observation, rungs: Sequence[float]) -> float:
    """Its noise variance over that of a complete trial. The earlier it ended, the more is extrapolated."""
    return 2 / rungs[max(len(trial.errors), 1) - 1] ** 0.5 - 1


def _budgets(costs: Floats, rng: np.random.Generator) -> Floats:
    """Even on a log scale in one cost, each in its turn, and looser at random in the others.

    Costs rise together, so on a plain grid most budgets are tight in some cost, and tiny networks get the
    trials. A cost that varies little gets budgets past its range, so that its differences count little.
    """
    low, spans = np.log(costs.min(axis=0)), np.ptp(np.log(costs), axis=0)
    levels = (np.arange(BUDGETS)[:, None] + rng.random()) / BUDGETS
    binding = np.arange(BUDGETS)[:, None] % max(len(low), 1) == np.arange(len(low))
    levels = levels + (1 - levels) * rng.random(binding.shape) * ~binding
    return np.exp(low + levels * (1 + OVERSHOOT) * np.maximum(spans, spans.max(initial=0) / 2) + 1e-9)
