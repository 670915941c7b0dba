"""The values of `search.strategy`."""

from tinypareto.runners.strategies.base import Strategy
from tinypareto.runners.strategies.known_cost import KnownCost
from tinypareto.runners.strategies.simple import Random

STRATEGIES: dict[str, type[Strategy]] = {"known_cost": KnownCost, "random": Random}
