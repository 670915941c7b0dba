"""A bundle, predictions and an evaluation, for a terminal; and predictions as CSV."""

import csv
from io import StringIO
from pathlib import Path
from shlex import quote

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from tinypareto.constraints.cost import show_cost
from tinypareto.deploy.literals import printable
from tinypareto.deploy.results import Bundle, Evaluation, Predictions
from tinypareto.reports.tables import csv_cell
from tinypareto.reports.terminal import facts, notes

SHOWN_PREDICTIONS = 20


def export_text(bundle: Bundle) -> Group:
    cost, device = bundle.cost, bundle.device
    rows = {
        "Bundle": f"{bundle.path}, verified on this machine; README.md is its model card",
        "Device": device.name,
        "RAM": f"{cost.ram_bytes:,} B: arena {cost.arena_bytes:,} + preprocessing {cost.preprocess_bytes:,}",
        "Flash": f"{cost.flash_bytes:,} B, and the runtime's code",
        "Latency": f"{show_cost('latency', cost.latency_ms)}, an estimate",
        "Next": f"cd {quote(str(bundle.path))}\nidf.py set-target {device.idf_target}\nidf.py flash monitor",
    }
    return Group(facts(rows.items()))


def predictions_text(predictions: Predictions, out: Path | None) -> Group:
    table, count = _table(["sample", "class"], ["score"]), len(predictions.names)
    labels = predictions.labels
    for name, label, scores in zip(
        predictions.names[:SHOWN_PREDICTIONS], labels, predictions.scores, strict=False
    ):
        table.add_row(Text(printable(name)), Text(printable(label)), f"{scores.max():.2f}")
    totals = (f"{printable(name)}: {labels.count(name):,}" for name in predictions.classes if name in labels)
    rows = {"Samples": f"{count:,}{', simulated' * predictions.simulated}", "Predicted": ", ".join(totals)}
    if out:
        rows["Written"] = str(out)
    elif count > SHOWN_PREDICTIONS:
        rows["Shown"] = f"the first {SHOWN_PREDICTIONS}; --out FILE.csv or --json gives all"
    return Group(table, facts(rows.items()))


def predictions_csv(predictions: Predictions) -> str:
    writer = csv.writer(text := StringIO())
    writer.writerow(["sample", "class", *(f"score_{name}" for name in predictions.classes)])
    for row in predictions.to_json()["predictions"]:
        writer.writerow([csv_cell(row["sample"]), csv_cell(row["class"]), *row["scores"]])
    return text.getvalue()


def evaluation_text(evaluation: Evaluation) -> Group:
    scores = dict(evaluation.scores)
    (low, high), samples, groups = scores.pop("interval"), scores.pop("samples"), evaluation.groups or 0
    rows = {
        "Samples": f"{samples:,}{' simulated' * evaluation.simulated}{f', in {groups} groups' * (groups > 1)}"
    }
    rows |= {metric: f"{score:.1%}" for metric, score in scores.items()}
    rows[evaluation.metric] += (
        f" (95% interval {low:.1%} to {high:.1%}, over {'groups' if groups > 1 else 'samples'})"
    )
    table, names = (
        _table(["class", "most often taken for"], ["samples", "recall", "precision"]),
        list(evaluation.classes),
    )
    for name, score in evaluation.classes.items():
        count, other = max(pair for pair in zip(score.predicted, names, strict=True) if pair[1] != name)
        shares = ("" if share is None else f"{share:.1%}" for share in (score.recall, score.precision))
        mistake = f"{printable(other)} ({count:,})" if count else ""
        table.add_row(Text(printable(name)), Text(mistake), f"{score.samples:,}", *shares)
    return Group(facts(rows.items()), table, *notes(evaluation.notes))


def _table(words: list[str], figures: list[str]) -> Table:
    columns = [Column(heading, overflow="fold") for heading in words]
    columns += [Column(heading, justify="right", no_wrap=True) for heading in figures]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
