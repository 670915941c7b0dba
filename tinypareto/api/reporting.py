"""`pick` and `report`."""

import re
from os import PathLike
from pathlib import Path

from tinypareto.constraints.limits import Limits
from tinypareto.errors import UserError
from tinypareto.reports.pick import Pick, pick_within, recommend
from tinypareto.store.folder import RUN, Run

Folder = str | PathLike[str]
COMPARISON = Path("comparison")


def pick(
    run: Folder,
    *,
    max_ram: int | str | None = None,
    max_flash: int | str | None = None,
    max_macs: int | str | None = None,
    max_latency: str | None = None,
    min_accuracy: float | str | None = None,
) -> Pick:
    """One model of the front, and why.

    Without limits it is the cheapest that validation cannot tell from the best. With `min_accuracy` it is
    the cheapest that reaches it, and with cost limits alone the best-scoring within them.
    """
    try:
        limits = Limits.parse({"ram": max_ram, "flash": max_flash, "macs": max_macs, "latency": max_latency})
    except UserError as error:
        raise UserError(f"--max-{error.key[0]}: {error}") from None
    min_score = None if min_accuracy is None else _read_share(min_accuracy)
    found = Run.read(Path(run))
    return (
        pick_within(found, limits, min_score)
        if limits.bounds() or min_score is not None
        else recommend(found)
    )


def report(run: Folder, *others: Folder, out: Folder | None = None) -> Path:
    """Write the reports, and give the path of the page.

    One run's reports go to its own folder. Several runs are overlaid in `comparison/`.
    """
    from tinypareto.reports.build import PAGE, write_comparison, write_reports

    paths = {Path(path).resolve(): Path(path) for path in (run, *others)}
    runs = [Run.read(path) for path in paths.values()]
    folder = Path(out) if out else runs[0].path if len(runs) == 1 else COMPARISON
    if (folder / RUN).exists() and [folder.resolve()] != list(paths):
        raise UserError(f"{folder} is a run folder, with a report of its own. Choose another with --out.")
    try:
        if len(runs) == 1:
            write_reports(runs[0], folder)
        else:
            write_comparison(runs, folder)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose a folder with --out.") from None
    return folder / PAGE


def _read_share(value: float | str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(%?)", str(value).strip())
    if not match or (share := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise UserError(f"--min-accuracy: cannot read {value!r:.60}. Write a share such as 0.9 or 90%.")
    return share
