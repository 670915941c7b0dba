"""The figures that the page's script plots, filters and sorts. Each comes with its text, formatted here."""

from collections.abc import Sequence
from typing import Any

from tinypareto.constraints.cost import COSTS, Cost, cost_of, show_cost
from tinypareto.reports.history import hypervolume_history
from tinypareto.reports.model_view import ModelView
from tinypareto.reports.run_view import RunView, shared_metric
from tinypareto.reports.terminal import knob_text
from tinypareto.reports.wording import AXES
from tinypareto.store.records import Trial


def page_data(views: Sequence[RunView]) -> dict[str, Any]:
    metric = shared_metric(views)
    axes = {name: {"title": title, "unit": unit, "cost": True} for name, (title, unit) in AXES.items()}
    axes |= {
        split: {"title": f"{split.capitalize()} {metric} (%)", "unit": 0.01, "cost": False}
        for split in ("validation", "test")
    }
    return {
        "axes": axes,
        "runs": [_run(view) for view in views],
        "models": [_model(view, model) for view in views for model in view.models],
        "trials": [_trial(view, trial) for view in views for trial in view.background],
    }


def _run(view: RunView) -> dict[str, Any]:
    record = view.record
    majority = {"validation": record.data.majority_validation, "test": record.data.majority_test}
    return {
        "label": view.label,
        "limits": {name: [most, show_cost(name, most)] for name, most in record.limits.items()},
        "majority": {split: scores[record.metric] for split, scores in majority.items()},
        "hypervolume": hypervolume_history(view.run),
    }


def _model(run: RunView, view: ModelView) -> dict[str, Any]:
    model = view.model
    return _row(run, model.id, model.cost, {"validation": view.score, "test": view.test_score}) | {
        "key": view.key,
        "knobs": knob_text(model.params),
        "note": "recommended" if view is run.recommended else "",
        "intervals": {"validation": view.standing.interval, "test": model.test["interval"]},
        "curve": view.details.curve,
        "steps": view.details.steps,
    }


def _trial(run: RunView, trial: Trial) -> dict[str, Any]:
    return _row(run, trial.id, trial.cost, {"validation": trial.validation[run.record.metric]}) | {
        "knobs": knob_text(trial.params),
        "note": "float" if trial.state == "complete" else f"float, {trial.state}",
    }


def _row(run: RunView, name: str, cost: Cost, scores: dict[str, float]) -> dict[str, Any]:
    costs = {name: cost_of(cost, name) for name in COSTS}
    text = {name: show_cost(name, value) for name, value in costs.items()}
    text |= {split: f"{score:.1%}" for split, score in scores.items()}
    return {"run": run.index, "id": name, **costs, **scores, "text": text}
