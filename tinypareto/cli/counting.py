"""`search collect` and `search count`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tinypareto
from tinypareto.cli.options import Json, show


def collect(
    database: Annotated[str, Argument(help="An SQLite file, or an SQLAlchemy URL.")] = "visitors.db",
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 takes a free one.")] = 8750,
    token_file: Annotated[
        Path | None, Option(help="A file with the cameras' token.", show_default="$TINYPARETO_TOKEN")
    ] = None,
    certificate: Annotated[Path | None, Option(help="A PEM certificate, to serve HTTPS.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's private key.")] = None,
) -> None:
    """Receive cameras' boxes and feature vectors, and store each once."""
    tinypareto.collect(
        database, host=host, port=port, token_file=token_file, certificate=certificate, key=key
    )


def count(
    source: Annotated[str, Argument(help="Records: JSON lines, an SQLite file or an SQLAlchemy URL.")],
    since: Annotated[
        str | None, Option(help="The period's start, as 2026-05-31 or 2026-05-31T09:00.")
    ] = None,
    until: Annotated[str | None, Option(help="The period's end.")] = None,
    link: Annotated[
        float | None, Option(help="The cosine distance that ends a tracklet.", show_default="from the data")
    ] = None,
    join: Annotated[
        float | None, Option(help="The same for a single detection.", show_default="1.5 x link")
    ] = None,
    merge: Annotated[float | None, Option(help="The same for two tracklets.", show_default="link")] = None,
    handover: Annotated[
        str | None, Option(help="How long two cameras may see one person at once.", show_default="2s")
    ] = None,
    silence: Annotated[
        str | None, Option(help="How long a camera may send nothing.", show_default="3min")
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn cameras' records into a count of visitors."""
    from tinypareto.reports.visitors import count_text

    result = tinypareto.count(
        source,
        since=since,
        until=until,
        link=link,
        join=join,
        merge=merge,
        handover=handover,
        silence=silence,
    ).to_json()
    if as_json:
        print(json.dumps(result, indent=1))
    else:
        show(count_text(result))
