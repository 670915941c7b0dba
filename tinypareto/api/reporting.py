"""`pick` and `report`."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from tinypareto.constraints.limits import Limits
from tinypareto.errors import UserError
from tinypareto.reports.pick import Bar, Pick, pick_within, recommend
from tinypareto.reports.scale import Scale, scale_of
from tinypareto.reports.sweep_pick import pick_across
from tinypareto.store.folder import RUN, Run
from tinypareto.store.records import Overview
from tinypareto.store.sweep import SWEEP, Sweep

Folder = str | PathLike[str]
Bound = float | str | None
COMPARISON = Path("comparison")


def pick(
    run: Folder,
    *,
    max_ram: int | str | None = None,
    max_flash: int | str | None = None,
    max_macs: int | str | None = None,
    max_latency: str | None = None,
    min_accuracy: Bound = None,
    min_score: Bound = None,
    max_error: Bound = None,
    runtime: str | None = None,
) -> Pick:
    """One model of the front, and why.

    Without limits it is the cheapest that validation cannot tell from the best. With a bound on a score it
    is the cheapest that meets it, and with cost limits alone the best-scoring within them. A pick from a
    sweep has the folder of the model's run as `run`. A `runtime` narrows the choice to its own models.
    """
    try:
        limits = Limits.parse({"ram": max_ram, "flash": max_flash, "macs": max_macs, "latency": max_latency})
    except UserError as error:
        raise UserError(f"--max-{error.key[0]}: {error}") from None

    def choose(found: Run) -> Pick:
        found = _only(found, runtime) if runtime else found
        bars = _bars(found.record, min_accuracy, min_score, max_error)
        model, reason = pick_within(found, limits, bars) if limits.bounds() or bars else recommend(found)
        return Pick(model, f"{reason} That is among the models for {runtime}." if runtime else reason)

    path = Path(run)
    return pick_across(Sweep.read(path), choose) if (path / SWEEP).exists() else choose(Run.read(path))


def report(run: Folder, *others: Folder, out: Folder | None = None) -> Path:
    """Write the reports, and give the path of the page.

    The reports of one run, or of one sweep and its runs, go to its own folder. Several are overlaid in
    `comparison/`.
    """
    from tinypareto.reports.build import PAGE, write_comparison, write_reports, write_sweep_reports

    paths = {Path(path).resolve(): Path(path) for path in (run, *others)}
    sources = [_read(path) for path in paths.values()]
    folder = Path(out) if out else sources[0].path if len(sources) == 1 else COMPARISON
    if any((folder / name).exists() for name in (RUN, SWEEP)) and [folder.resolve()] != list(paths):
        raise UserError(f"{folder} is a run folder, with a report of its own. Choose another with --out.")
    try:
        match sources:
            case [Run() as alone]:
                write_reports(alone, folder)
            case [Sweep() as sweep]:
                for name, member in sweep.runs.items():
                    write_reports(member, folder / name)
                write_sweep_reports(sweep, folder)
            case _:
                runs = [[each] if isinstance(each, Run) else each.runs.values() for each in sources]
                write_comparison([each for some in runs for each in some], folder)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose a folder with --out.") from None
    return folder / PAGE


def _read(path: Path) -> Run | Sweep:
    if not (path / SWEEP).exists():
        return Run.read(path)
    if not (sweep := Sweep.read(path)).runs:
        raise UserError(f"No run of {path} has begun. Wait for the search, or resume it with 'search run'.")
    return sweep


def _only(run: Run, runtime: str) -> Run:
    if not (models := tuple(model for model in run.models if model.runtime == runtime)) and run.models:
        found = " or ".join(dict.fromkeys(model.runtime for model in run.models))
        raise UserError(f"{run.path} has no model for the runtime {runtime!r:.40}. Name {found}.")
    return replace(run, models=models)


def _bars(run: Overview, min_accuracy: Bound, min_score: Bound, max_error: Bound) -> list[Bar]:
    objective, scored = scale_of(run), run.data.majority_validation
    accuracy = run.metric if run.metric == "balanced_accuracy" else "accuracy"
    flags = {
        "--min-accuracy": (min_accuracy, accuracy in scored and accuracy),
        "--min-score": (min_score, objective.share and run.metric),
        "--max-error": (max_error, "mae" in scored and "mae"),
    }
    bars = []
    for flag, (value, metric) in flags.items():
        if value is None:
            continue
        if not metric:
            suited = " or ".join(name for name, (_, found) in flags.items() if found)
            raise UserError(f"{flag} does not suit this run, which scores {objective.name}. Use {suited}.")
        scale = Scale(run.task, metric)
        bars.append(Bar(scale, _read_bound(flag, value, scale)))
    return bars


def _read_bound(flag: str, value: float | str, scale: Scale) -> float:
    match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)", str(value).strip())
    if match and not scale.share and not match[2]:
        return float(match[1])
    if match and scale.share and (share := float(match[1]) / (100 if match[2] else 1)) <= 1:
        return share
    example = "a share such as 0.9 or 90%" if scale.share else "a number in the labels' unit, such as 0.4"
    raise UserError(f"{flag}: cannot read {value!r:.60}. Write {example}.")
