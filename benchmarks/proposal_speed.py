"""CPU time of one proposal by `known_cost`, with 900 options, eight knobs and three costs.

python -m benchmarks.proposal_speed

Pricing is left out: benchmarks.pricing measures it, and the count of points offered is printed.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from tinypareto.runners.strategies.base import Observation, Point, Situation
from tinypareto.runners.strategies.known_cost import KnownCost
from tinypareto.settings.knobs import Choice

KNOBS = {f"knob{index}": Choice((1, 2, 3, 4, 6, 8)) for index in range(8)}
OPTIONS, REPEATS = 900, 9


def point(params):
    values = np.array(list(params.values()), dtype=float)
    costs = (float(values[1:] @ values[:-1]), float(values.sum()), float(values[:3].prod()))
    return Point(params, costs, costs[:2], costs[0])


def measure(trials, rng):
    points = [point({name: k.at(rng.random()) for name, k in KNOBS.items()}) for _ in range(trials + OPTIONS)]
    errors = [0.1 + p.costs[0] ** -0.5 + rng.normal(0, 0.01) for p in points[:trials]]
    history = [Observation(p, "complete", [error], error) for p, error in zip(points, errors, strict=False)]
    offered = []

    def offer(params):
        offered.append(params)
        return point(params)

    started = time.process_time()
    KnownCost().propose(Situation(KNOBS, points[trials:], offer, history, [1.0], [], 0))
    return 1000 * (time.process_time() - started), len(offered)


if __name__ == "__main__":
    with threadpool_limits(1):
        for trials in (30, 100, 2000):
            times, offers = np.array([measure(trials, np.random.default_rng(s)) for s in range(REPEATS)]).T
            print(f"{trials} trials: {np.median(times):.0f} ms, {offers.mean():.0f} offered")
