"""`run` and `check`."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.rule import Rule
from rich.text import Text

from tinypareto.api.experiments import Source, open_document
from tinypareto.errors import SearchError, UserError
from tinypareto.experiment.settings import Experiment
from tinypareto.reports.progress import Progress
from tinypareto.reports.sweep_text import sweep_text
from tinypareto.reports.tables import write_trials
from tinypareto.reports.terminal import overview_text, result_text
from tinypareto.runners.clock import Chore
from tinypareto.runners.cluster.pool import cluster_workers
from tinypareto.runners.jobs import Pool
from tinypareto.runners.local import local_workers
from tinypareto.runners.members import parts_of
from tinypareto.runners.plan import Plan
from tinypareto.runners.sweep import run_sweep
from tinypareto.settings.document import Document
from tinypareto.store.folder import EXPERIMENT, RUN, Run
from tinypareto.store.records import Overview
from tinypareto.store.sweep import Sweep

CSV_SECONDS = 1.0  # between two writes of trials.csv


def check(experiment: Source, *, overrides: Mapping[str, Any] | None = None) -> Overview:
    """Read the data, split it and price the space, without training. Of several runs, the first is told."""
    document = open_document(experiment, overrides)
    overviews = []
    for part in parts_of(document, overrides or ()):
        with part.document.blame():
            overviews.append(Plan.make(part.experiment).overview)
    return overviews[0]


def run(
    experiment: Source,
    *,
    out: str | PathLike[str] | None = None,
    budget: str | Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    cpus_per_trial: float = 1,
    gpus_per_trial: float = 0,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Run | Sweep:
    """Search, or resume or extend the search in `out`. A run's `front` has the best model first.

    An experiment of several runs gives a `Sweep`. `cluster` is a Ray head's HOST:PORT, "auto" or "local".
    """
    started, console = time.monotonic(), Console(quiet=quiet, highlight=False)
    if workers is not None and not 1 <= workers <= 1024:
        raise UserError(f"Cannot use {workers} workers. Ask for 1 to 1024.")
    if cluster is None and (cpus_per_trial, gpus_per_trial) != (1, 0):
        raise UserError(
            "CPUs and GPUs for a trial are shares of a cluster. Add --cluster local, or an address."
        )
    overrides = {**(overrides or {}), **({} if budget is None else {"budget": budget})}
    document = open_document(experiment, overrides)
    parts = parts_of(document, overrides)
    folder = Path(out) if out else _default_folder(document)
    # The workers load TensorFlow while the driver loads the data.
    with (
        local_workers(workers)
        if cluster is None
        else cluster_workers(cluster, workers, cpus_per_trial, gpus_per_trial)
    ) as pool:
        from tinypareto.reports.build import write_sweep_reports

        if parts[0].member is None:
            with parts[0].document.blame():
                found = _search(console, parts[0].experiment, folder, pool, started)
            console.print(result_text(found))
            return found
        sweep = run_sweep(document.name, parts, folder, pool, started, partial(_search, console))
    write_sweep_reports(sweep)
    console.print(sweep_text(sweep))
    return sweep


def _search(console: Console, experiment: Experiment, folder: Path, pool: Pool, started: float) -> Run:
    from tinypareto.reports.build import write_reports
    from tinypareto.runners.driver import search

    progress, showing, listing = Progress(console, experiment.budget), Chore(0), Chore(CSV_SECONDS)

    def watch(run: Run, activity: Sequence[str]) -> None:
        if activity:
            showing.if_due(lambda: progress.update(run, activity))
            listing.if_due(lambda: write_trials(run))
        else:
            progress.update(run, activity)
            write_reports(run)

    plan = Plan.make(experiment, folder)
    console.print(Rule(Text(experiment.name), align="left"), overview_text(plan.overview, knobs=False))
    with progress.shown():
        result = search(plan, folder, pool, started, watch)
    if not result.front:
        causes = [
            *result.record.failed_exports.values(),
            *(trial.error for trial in result.trials if trial.error),
        ]
        raise SearchError(f"No model could be exported. {' '.join(causes[:1])}")
    return result


def _default_folder(document: Document) -> Path:
    """A run's own experiment.yaml goes on in that run."""
    if (source := document.path) and source.name == EXPERIMENT and source.with_name(RUN).exists():
        return source.parent
    return Path("runs", document.name)
