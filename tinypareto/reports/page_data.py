"""The figures that the page's script plots, filters and sorts. Each comes with its text, formatted here."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from tinypareto.constraints.cost import COSTS, Cost, cost_of, show_cost
from tinypareto.objectives.task import Scores
from tinypareto.reports.history import hypervolume_history
from tinypareto.reports.model_view import ModelView
from tinypareto.reports.run_view import RunView, plotted, score_axis
from tinypareto.reports.terminal import knob_text
from tinypareto.reports.wording import AXES
from tinypareto.store.records import Trial

SPLITS = ("validation", "test")


def page_data(views: Sequence[RunView]) -> dict[str, Any]:
    axes = {name: {"title": title, "unit": unit, "cost": True} for name, (title, unit) in AXES.items()}
    for split in SPLITS:
        title, unit = score_axis(views, split)
        axes[split] = {"title": title, "unit": unit, "cost": False, "rising": views[0].scale.share}
    rows = {
        "models": [_model(view, model) for view in views for model in view.models],
        "trials": [_trial(view, trial) for view in views for trial in view.background],
        "baselines": [row for view in views for row in _baselines(view)],
    }
    on_axis = {view.index for view in plotted(views)}
    for row in chain(*rows.values()):
        for split in () if row["run"] in on_axis else SPLITS:
            row.pop(split, None)
    others = {scale.metric: scale.heading for view in views for scale in view.others}
    return {"axes": axes, "others": others, "runs": [_run(view) for view in views], **rows}


def _run(view: RunView) -> dict[str, Any]:
    record = view.record
    majority = {"validation": record.data.majority_validation, "test": record.data.majority_test}
    return {
        "label": view.label,
        "precision": view.words.precision,
        "limits": {name: [most, show_cost(name, most)] for name, most in record.limits.items()},
        "majority": {split: scores[record.metric] for split, scores in majority.items()},
        "guess": view.task.guess.removeprefix("the "),
        "hypervolume": hypervolume_history(view.run),
    }


def _model(run: RunView, view: ModelView) -> dict[str, Any]:
    model = view.model
    return _row(run, model.id, model.cost, {"validation": model.validation, "test": model.test}) | {
        "key": view.key,
        "knobs": knob_text(model.params),
        "note": "recommended" if view is run.recommended else "",
        "intervals": {"validation": view.standing.interval, "test": model.test["interval"]},
        "curve": view.details.curve,
        "steps": view.details.steps,
    }


def _baselines(run: RunView) -> list[dict[str, Any]]:
    return [
        _row(run, name, cost, {"validation": model.validation, "test": model.test})
        | {"knobs": note, "note": "baseline"}
        for name, cost, model, note in run.baselines
        if model
    ]


def _trial(run: RunView, trial: Trial) -> dict[str, Any]:
    runtime = {"runtime": next(iter(trial.runtimes))} if trial.runtimes else {}
    return _row(run, trial.id, trial.cost, {"validation": trial.validation}) | {
        "knobs": knob_text(runtime | trial.params),
        "note": "float" if trial.state == "complete" else f"float, {trial.state}",
    }


def _row(run: RunView, name: str, cost: Cost, splits: dict[str, Scores]) -> dict[str, Any]:
    costs = {name: cost_of(cost, name) for name in COSTS}
    text = {name: show_cost(name, value) for name, value in costs.items()}
    scores = {split: found[run.record.metric] for split, found in splits.items()}
    text |= {split: run.scale.show(score) for split, score in scores.items()}
    for scale in run.others:
        text[scale.metric] = " / ".join(scale.show(found[scale.metric]) for found in splits.values())
    return {"run": run.index, "id": name, **costs, **scores, "text": text}
