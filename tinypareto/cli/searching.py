"""`search run` and `search check`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import tinypareto
from tinypareto.cli.options import Json, Sets, overrides, show, yaml_value

ExperimentFile = Annotated[Path, Argument(help="The experiment's YAML file.")]


def run(
    experiment: ExperimentFile,
    out: Annotated[Path | None, Option(help="The run folder.", show_default="runs/<experiment name>")] = None,
    budget: Annotated[str | None, Option(help="A time such as 5min, or '{trials: 40}'.")] = None,
    workers: Annotated[int | None, Option(help="Worker processes.", show_default="one a core")] = None,
    cluster: Annotated[str | None, Option(help="Train on Ray: a head's HOST:PORT, auto or local.")] = None,
    cpus_per_trial: Annotated[float, Option(help="On a cluster; may be a fraction.")] = 1,
    gpus_per_trial: Annotated[float, Option(help="On a cluster; may be a fraction.")] = 0,
    sets: Sets = None,
) -> None:
    """Search. Run it again to resume or extend."""
    given = budget and yaml_value(budget, "--budget")
    try:
        tinypareto.run(
            experiment,
            out=out,
            budget=given,
            workers=workers,
            cluster=cluster,
            cpus_per_trial=cpus_per_trial,
            gpus_per_trial=gpus_per_trial,
            overrides=overrides(sets),
        )
    except KeyboardInterrupt:
        print("Interrupted. Every finished trial is saved; run the same command to resume.", file=sys.stderr)
        raise Exit(1) from None


def check(experiment: ExperimentFile, as_json: Json = False, sets: Sets = None) -> None:
    """Summarise the data, the splits, the knobs and the share of the space that fits."""
    from tinypareto.reports.terminal import overview_text

    overview = tinypareto.check(experiment, overrides=overrides(sets))
    if as_json:
        print(overview.model_dump_json(indent=1))
    else:
        show(overview_text(overview, knobs=True))
