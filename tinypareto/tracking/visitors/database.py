"""Records in any database that SQLAlchemy knows, each stored once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from threading import Lock

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from tinypareto.errors import UserError
from tinypareto.tracking.visitors.records import LONGEST_NAME, MOST_BYTES, Record, parse_record

RECORDS = sql.Table(
    "camera_records",
    sql.MetaData(),
    sql.Column("camera", sql.String(LONGEST_NAME), primary_key=True),
    sql.Column("stream", sql.String(LONGEST_NAME), primary_key=True),
    sql.Column("frame", sql.BigInteger, primary_key=True),
    sql.Column("time", sql.Double, nullable=False, index=True),
    sql.Column("json", sql.LargeBinary(MOST_BYTES), nullable=False),
)


class Database:
    def __init__(self, place: str, *, create: bool = False) -> None:
        """`place` is a URL, or the path of an SQLite file."""
        self._writing = Lock()
        with _explained():
            url = sql.make_url(place) if "://" in place else sql.URL.create("sqlite", database=place)
            self._engine = sql.create_engine(url, hide_parameters=True, pool_pre_ping=True)
            if url.get_backend_name() == "sqlite":
                self._prepare_file(url.database or ":memory:", create)
            if create:
                RECORDS.metadata.create_all(self._engine)
            elif not sql.inspect(self._engine).has_table(RECORDS.name):
                raise UserError("The database has no records. Name the one that 'search collect' wrote.")

    def _prepare_file(self, name: str, create: bool) -> None:
        path = Path(name)
        if name == ":memory:" or path.is_dir() or not (path.parent.is_dir() if create else path.exists()):
            raise UserError(f"'{name}' is no database file. Name a file in a folder that exists.")
        if create:
            path.touch(0o600)  # SQLite gives its side files the same rights
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # a long count blocks no camera

    def store(self, records: Sequence[Record]) -> int:
        """All or none. Returns how many were new."""
        new, column = {record.identity: record for record in records}, RECORDS.c
        with self._writing, self._engine.begin() as connection:
            for (camera, stream), group in groupby(sorted(new), lambda identity: identity[:2]):
                frames = [frame for _, _, frame in group]
                near = column.frame.between(frames[0], frames[-1])
                known = sql.select(column.frame).where(column.camera == camera, column.stream == stream, near)
                for frame in connection.scalars(known):
                    new.pop((camera, stream, frame), None)
            if rows := [
                record.model_dump(include=set(column.keys())) | {"json": record.model_dump_json().encode()}
                for record in new.values()
            ]:
                connection.execute(RECORDS.insert(), rows)
        return len(new)

    def read(self, since: float, until: float) -> Iterator[Record]:
        """Also each camera's last record before `since`, which shows one that has been silent all along."""
        column = RECORDS.c
        earlier = sql.select(column.camera, sql.func.max(column.time).label("time"))
        last = earlier.where(column.time < since).group_by(column.camera).subquery()
        queries = (
            sql.select(column.json).join(
                last, (column.camera == last.c.camera) & (column.time == last.c.time)
            ),
            sql.select(column.json).where(column.time >= since, column.time < until),
        )
        with _explained(), self._engine.connect() as connection:
            for query in queries:
                for line in connection.scalars(query, execution_options={"yield_per": 500}):
                    yield parse_record(line, "A row of the database")

    def close(self) -> None:
        self._engine.dispose()


@contextmanager
def _explained() -> Iterator[None]:
    """The messages leave the URL out, since it may hold a password."""
    try:
        yield
    except ImportError as error:
        raise UserError(f"The database's driver is missing: {error}. Install it with pip.") from None
    except ValueError:
        raise UserError("Cannot read the database's URL. Write it as postgresql://user@host/name.") from None
    except SQLAlchemyError as error:
        raise UserError(f"Cannot use the database: {getattr(error, 'orig', error)}") from None
