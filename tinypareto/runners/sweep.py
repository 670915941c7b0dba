"""One experiment file as several runs, which take turns on the same workers."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tinypareto.data.labels import in_order
from tinypareto.data.loading import load_dataset
from tinypareto.data.settings import SealedTestSettings
from tinypareto.errors import UserError
from tinypareto.experiment.settings import Experiment
from tinypareto.store.files import write_file
from tinypareto.store.sweep import SWEEP, Member, Sweep, SweepRecord
from tinypareto.store.writer import locked

MAX_RUNS = 200
LEAST_SHARE = 0.5  # of its even part of the time, for a run whose predecessors ran over

Search = Callable[[Experiment, Path, float], object]  # the run's folder, and when its budget began


def members_of(experiment: Experiment) -> list[tuple[Member, Experiment]]:
    """Empty for an experiment that is one run."""
    if not (experiment.data.test and experiment.data.test.each_group):
        return []
    data = experiment.data.model_copy(update={"test": None})
    dataset = load_dataset(data, experiment.task.kind.labels)
    groups = [] if dataset.groups is None else in_order(dataset.groups.tolist())
    if not 2 <= len(groups) <= MAX_RUNS:
        raise UserError(
            f"'each_group' needs 2 to {MAX_RUNS} groups, not {len(groups)}. Name them with 'group'.",
            ("data", "test"),
        )
    members = []
    for number, group in enumerate(groups, 1):
        own = {"group": data.group or dataset.found_groups, "test": SealedTestSettings(groups=(group,))}
        member = Member(folder=_folder(number, f"test={group}"), group=group)
        name = f"{experiment.name}, test={group}"
        members.append((member, replace(experiment, name=name, data=data.model_copy(update=own))))
    return members


def run_sweep(
    whole: Experiment,
    members: Sequence[tuple[Member, Experiment]],
    path: Path,
    started: float,
    search: Search,
) -> Sweep:
    """Begin, resume or extend. The runs share the time evenly, and each gets the whole number of trials."""
    record = SweepRecord(name=whole.name, members=tuple(m for m, _ in members), budget=str(whole.budget))
    share = whole.budget.time and whole.budget.time / len(members)
    budget = whole.budget.model_copy(update={"time": share})
    with locked(path, SWEEP):
        if (path / SWEEP).exists():
            record = _reopened(Sweep.read(path), record)
        write_file(path / SWEEP, record.model_dump_json(indent=1))
        for member, experiment in members:
            if member.folder in record.done:
                continue
            search(replace(experiment, budget=budget), path / member.folder, started)
            # A run that ends late takes the time from the next.
            now = time.monotonic()
            started = min(max(started + share, now - LEAST_SHARE * share), now) if share else now
            record = record.model_copy(update={"done": (*record.done, member.folder)})
            Sweep.read(path).save_front()
            write_file(path / SWEEP, record.model_dump_json(indent=1))
    return Sweep.read(path)


def _reopened(old: Sweep, new: SweepRecord) -> SweepRecord:
    """An interrupted sweep goes on; a finished one, or a new budget, starts another round."""
    if old.record.members != new.members and old.runs:
        raise UserError(
            f"{old.path} holds other runs, and was left as it is. Choose a new folder with --out."
        )
    interrupted = old.record.budget == new.budget and len(old.record.done) < len(new.members)
    return new.model_copy(update={"done": old.record.done}) if interrupted else new


def _folder(number: int, label: str) -> str:
    return f"{number:02d}-" + re.sub(r"[^\w.=-]+", "_", label, flags=re.ASCII)[:60].rstrip(".")
