"""Hardware-aware neural architecture search for small devices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tinypareto.errors import SearchError, UserError

if TYPE_CHECKING:
    from tinypareto.api.collecting import collect
    from tinypareto.api.costing import cost, devices
    from tinypareto.api.counting import count
    from tinypareto.api.exporting import export
    from tinypareto.api.pairing import pair
    from tinypareto.api.predicting import evaluate, predict
    from tinypareto.api.reporting import pick, report
    from tinypareto.api.searching import check, run
    from tinypareto.api.starting import init, schema

__all__ = [
    "SearchError",
    "UserError",
    "check",
    "collect",
    "cost",
    "count",
    "devices",
    "evaluate",
    "export",
    "init",
    "pair",
    "pick",
    "predict",
    "report",
    "run",
    "schema",
]

_MODULES = {"run": "searching", "check": "searching", "cost": "costing", "devices": "costing"}
_MODULES |= {"export": "exporting", "predict": "predicting", "evaluate": "predicting"}
_MODULES |= {"pick": "reporting", "report": "reporting", "pair": "pairing"}
_MODULES |= {"init": "starting", "schema": "starting", "collect": "collecting", "count": "counting"}


def __getattr__(name: str) -> Any:
    """Import a function on first use, so that a light command does not pay for a heavy one."""
    if name not in _MODULES:
        raise AttributeError(f"module 'tinypareto' has no attribute '{name}'")
    return getattr(import_module(f"tinypareto.api.{_MODULES[name]}"), name)
