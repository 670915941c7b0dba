"""A sweep's result in the terminal."""

from rich.console import Group
from rich.text import Text

from tinypareto.reports.sweep_rows import (
    headlines,
    sweep_cautions,
    sweep_explanation,
    sweep_repeats,
    sweep_rows,
)
from tinypareto.reports.terminal import cost_cells, facts, notes, other_scores, score_table
from tinypareto.store.sweep import Sweep

SHOWN_CAUTIONS = 6


def sweep_text(sweep: Sweep) -> Group:
    rows, table = sweep_rows(sweep), score_table("run", "model", "valid.", "test")
    for row in rows:
        if (best := row.best) and (scale := row.scale):
            scores = (scale.show(split[best.metric]) for split in (best.validation, best.test))
            table.add_row(Text(row.label), best.id, *scores, *cost_cells(best.cost))
        else:
            table.add_row(Text(row.label), "none")
    metrics = ", ".join(dict.fromkeys(row.scale.name for row in rows if row.scale))
    cautions = sweep_cautions(sweep)
    if more := cautions[SHOWN_CAUTIONS:]:
        cautions[SHOWN_CAUTIONS:] = [f"The report has {len(more)} more."]
    return Group(
        Text(f"\n{sweep.record.name}: {metrics} of {len(rows)} runs", "bold"),
        Text(sweep_explanation(sweep)),
        table,
        *other_scores("run", [(row.label, row.best) for row in rows if row.best]),
        *map(Text, sweep_repeats(sweep)),
        *notes(cautions),
        facts([("Report", str(sweep.path / "report.html"))]),
        *(Text(sentence, "bold") for sentence in headlines(sweep)),
    )
