"""Random search."""

import numpy as np

from tinypareto.runners.strategies.base import Point, Proposal, Situation, Strategy

DRAWS = 200  # where fewer than about one in this many fit, the options are a quicker source


class Uniform(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        return Proposal(draw(situation, situation.rng())) if situation.options else None


def draw(situation: Situation, rng: np.random.Generator) -> Point:
    """Uniform over what fits. The options are not: they lean towards the neighbours of the front."""
    for _ in range(DRAWS):
        if point := situation.offer({name: knob.at(rng.random()) for name, knob in situation.knobs.items()}):
            return point
    return situation.options[int(rng.integers(len(situation.options)))]
