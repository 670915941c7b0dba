"""Aging evolution with random scalarisation, as in µNAS (Liberis, Dudziak and Lane, 2021)."""

from collections.abc import Iterator

import numpy as np

from tinypareto.runners.strategies.base import Proposal, Situation, Strategy
from tinypareto.runners.strategies.scalarising import random_scores
from tinypareto.runners.strategies.uniform import draw
from tinypareto.settings.knobs import Params

POPULATION = 100  # the latest trials
TOURNAMENT = 25
FOUNDERS = 10  # random trials; a whole random population would use up most budgets
MUTATIONS = 8  # tried for each knob of a parent, before the next in the tournament takes its place


class Evolution(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        if not situation.options:
            return None
        rng = situation.rng()
        fitting = filter(None, map(situation.offer, _children(situation, rng)))
        return Proposal(next(fitting, None) or draw(situation, rng))


def _children(situation: Situation, rng: np.random.Generator) -> Iterator[Params]:
    population, names = situation.judged()[-POPULATION:], list(situation.knobs)
    if len(population) < FOUNDERS:
        return
    scores = random_scores(population, rng)
    for index in sorted(rng.permutation(len(population))[:TOURNAMENT], key=scores.__getitem__):
        parent = population[index].point.params
        for name in map(str, rng.permutation(names * MUTATIONS)):
            knob, position = situation.knobs[name], rng.random()
            if knob.ordered:
                step = rng.choice([-1, 1]) * max(1 / knob.size, 0.25 * position)
                position = min(max(knob.position(parent[name]) + step, 0), 1)
            yield parent | {name: knob.at(position)}
