"""Counting visitors, from a file of records or the receiver's database."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tinypareto.errors import UserError
from tinypareto.tracking.visitors.database import Database
from tinypareto.tracking.visitors.detections import gather
from tinypareto.tracking.visitors.records import Record, read_lines
from tinypareto.tracking.visitors.tally import Count, Rules, camera_reports, follow

FOREVER = 1e10  # Unix seconds


def count(
    source: str | Path,
    *,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    link: float | None = None,
    join: float | None = None,
    merge: float | None = None,
    handover: str | None = None,
    silence: str | None = None,
) -> Count:
    """Count the people in JSON lines, an SQLite file or a database's URL. Times with no zone are local."""
    given = {"link": link, "join": join, "merge": merge, "handover": handover, "silence": silence}
    try:
        rules = Rules.parse({name: value for name, value in given.items() if value is not None})
    except UserError as error:
        raise UserError(f"--{error.key[0]}: {error}") from None
    start, stop = _seconds(since, 0), _seconds(until, FOREVER)
    if start >= stop:
        raise UserError(f"--since {since} must be earlier than --until {until}.")
    notes: list[str] = []
    live, now = _is_database(str(source)), time.time()
    records = _stored(str(source), start, stop) if live else read_lines(Path(source), notes)
    sets, heard = gather(records, start, stop)
    if not heard:
        raise UserError(f"There are no records{f' before {until}' if until else ''}, not even a heartbeat.")
    if len(sets) > 1:
        notes.append(
            f"The vectors of {len(sets)} embedders cannot be compared: whoever two of them saw counts twice."
        )
    end = min(stop, now) if live or until else max(map(max, heard.values()))
    cameras = list(camera_reports(heard, start, end, rules.silence))
    return Count([follow(found, rules) for found in sets], cameras, notes)


def _seconds(moment: datetime | str | None, default: float) -> float:
    try:
        return default if moment is None else datetime.fromisoformat(str(moment)).timestamp()
    except (ValueError, OverflowError):
        raise UserError(f"Cannot read the time '{moment}'. Write 2026-05-31 or 2026-05-31T09:00.") from None


def _is_database(source: str) -> bool:
    if "://" in source:
        return True
    if not Path(source).is_file():
        raise UserError(f"{source} is no file. Name a file of records, an SQLite file or a database's URL.")
    with Path(source).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _stored(place: str, since: float, until: float) -> Iterator[Record]:
    with closing(Database(place)) as database:
        yield from database.read(since, until)
