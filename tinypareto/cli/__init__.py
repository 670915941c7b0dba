"""The `search` command. Each subcommand parses its arguments, calls one function and prints."""

import signal
import sys

import typer

from tinypareto.cli import costing, counting, deploying, pairing, reporting, searching, starting
from tinypareto.errors import SearchError, UserError

app = typer.Typer(
    help="Find small networks that fit a device, and export them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    starting.init,
    searching.run,
    searching.check,
    reporting.pick,
    pairing.pair,
    reporting.report,
    costing.cost,
    costing.devices,
    deploying.export,
    deploying.predict,
    deploying.evaluate,
    counting.collect,
    counting.count,
    starting.schema,
):
    app.command()(command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a job scheduler's stop is a Ctrl-C
    try:
        app()
    except (UserError, SearchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
