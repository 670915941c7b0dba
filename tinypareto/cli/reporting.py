"""`search pick` and `search report`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tinypareto
from tinypareto.cli.options import Json, show


def pick(
    run: Annotated[Path, Argument(help="The folder of a run, or of a sweep.")],
    max_ram: Annotated[str | None, Option(help="A size such as 40KB.")] = None,
    max_flash: Annotated[str | None, Option(help="A size such as 100KB.")] = None,
    max_macs: Annotated[str | None, Option(help="A count such as 2M.")] = None,
    max_latency: Annotated[str | None, Option(help="An estimated time such as 50ms.")] = None,
    min_accuracy: Annotated[str | None, Option(help="A validation accuracy such as 0.9 or 90%.")] = None,
    min_score: Annotated[str | None, Option(help="A share of the run's objective, such as 0.7.")] = None,
    max_error: Annotated[str | None, Option(help="A mean absolute error such as 0.4.")] = None,
    runtime: Annotated[str | None, Option(help="Only the models for this runtime: tflm or c.")] = None,
    as_json: Json = False,
) -> None:
    """Choose one model, and say why.

    With no limit: the cheapest that validation cannot tell from the best.
    With --min-accuracy, --min-score or --max-error: the cheapest that meets it.
    With cost limits alone: the best-scoring within them.
    """
    from tinypareto.reports.pick_text import pick_text
    from tinypareto.reports.sweep_pick import SweepPick
    from tinypareto.reports.wording import export_command

    chosen = tinypareto.pick(
        run,
        max_ram=max_ram,
        max_flash=max_flash,
        max_macs=max_macs,
        max_latency=max_latency,
        min_accuracy=min_accuracy,
        min_score=min_score,
        max_error=max_error,
        runtime=runtime,
    )
    entry = chosen.model.entry().model_dump()
    if isinstance(chosen, SweepPick):
        run = chosen.run
        entry |= {"run": run.name, "device": chosen.model.device.name}
        entry["artifacts"] = [f"{run.name}/{artifact}" for artifact in chosen.model.artifacts]
    if as_json:
        print(json.dumps(entry, indent=1))
    else:
        show(pick_text(chosen))
        print(f"\n{export_command(str(run), chosen.model.id)}")  # unwrapped, so that it can be pasted


def report(
    runs: Annotated[list[Path], Argument(help="A run or a sweep, or several to overlay their fronts.")],
    out: Annotated[
        Path | None, Option(help="Where to write.", show_default="the run folder; comparison/ for several")
    ] = None,
) -> None:
    """Rebuild the page, the Markdown summary and the plot, also during a run."""
    print(tinypareto.report(*runs, out=out))
