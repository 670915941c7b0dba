"""Several runs in one folder, which take turns on the same workers."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tinypareto.errors import UserError
from tinypareto.experiment.settings import Experiment
from tinypareto.runners.jobs import Pool
from tinypareto.runners.members import Part
from tinypareto.runners.reuse import reusing
from tinypareto.store.files import write_file
from tinypareto.store.lock import locked
from tinypareto.store.sweep import SWEEP, Sweep, SweepRecord

LEAST_SHARE = 0.5  # of its time, for a run whose predecessors ran over
TRAININGS = "trainings"

Search = Callable[[Experiment, Path, Pool, float], object]  # with the run's folder, and its budget's start


def run_sweep(
    name: str, parts: Sequence[Part], path: Path, pool: Pool, started: float, search: Search
) -> Sweep:
    """Begin, resume or extend."""
    members = {part.member.folder: part.member for part in parts if part.member}
    budgets = ", ".join(dict.fromkeys(str(part.experiment.budget) for part in parts))
    record = SweepRecord(name=name, members=tuple(members.values()), budget=budgets)
    with locked(path, SWEEP):
        if (path / SWEEP).exists():
            record = _reopened(Sweep.read(path), record)
        write_file(path / SWEEP, record.model_dump_json(indent=1))
        if any(member.settings for member in record.members):
            pool = reusing(pool, path / TRAININGS)
        for folder, (_, experiment, document) in zip(members, parts, strict=True):
            if folder in record.done:
                continue
            with document.blame():
                search(experiment, path / folder, pool, started)
            now, allowed = time.monotonic(), experiment.budget.time or 0
            started = min(max(started + allowed, now - LEAST_SHARE * allowed), now)
            record = record.model_copy(update={"done": (*record.done, folder)})
            Sweep.read(path).save_front()
            write_file(path / SWEEP, record.model_dump_json(indent=1))
        shutil.rmtree(path / TRAININGS, ignore_errors=True)
    return Sweep.read(path)


def _reopened(old: Sweep, new: SweepRecord) -> SweepRecord:
    """Runs that are new or were interrupted go on. With none, or with a new budget, all get another turn."""
    folders = {member.folder for member in new.members}
    if dropped := sorted(old.runs.keys() - folders):
        raise UserError(
            f"{old.path} holds the run {dropped[0]}, which this experiment lacks, and was left as it is. "
            "Choose a new folder with --out."
        )
    going_on = old.record.budget == new.budget and not folders <= set(old.record.done)
    return new.model_copy(update={"done": old.record.done}) if going_on else new
