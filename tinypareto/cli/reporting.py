"""`search pick` and `search report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tinypareto
from tinypareto.cli.options import Json, show


def pick(
    run: Annotated[Path, Argument(help="A run folder.")],
    max_ram: Annotated[str | None, Option(help="A size such as 40KB.")] = None,
    max_flash: Annotated[str | None, Option(help="A size such as 100KB.")] = None,
    max_macs: Annotated[str | None, Option(help="A count such as 2M.")] = None,
    max_latency: Annotated[str | None, Option(help="An estimated time such as 50ms.")] = None,
    min_accuracy: Annotated[str | None, Option(help="A validation score such as 0.9 or 90%.")] = None,
    as_json: Json = False,
) -> None:
    """Choose one model, and say why.

    With no limit: the cheapest that validation cannot tell from the best.
    With --min-accuracy: the cheapest that reaches it.
    With cost limits alone: the best-scoring within them.
    """
    from tinypareto.reports.pick_text import pick_text
    from tinypareto.reports.wording import export_command

    chosen = tinypareto.pick(
        run,
        max_ram=max_ram,
        max_flash=max_flash,
        max_macs=max_macs,
        max_latency=max_latency,
        min_accuracy=min_accuracy,
    )
    if as_json:
        print(chosen.model.entry().model_dump_json(indent=1))
    else:
        show(pick_text(chosen))
        print(f"\n{export_command(str(run), chosen.model.id)}")  # unwrapped, so that it can be pasted


def report(
    runs: Annotated[list[Path], Argument(help="A run folder, or several to overlay their fronts.")],
    out: Annotated[
        Path | None, Option(help="Where to write.", show_default="the run folder; comparison/ for several")
    ] = None,
) -> None:
    """Rebuild the page, the Markdown summary and the plot, also during a run."""
    print(tinypareto.report(*runs, out=out))
