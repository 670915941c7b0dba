"""`pair`."""

from math import inf
from os import PathLike
from pathlib import Path

from tinypareto.errors import UserError
from tinypareto.reports.pairs import Pairs, all_pairs, front_of
from tinypareto.store.folder import Run

MAX_PEOPLE = 1000


def pair(
    detector_run: str | PathLike[str], reid_run: str | PathLike[str], *, min_fps: float = 1.5, people: int = 5
) -> Pairs:
    """The front of a detector and an embedder over both validation scores and the estimated frame rate."""
    if not 0 <= min_fps < inf:
        raise UserError(f"A frame rate of {min_fps:g} is not valid. Give a number from 0 up.")
    if not 1 <= people <= MAX_PEOPLE:
        raise UserError(f"{people} people in view is not valid. Give a number from 1 to {MAX_PEOPLE}.")
    runs = _read(Path(detector_run), "detection"), _read(Path(reid_run), "reidentification")
    first, second = (run.models[0].device.mhz for run in runs)
    if first != second:
        raise UserError(
            f"The runs are for hosts at {first} and {second} MHz, but a pair shares one. "
            "Search both with the same device."
        )
    pairs = list(all_pairs(*runs, people))
    if not (quick := [pair for pair in pairs if pair.fps >= min_fps]):
        raise UserError(
            f"No pair reaches {min_fps:g} fps with {people} in view: the fastest gives "
            f"{max(pair.fps for pair in pairs):.2f}. Lower --min-fps, or search with a limit on latency."
        )
    return Pairs(people=people, min_fps=min_fps, front=front_of(quick))


def _read(path: Path, task: str) -> Run:
    run = Run.read(path)
    if run.record.task != task:
        raise UserError(
            f"{path} is a run of {run.record.task}, not of {task}. Name the detector's run first."
        )
    if run.record.runtime != "openvino":
        raise UserError(f"{path} is a run for {run.record.device}. Pairs need runs with 'device: ncs2'.")
    if not run.models:
        raise UserError(f"The run in {path} has exported no model yet. Let 'search run' finish.")
    return run
