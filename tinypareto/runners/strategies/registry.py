"""The values of `search.strategy`. A strategy's libraries load only when it is used."""

from collections.abc import Callable
from importlib import import_module

from tinypareto.runners.strategies.base import Strategy


def _lazy(module: str, name: str) -> Callable[[], Strategy]:
    return lambda: getattr(import_module(f"{__package__}.{module}"), name)()


STRATEGIES = {
    "known_cost": _lazy("known_cost", "KnownCost"),
    "grid": _lazy("grid", "Grid"),
    "random": _lazy("uniform", "Uniform"),
    "tpe": _lazy("optuna_samplers", "Tpe"),
    "nsga2": _lazy("optuna_samplers", "Nsga2"),
    "evolution": _lazy("evolution", "Evolution"),
    "hyperband": _lazy("keras_tuner_oracles", "Hyperband"),
    "bayesian": _lazy("keras_tuner_oracles", "Bayesian"),
}
