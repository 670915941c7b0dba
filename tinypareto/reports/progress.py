"""The live display of a search."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tinypareto.constraints.cost import show_cost
from tinypareto.experiment.settings import Budget
from tinypareto.objectives.metrics import show_score
from tinypareto.objectives.pareto import spread
from tinypareto.objectives.task import Scores
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.terminal import cost_cells, progress_sentence, score_table
from tinypareto.store.folder import Run, objective_points

SHOWN = 8  # rows of the front


class Progress:
    """A terminal gets a panel that redraws; a log file gets one line for each trial."""

    def __init__(self, console: Console, budget: Budget) -> None:
        self._console, self._budget = console, budget
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._logged: set[str] | None = None

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._live:
            yield

    def update(self, run: Run, activity: Sequence[str]) -> None:
        if (
            self._logged is None
            and run.trials
            and (run.record.budget_start or any(t.folds for t in run.trials))
        ):
            self._console.print(f"Going on from {progress_sentence(run)}.")
        lines = _log_lines(run)
        if self._console.is_terminal:
            self._live.update(self._panel(run, activity), refresh=True)
        elif self._logged is not None:
            for line in (line for line in lines if line not in self._logged):
                self._console.print(Text(f"{run.record.seconds:5.0f} s  {line}"), soft_wrap=True)
        self._logged = set(lines)

    def _panel(self, run: Run, activity: Sequence[str]) -> Group:
        record, budget = run.record, self._budget
        ended = sum(trial.state != "unfinished" for trial in run.trials)
        shares = (
            budget.time and (record.seconds - record.budget_start) / budget.time,
            budget.trials and ended / budget.trials,
        )
        complete = [trial for trial in run.trials if trial.state == "complete" and not trial.baseline]
        points = objective_points(record, ((trial.validation, trial.cost) for trial in complete))
        front = spread(points, SHOWN)
        table = score_table("best so far", "valid.\n(float)")
        for trial in (complete[index] for index in sorted(front, key=lambda index: points[index, 0])):
            score = show_score(record.metric, trial.validation[record.metric])
            table.add_row(trial.id, score, *cost_cells(trial.cost))
        return Group(
            table,
            ProgressBar(total=1, completed=max(share or 0 for share in shares), width=60),
            Text(f"\n{progress_sentence(run)}, of {budget}"),
            Text(", ".join(activity[:6]), "dim"),
        )


def _log_lines(run: Run) -> list[str]:
    def score(scores: Scores) -> str:
        return f"{show_score(run.record.metric, scores[run.record.metric]):>6}"

    lines = [
        f"{trial.id} {trial.state:8}  "
        + (trial.error or f"{score(trial.validation)} at {show_cost('macs', trial.cost.macs)} MACs")
        for trial in run.trials
        if trial.state != "unfinished"
    ]
    precision = WORDS[run.record.runtime].precision
    return lines + [f"{model.id} exported  {score(model.validation)} in {precision}" for model in run.models]
