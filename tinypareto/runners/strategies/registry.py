"""The values of `search.strategy`."""

from tinypareto.runners.strategies.base import Strategy
from tinypareto.runners.strategies.known_cost import known_cost
from tinypareto.runners.strategies.tpe import tpe

STRATEGIES: dict[str, Strategy] = {
    "known_cost": known_cost,
    "tpe": tpe,
    "random": lambda situation: int(situation.rng.integers(len(situation.options))),
}
