"""How a run's scores are named, compared and written: as shares in percent, or as errors of any size."""

from collections.abc import Sequence
from typing import NamedTuple

from tinypareto.objectives.metrics import METRICS, show_score
from tinypareto.objectives.task import Scores
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.store.records import Overview


class Scale(NamedTuple):
    task: str
    metric: str

    @property
    def name(self) -> str:
        return TASK_VIEWS[self.task].titles.get(self.metric, METRICS[self.metric].title)

    @property
    def heading(self) -> str:
        return self.name if self.name[1].isupper() else self.name[0].upper() + self.name[1:]

    @property
    def share(self) -> bool:
        return METRICS[self.metric].share

    @property
    def sign(self) -> int:
        """A score times this is higher for the better model."""
        return 1 if self.share else -1

    def show(self, score: float) -> str:
        return show_score(self.metric, score)

    def gap(self, size: float) -> str:
        """A difference of two scores."""
        if not self.share:
            return self.show(size)
        return f"{size * 100:.1f} points" if size >= 0.001 else f"{size * 100:.1g} points"

    def figure(self, size: float) -> str:
        """A difference, under a heading that names its unit."""
        return f"{size * 100:z.1f}" if self.share else self.show(size)

    def span(self, interval: Sequence[float], dash: str = "-") -> str:
        low, high = interval
        return f"{low * 100:.0f}{dash}{high:.0%}" if self.share else dash.join(map(self.show, interval))

    def beside(self, scores: Scores) -> list["Scale"]:
        """The task's other metrics, of those in `scores`."""
        shown = TASK_VIEWS[self.task].beside
        return [Scale(self.task, metric) for metric in shown if metric != self.metric and metric in scores]

    def listed(self, scores: Scores) -> str:
        """As in '0.412 mean absolute error, 71.0% rounded accuracy'."""
        return ", ".join(f"{s.show(scores[s.metric])} {s.name}" for s in (self, *self.beside(scores)))


def scale_of(run: Overview) -> Scale:
    return Scale(run.task, run.metric)


def other_scales(run: Overview) -> list[Scale]:
    return scale_of(run).beside(run.data.majority_validation)


def full_scale(run: Overview) -> float:
    """The scores from perfect to useless: 1 for a share, and for an error that of the best guess."""
    return 1 / abs(run.error(1) - run.error(0))
