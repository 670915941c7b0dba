"""Writing the reports of a run, or of several side by side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tinypareto.reports.figure import front_images
from tinypareto.reports.render import render_page, render_summary
from tinypareto.reports.run_view import RunView, differences, run_views
from tinypareto.reports.sweep_rows import (
    headlines,
    member_label,
    sweep_cautions,
    sweep_explanation,
    sweep_repeats,
    sweep_table,
)
from tinypareto.reports.tables import write_trials
from tinypareto.reports.wording import without_folders
from tinypareto.store.files import write_file
from tinypareto.store.folder import Run
from tinypareto.store.sweep import Sweep

PAGE = "report.html"


def write_reports(run: Run, out: Path | None = None) -> None:
    """The page, the Markdown summary, the plot and `trials.csv`, in `out` or else in the run folder."""
    write_comparison([run], out or run.path)
    write_trials(replace(run, path=out or run.path))


def write_sweep_reports(sweep: Sweep, out: Path | None = None) -> None:
    """The sweep's own. They link to the reports of its runs, which are not written here."""
    members = [member for member in sweep.record.members if member.folder in sweep.runs]
    views = [RunView(sweep.runs[m.folder], index, member_label(m), 2) for index, m in enumerate(members)]
    # Runs that hold out different groups are meant to differ.
    alike = [view for view, member in zip(views, members, strict=True) if member.group == members[0].group]
    summary = {
        "table": sweep_table(sweep),
        "folders": [member.folder for member in sweep.record.members],
        "views": {member.folder: view for member, view in zip(members, views, strict=True)},
        "headlines": headlines(sweep),
        "explanation": sweep_explanation(sweep),
        "repeats": sweep_repeats(sweep),
        "cautions": [without_folders(sentence) for sentence in sweep_cautions(sweep)],
    }
    _write(views, out or sweep.path, sweep.record.name, differences(alike), summary)


def write_comparison(runs: Sequence[Run], out: Path) -> None:
    views = run_views(runs)
    _write(views, out, " vs ".join(view.label for view in views), differences(views), None)


def _write(
    views: Sequence[RunView], out: Path, title: str, unlike: Sequence[str], sweep: dict[str, Any] | None
) -> None:
    write_file(out / PAGE, render_page(views, title=title, differences=unlike, sweep=sweep))
    write_file(out / "report.md", render_summary(views, title=title, differences=unlike, sweep=sweep))
    for name, content in front_images(views, unlike).items():
        write_file(out / name, content)
