"""Aging evolution with random scalarisation, as in µNAS (Liberis, Dudziak and Lane, 2021)."""

from collections.abc import Iterator

import numpy as np

from tinypareto.runners.strategies.base import Proposal, Situation, Strategy
from tinypareto.runners.strategies.mutation import mutants
from tinypareto.runners.strategies.scalarising import random_scores
from tinypareto.runners.strategies.uniform import draw
from tinypareto.settings.knobs import Params

POPULATION = 100  # the latest trials
TOURNAMENT = 25
FOUNDERS = 10  # random trials; a whole random population would use up most budgets


class Evolution(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        if not situation.options:
            return None
        rng = situation.rng()
        fitting = filter(None, map(situation.offer, _children(situation, rng)))
        return Proposal(next(fitting, None) or draw(situation, rng))


def _children(situation: Situation, rng: np.random.Generator) -> Iterator[Params]:
    """Those of the tournament's winner, and then, should none be new and fit, those of the runners-up."""
    population = situation.judged()[-POPULATION:]
    if len(population) < FOUNDERS:
        return
    scores = random_scores(population, rng)
    for index in sorted(rng.permutation(len(population))[:TOURNAMENT], key=scores.__getitem__):
        children = list(mutants(situation.knobs, population[index].point, rng))
        yield from (children[child] for child in rng.permutation(len(children)))
