"""Writing the reports of a run, or of several side by side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tinypareto.reports.figure import front_images
from tinypareto.reports.render import render_page, render_summary
from tinypareto.reports.run_view import run_views
from tinypareto.reports.tables import write_trials
from tinypareto.store.files import write_file
from tinypareto.store.folder import Run
from tinypareto.store.sweep import Sweep

PAGE = "report.html"


def write_reports(run: Run, out: Path | None = None) -> None:
    """The page, the Markdown summary, the plot and `trials.csv`, in `out` or else in the run folder."""
    write_comparison([run], out or run.path)
    write_trials(replace(run, path=out or run.path))


def write_sweep_reports(sweep: Sweep) -> None:
    write_comparison(list(sweep.runs.values()), sweep.path)


def write_comparison(runs: Sequence[Run], out: Path) -> None:
    views = run_views(runs)
    write_file(out / PAGE, render_page(views))
    write_file(out / "report.md", render_summary(views))
    for name, content in front_images(views).items():
        write_file(out / name, content)
