"""Dominance and hypervolume, as pure functions. A row is a point; lower is better in every column."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def non_dominated(points: Floats) -> list[int]:
    """The rows that no other row beats, best first column first. Of equal rows, the earliest stands."""
    kept: list[int] = []
    rows = np.lexsort(points.T[::-1]) if len(points) else np.arange(0)
    while len(rows):
        kept.append(int(rows[0]))
        rows = rows[1:][~(points[rows[0]] <= points[rows[1:]]).all(axis=1)]
    return kept


def cost_budgets(costs: Floats, count: int = 512) -> Floats:
    """About `count` budgets, even on a log scale from the least of `costs` to a little past the most.

    The mean, over these budgets, of the best quality within each is the hypervolume. Going past the most
    gives the costliest points a volume too.
    """
    low, high = np.log(costs.min(axis=0)), np.log(costs.max(axis=0))
    steps = np.linspace(0, 1.25, min(round(count ** (1 / max(len(low), 1))), 64))
    grid = np.array(list(product(steps, repeat=len(low))))
    return np.exp(low + grid * (high - low)) * (1 + 1e-9)


def within(costs: Floats, budgets: Floats) -> NDArray[np.bool_]:
    """[i, j]: whether point i fits budget j."""
    return np.asarray((costs[:, None] <= budgets[None]).all(axis=2))


def spread(points: Floats, count: int) -> list[int]:
    """At most `count` non-dominated rows: the best in the first column, then those that add most hypervolume.

    The first column is an error and the others are positive costs.
    """
    front = non_dominated(points)
    if len(front) < 2:
        return front
    errors, costs = points[front, 0], points[front, 1:]
    worst = errors.max() + 0.1 * np.ptp(errors) + 1e-9
    gains = within(costs, cost_budgets(costs)) * (worst - errors)[:, None]
    chosen = [0]
    while len(chosen) < min(count, len(front)):
        volumes = np.maximum(gains, gains[chosen].max(axis=0)).sum(axis=1)
        volumes[chosen] = -1
        chosen.append(int(volumes.argmax()))
    return [front[index] for index in chosen]
