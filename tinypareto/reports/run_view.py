"""A run with all that the page, the summary and the plot derive from it, each worked out once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tinypareto.deploy.manifest import Manifest
from tinypareto.objectives.task import Array
from tinypareto.reports.baselines import Baseline, linear_score, named_baselines
from tinypareto.reports.cautions import cautions
from tinypareto.reports.model_view import ModelView
from tinypareto.reports.pick import Pick, cheapest_tied
from tinypareto.reports.runtime_words import WORDS, Words
from tinypareto.reports.scale import Scale, other_scales, scale_of
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.reports.tasks.view import TaskView
from tinypareto.reports.uncertainty import Standing, standings
from tinypareto.reports.wording import export_command, without_folders
from tinypareto.store.folder import Run, trial_id
from tinypareto.store.records import RunRecord, Trial

LISTED_RUNS = 4


@dataclass(frozen=True)
class RunView:
    run: Run
    index: int
    label: str  # tells this run from the others of a report
    depth: int = 1  # how many folders of the path name the run: 2 in a sweep

    @property
    def record(self) -> RunRecord:
        return self.run.record

    @property
    def task(self) -> TaskView:
        return TASK_VIEWS[self.record.task]

    @property
    def words(self) -> Words:
        return WORDS[self.record.runtime]

    @property
    def flash(self) -> str:
        """What counts as flash."""
        return (
            " or ".join(f"{WORDS[name].flash} ({name})" for name in self.record.runtimes) or self.words.flash
        )

    @property
    def scale(self) -> Scale:
        return scale_of(self.record)

    @property
    def others(self) -> list[Scale]:
        return other_scales(self.record)

    @property
    def metric(self) -> str:
        return self.scale.name

    def fill(self, score: float) -> float:
        """The length of a score's bar. An error fills it when it is that of the best guess."""
        return score if self.scale.share else self.record.error(score)

    @property
    def folder(self) -> str:
        """As much of the run's path as a command needs, and nothing that names the user's machine."""
        parts = self.run.path.resolve().parts
        return "/".join(parts[-self.depth - (parts[: -self.depth][-1:] == ("runs",)) :])

    def command(self, model: Manifest) -> str:
        return export_command(self.folder, model.id)

    @cached_property
    def samples(self) -> dict[str, Array]:
        return self.run.samples()

    @cached_property
    def standings(self) -> dict[str, Standing]:
        return standings(self.run)

    @cached_property
    def models(self) -> list[ModelView]:
        return [
            ModelView(
                f"{self.index}-{model.id}",
                model,
                self.run.details(model.id),
                self.standings[model.id],
                self.samples,
                self.run.predictions(model.id),
                {split: self.run.outcomes(model, split) for split in ("validation", "test")},
            )
            for model in self.run.front
        ]

    @cached_property
    def background(self) -> list[Trial]:
        """The trials that have a score and are not on the front."""
        front = {trial_id(view.model.id) for view in self.models}
        own = (trial for trial in self.run.trials if not trial.baseline)
        return [t for t in own if t.validation and t.state != "failed" and t.id not in front]

    @cached_property
    def baselines(self) -> list[Baseline]:
        return named_baselines(self.run)

    @cached_property
    def pick(self) -> Pick | None:
        return cheapest_tied(self.run, self.standings) if self.models else None

    @property
    def recommended(self) -> ModelView | None:
        return next((view for view in self.models if self.pick and view.model is self.pick.model), None)

    @cached_property
    def cautions(self) -> list[str]:
        return [without_folders(sentence) for sentence in cautions(self.run)]

    @property
    def linear(self) -> float | None:
        return linear_score(self.run)

    @cached_property
    def failures(self) -> dict[str, list[str]]:
        """The ids that failed of each cause, the commonest cause first."""
        failed = {trial.id: trial.error for trial in self.run.trials if trial.error}
        failed |= {name: f"Export: {cause}" for name, cause in self.record.failed_exports.items()}
        found: dict[str, list[str]] = {}
        for name, cause in failed.items():
            found.setdefault(without_folders(cause), []).append(name)
        return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def run_views(runs: Sequence[Run]) -> list[RunView]:
    """Runs go by their experiments' names, or where those repeat by their folders'."""
    labels = [run.record.name for run in runs]
    if len(set(labels)) < len(labels):
        labels = [run.path.resolve().name for run in runs]
    counts = Counter(labels)
    return [
        RunView(run, index, label if counts[label] == 1 else f"{label} ({index + 1})")
        for index, (run, label) in enumerate(zip(runs, labels, strict=True))
    ]


def plotted(views: Sequence[RunView]) -> list[RunView]:
    """Shares and errors cannot lie on one axis, so the first run's kind has it."""
    return [view for view in views if view.scale.share == views[0].scale.share]


def shared_metric(views: Sequence[RunView]) -> str:
    return views[0].metric if len({view.metric for view in plotted(views)}) == 1 else "score"


def score_axis(views: Sequence[RunView], split: str) -> tuple[str, float]:
    """Its title, and its unit."""
    title = f"{split.capitalize()} {shared_metric(views)}"
    return (f"{title} (%)", 0.01) if views[0].scale.share else (title, 1)


def differences(views: Sequence[RunView]) -> list[str]:
    """Why the overlaid fronts may not be comparable."""

    def listed(values: list[str]) -> str:
        if len(views) > LISTED_RUNS:
            return "; ".join(dict.fromkeys(values))
        return "; ".join(f"{view.label}: {value}" for view, value in zip(views, values, strict=True))

    found, first = [], views[0]
    if any(view.record.data.fingerprint != first.record.data.fingerprint for view in views):
        found.append("These runs use different data, so their scores cannot be compared.")
    elif any(set(view.samples["test"]) != set(first.samples["test"]) for view in views):
        found.append("These runs split the data differently, so their scores come from different samples.")
    if len(set(metrics := [view.metric for view in views])) > 1:
        found.append(f"These runs use different metrics ({listed(metrics)}).")
    if len(plotted(views)) < len(views):
        found.append(f"The plot leaves out the scores that do not lie on the axis of {first.metric}.")
    if len(set(targets := [f"{view.record.device} with {view.record.runtime_names}" for view in views])) > 1:
        found.append(f"These runs' costs are for different targets ({listed(targets)}).")
    return found
