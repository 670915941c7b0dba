"""Choosing one model from all the runs of a sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tinypareto.errors import UserError
from tinypareto.reports.pick import Pick
from tinypareto.store.folder import Run
from tinypareto.store.sweep import Sweep


class SweepPick(Pick):
    """It unpacks like any pick."""

    run: Path  # the folder of the run that holds the model


@dataclass(frozen=True)
class _Pooled(Run):
    """The fronts of several runs as one, in which a model's id is `folder/id`."""

    runs: dict[str, Run]

    def model_folder(self, model_id: str) -> Path:
        folder, own = model_id.split("/")
        return self.runs[folder].model_folder(own)


def pick_across(sweep: Sweep, choose: Callable[[Run], Pick]) -> SweepPick:
    runs = {folder: run for folder, run in sweep.runs.items() if run.models}
    if not runs:
        raise UserError(f"No run of {sweep.path} has exported a model yet. Resume it with 'search run'.")
    first = next(iter(runs.values()))
    if not all(_comparable(first, run) for run in runs.values()):
        raise UserError(
            f"The runs of {sweep.path} differ in data, seed, split or objectives, so validation cannot rank "
            "their models together. Pick from one of these:"
            + "".join(f"\n  {run.path}" for run in runs.values())
        )
    originals = {f"{folder}/{m.id}": m for folder, run in runs.items() for m in (*run.front, *run.twins)}
    models = tuple(model.model_copy(update={"id": name}) for name, model in originals.items())
    model, reason = choose(_Pooled(first.path, first.record, (), models, runs))
    folder = model.id.split("/")[0]
    chosen = SweepPick(originals[model.id], f"{reason} It is in the run {folder}.")
    chosen.run = runs[folder].path
    return chosen


def _comparable(first: Run, second: Run) -> bool:
    terms = [(r.data.fingerprint, r.seed, r.task, r.metric, r.costs) for r in (first.record, second.record)]
    ours, theirs = first.samples(), second.samples()
    return terms[0] == terms[1] and all(
        np.array_equal(ours[name], theirs[name], equal_nan=True) for name in ("validation", "y")
    )
