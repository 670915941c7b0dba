"""`run` and `check`."""

import time
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from rich.console import Console

from tinypareto.api.experiments import Source, open_document
from tinypareto.errors import SearchError, UserError
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.reports.progress import Progress
from tinypareto.reports.tables import write_trials
from tinypareto.reports.terminal import overview_text, result_text
from tinypareto.runners.local import local_workers
from tinypareto.runners.plan import Plan
from tinypareto.store.folder import EXPERIMENT, RUN, Run
from tinypareto.store.records import Overview

CSV_SECONDS = 1.0  # between two writes of trials.csv


def check(experiment: Source, *, overrides: Mapping[str, Any] | None = None) -> Overview:
    """Read the data, split it and price the space, without training."""
    document = open_document(experiment, overrides)
    with document.blame():
        return Plan.make(parse_experiment(document)).overview


def run(
    experiment: Source,
    *,
    out: str | PathLike[str] | None = None,
    budget: str | Mapping[str, Any] | None = None,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Run:
    """Search, or resume or extend the search in `out`. The result's `front` has the best model first."""
    started, console = time.monotonic(), Console(quiet=quiet, highlight=False)
    if workers is not None and not 1 <= workers <= 1024:
        raise UserError(f"Cannot use {workers} workers. Ask for 1 to 1024.")
    document = open_document(
        experiment, {**(overrides or {}), **({} if budget is None else {"budget": budget})}
    )
    with document.blame():
        parsed = parse_experiment(document)
    folder = Path(out) if out else _default_folder(document.path, parsed.name)
    progress, written = Progress(console, parsed.budget), 0.0

    def watch(run: Run, activity: Sequence[str]) -> None:
        nonlocal written
        progress.update(run, activity)
        if not activity:
            write_reports(run)
        elif time.monotonic() - written > CSV_SECONDS:
            write_trials(run)
            written = time.monotonic()

    # The workers load TensorFlow while the driver loads the data.
    with local_workers(workers) as pool, document.blame():
        from tinypareto.reports.build import write_reports
        from tinypareto.runners.driver import search

        plan = Plan.make(parsed)
        console.print(overview_text(plan.overview, knobs=False))
        with progress.shown():
            result = search(plan, folder, pool, started, watch)
    if not result.front:
        causes = [
            *result.record.failed_exports.values(),
            *(trial.error for trial in result.trials if trial.error),
        ]
        raise SearchError(f"No model could be exported. {' '.join(causes[:1])}")
    console.print(result_text(result))
    return result


def _default_folder(source: Path | None, name: str) -> Path:
    """A run's own experiment.yaml goes on in that run."""
    if source and source.name == EXPERIMENT and source.with_name(RUN).exists():
        return source.parent
    return Path("runs", name)
