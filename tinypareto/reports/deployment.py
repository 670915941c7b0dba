"""A bundle, predictions and an evaluation, for a terminal; and predictions as CSV."""

import csv
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from shlex import quote

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from tinypareto.constraints.cost import show_cost
from tinypareto.deploy.literals import printable
from tinypareto.deploy.predictions.base import Figure, Predictions
from tinypareto.deploy.results import Bundle, ClassScore, Evaluation
from tinypareto.objectives.metrics import show_score
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.tables import csv_cell
from tinypareto.reports.terminal import facts, notes

SHOWN_PREDICTIONS = 20


def export_text(bundle: Bundle) -> Group:
    cost, device, words = bundle.cost, bundle.device, WORDS[bundle.runtime]
    rows = {
        "Bundle": f"{bundle.path}, verified on this machine; README.md is its model card",
        "Device": f"{device.name} with {bundle.runtime}",
        "RAM": f"{cost.ram_bytes:,} B: {words.ram.format(cost)}",
        "Flash": f"{cost.flash_bytes:,} B, and {words.beside_flash}",
        "Latency": f"{show_cost('latency', cost.latency_ms)}, an estimate",
        "Next": f"cd {quote(str(bundle.path))}\n{words.next_steps.format(device)}",
    }
    return Group(facts(rows.items()))


def predictions_text(predictions: Predictions, out: Path | None) -> Group:
    shown = list(chain.from_iterable(islice(predictions.shown(), SHOWN_PREDICTIONS)))
    figures = {heading: isinstance(cell, Figure) for row in shown for heading, cell in row.items()}
    table, count = _table(figures), len(predictions.names)
    for row in shown:
        table.add_row(*(Text(printable(row.get(heading, ""))) for heading in figures))
    rows = {
        "Samples": f"{count:,}{', simulated' * predictions.simulated}",
        "Predicted": printable(predictions.summary()),
    }
    if out:
        rows["Written"] = str(out)
    elif count > SHOWN_PREDICTIONS:
        rows["Shown"] = f"the first {SHOWN_PREDICTIONS}; --out FILE.csv or --json gives all"
    return Group(table, facts(rows.items()))


def predictions_csv(predictions: Predictions) -> str:
    writer = csv.writer(text := StringIO())
    writer.writerows(map(csv_cell, row) for row in predictions.table())
    return text.getvalue()


def evaluation_text(evaluation: Evaluation) -> Group:
    scores = dict(evaluation.scores)
    (low, high), samples, groups = scores.pop("interval"), scores.pop("samples"), evaluation.groups or 0
    rows = {
        "Samples": f"{samples:,}{' simulated' * evaluation.simulated}{f', in {groups} groups' * (groups > 1)}"
    }
    rows |= {metric: show_score(metric, score) for metric, score in scores.items()}
    low, high = (show_score(evaluation.metric, bound) for bound in (low, high))
    rows[evaluation.metric] += (
        f" (95% interval {low} to {high}, over {'groups' if groups > 1 else 'samples'})"
    )
    tables = [_class_table(evaluation.classes)] if len(evaluation.classes) > 1 else []
    return Group(facts(rows.items()), *tables, *notes(evaluation.notes))


def _class_table(classes: dict[str, ClassScore]) -> Table:
    table = _table(
        {"class": False, "most often taken for": False, "samples": True, "recall": True, "precision": True}
    )
    for name, score in classes.items():
        count, other = max(pair for pair in zip(score.predicted, classes, strict=True) if pair[1] != name)
        shares = ("" if share is None else f"{share:.1%}" for share in (score.recall, score.precision))
        mistake = f"{printable(other)} ({count:,})" if count else ""
        table.add_row(Text(printable(name)), Text(mistake), f"{score.samples:,}", *shares)
    return table


def _table(figures: dict[str, bool]) -> Table:
    """By heading, whether a column holds figures or words."""
    columns = (
        Column(heading, justify="right", no_wrap=True) if figure else Column(heading, overflow="fold")
        for heading, figure in figures.items()
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
