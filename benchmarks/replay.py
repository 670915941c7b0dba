"""Drive a strategy over a table of networks whose results are known, as the search's proposer would."""

import json
from dataclasses import dataclass

import numpy as np

from tinypareto.objectives.pareto import spread
from tinypareto.runners.catalogue import SURVEYED
from tinypareto.runners.proposer import EXPLORED, FRESH_DRAWS
from tinypareto.runners.strategies.base import Observation, Point, Situation
from tinypareto.settings.knobs import all_values


@dataclass(frozen=True, eq=False)
class Network:
    costs: tuple[float, ...]
    size: tuple[float, ...]
    errors: tuple[float, ...]  # of separate trainings
    effort: float = 1.0


@dataclass(frozen=True)
class Table:
    knobs: dict
    networks: dict  # `key` of the params -> a network that fits; duplicates share one

    def key(self, params):
        return json.dumps([params[name] for name in self.knobs])

    def find(self, params):
        return self.networks.get(self.key(params))

    def draw(self, count, rng):
        return [{name: knob.at(rng.random()) for name, knob in self.knobs.items()} for _ in range(count)]

    def neighbours(self, params):
        return [params | {name: value} for name, knob in self.knobs.items() for value in all_values(knob)]


def replay(strategy, table, trainings, seed):
    """(network, observed error) in the order of training. Each network shows one of its trainings."""
    trials, seen = [], {}

    def point(params, network):
        return Point(params, network.costs, network.size, network.effort)

    def offer(params):
        network = table.find(params)
        return point(params, network) if network and network not in seen else None

    def fitting(points):
        return {network: point(params, network) for params in points if (network := table.find(params))}

    surveyed = fitting(table.draw(SURVEYED, np.random.default_rng(seed)))
    for count in range(trainings):
        rng = np.random.default_rng([seed, count, 1])
        front = spread(np.array([[trial.error, *trial.point.costs] for trial in trials]), EXPLORED)
        near = [params for index in front for params in table.neighbours(trials[index].point.params)]
        found = surveyed | fitting([*near, *table.draw(FRESH_DRAWS, rng)])
        options = [option for network, option in found.items() if network not in seen]
        chosen = strategy.propose(
            Situation(table.knobs, options, offer, tuple(trials), [1.0], [], seed)
        ).point
        network = table.find(chosen.params)
        seen[network] = error = network.errors[rng.integers(len(network.errors))]
        trials.append(Observation(chosen, "complete", [error], error))
    return list(seen.items())
