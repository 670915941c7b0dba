"""`trials.csv`."""

import csv
from io import StringIO

from tinypareto.constraints.cost import Cost
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import other_scales
from tinypareto.settings.knobs import show_value
from tinypareto.store.baselines import exported_baselines
from tinypareto.store.files import write_file
from tinypareto.store.folder import Run, trial_id


def write_trials(run: Run) -> None:
    record, front = run.record, {model.id for model in run.front}
    exported = {
        (trial_id(model.id), model.runtime): model
        for model in (*run.models, *exported_baselines(run).values())
    }
    score = f"validation_{record.metric}"
    shipped = f"{WORDS[record.runtime].precision.lower()}_{score}"
    others = {f"validation_{scale.metric}": scale.metric for scale in other_scales(record)}
    columns = ["trial", "id", "state", "on_front", score, shipped, *others, "folds"]
    columns += [
        *["runtime"] * bool(record.runtimes),
        *Cost.model_fields,
        "seconds",
        *dict.fromkeys(["family", *record.knobs]),
        *["baseline"] * bool(record.baselines),
        "error",
    ]
    writer = csv.DictWriter(text := StringIO(), columns, lineterminator="\n")
    writer.writeheader()
    # A trial has a row for each runtime that it fits.
    priced = [(t, *each) for t in run.trials for each in (t.runtimes or {record.runtime: t.cost}).items()]
    for trial, runtime, cost in priced:
        model = exported.get((trial.id, runtime))
        row = {
            "trial": trial.number,
            "id": model.id if model else trial.id,
            "state": trial.state,
            "on_front": model is not None and model.id in front,
            score: trial.validation.get(record.metric),
            shipped: model and model.validation[record.metric],
            **{column: trial.validation.get(metric) for column, metric in others.items()},
            "folds": len(trial.folds),
            **({"runtime": runtime} if record.runtimes else {}),
            **dict(cost),
            "seconds": round(trial.seconds, 2),
            "family": None if trial.baseline else record.family,
            **trial.params,
            "error": trial.error or record.failed_exports.get(trial.id),
        }
        writer.writerow({column: csv_cell(value) for column, value in row.items()})
    write_file(run.path / "trials.csv", text.getvalue())


def csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, bool | list | dict):
        return show_value(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value
