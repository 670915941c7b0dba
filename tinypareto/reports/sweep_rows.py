"""What every report of a sweep says: a row a run, and the mean over the held-out groups."""

from statistics import fmean
from typing import Any, NamedTuple

from tinypareto.constraints.cost import cost_of, show_cost
from tinypareto.deploy.manifest import Manifest
from tinypareto.reports.baselines import REPEATS_CAVEAT, guess_name, repeated_scores
from tinypareto.reports.cautions import cautions
from tinypareto.reports.runtime_words import precisions
from tinypareto.reports.scale import Scale, scale_of
from tinypareto.reports.wording import COST_TITLES
from tinypareto.settings.knobs import show_value
from tinypareto.store.sweep import Member, Sweep


class SweepRow(NamedTuple):
    label: str
    best: Manifest | None  # on validation

    @property
    def scale(self) -> Scale | None:
        return Scale(self.best.task, self.best.metric) if self.best else None


def sweep_rows(sweep: Sweep) -> list[SweepRow]:
    fronts = {folder: run.front for folder, run in sweep.runs.items()}
    return [
        SweepRow(member_label(member), next(iter(fronts.get(member.folder, ())), None))
        for member in sweep.record.members
    ]


def sweep_table(sweep: Sweep) -> list[list[str]]:
    """The headings, and then each run's cells."""
    rows = [{"Run": row.label, "Best model": "none yet"} | _cells(row) for row in sweep_rows(sweep)]
    headings = dict.fromkeys(heading for row in rows for heading in row)
    ordered = sorted(headings, key=lambda heading: heading in COST_TITLES.values())
    return [ordered, *([row.get(heading, "") for heading in ordered] for row in rows)]


def member_label(member: Member) -> str:
    held_out = {} if member.group is None else {"test": member.group}
    return _settings_text(member.settings | held_out) or member.folder


def has_groups(sweep: Sweep) -> bool:
    return any(member.group is not None for member in sweep.record.members)


def headlines(sweep: Sweep) -> list[str]:
    """One for each choice of the swept keys."""
    found = []
    for scores in sweep.each_group:
        records = [sweep.runs[m.folder].record for m in sweep.record.members if m.settings == scores.settings]
        scale = scale_of(records[0])
        guess = fmean(record.data.majority_test[scale.metric] for record in records)
        found.append(
            f"Mean over the {len(records)} held-out groups"
            + f", with {_settings_text(scores.settings)}" * bool(scores.settings)
            + f": {scale.listed(scores.mean)}; {guess_name(records[0])} scores {scale.show(guess)}."
        )
    if has_groups(sweep) and not found:
        return ["The mean over the held-out groups comes when each of them has a model."]
    return found


def sweep_explanation(sweep: Sweep) -> str:
    simulated = any(run.record.data.simulated for run in sweep.runs.values())
    precision = precisions(run.record.runtime for run in sweep.runs.values())
    return (
        f"Each row is a search's best model on validation{f', in {precision}' * bool(precision)}"
        f"{', on simulated data' * simulated}."
        + " Each search is tested on the one group that it never saw, so the rows have different test sets."
        * has_groups(sweep)
    )


def sweep_repeats(sweep: Sweep) -> list[str]:
    """A sentence for each run that has repeated splits, and then their caveat."""
    found = [
        f"{member_label(member)}: {scores}"
        for member in sweep.record.members
        if member.folder in sweep.runs and (scores := repeated_scores(sweep.runs[member.folder].record))
    ]
    return found and [*found, REPEATS_CAVEAT]


def sweep_cautions(sweep: Sweep) -> list[str]:
    """Each once, with the runs that it is true of. The commonest come first."""
    labels: dict[str, list[str]] = {}
    for member in sweep.record.members:
        for sentence in cautions(sweep.runs[member.folder]) if member.folder in sweep.runs else ():
            labels.setdefault(sentence, []).append(member_label(member))
    return [
        f"Every run: {sentence}"
        if len(some) == len(sweep.runs)
        else f"{'; '.join(some[:3])}{f' and {len(some) - 3} more' * (len(some) > 3)}: {sentence}"
        for sentence, some in sorted(labels.items(), key=lambda item: -len(item[1]))
    ]


def _cells(row: SweepRow) -> dict[str, str]:
    if not ((best := row.best) and (scale := row.scale)):
        return {}
    return {
        "Best model": best.id,
        f"Validation {scale.name}": scale.show(best.validation[best.metric]),
        f"Test {scale.name}": scale.show(best.test[best.metric]),
        "95% interval": " to ".join(map(scale.show, best.test["interval"])),
        **{f"Test {s.name}": s.show(best.test[s.metric]) for s in scale.beside(best.validation)},
        **{title: show_cost(name, cost_of(best.cost, name)) for name, title in COST_TITLES.items()},
    }


def _settings_text(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={show_value(value)}" for key, value in settings.items())
