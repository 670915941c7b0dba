"""Strategies that learn nothing."""

from tinypareto.runners.strategies.base import Proposal, Situation, Strategy


class Random(Strategy):
    def propose(self, situation: Situation) -> Proposal | None:
        options = situation.options
        return Proposal(options[int(situation.rng().integers(len(options)))]) if options else None
