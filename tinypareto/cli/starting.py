"""`search init` and `search schema`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tinypareto


def init(
    data: Annotated[Path, Argument(help="A file or a folder of samples.")],
    out: Annotated[Path | None, Option(help="The file to write.", show_default="<data's name>.yaml")] = None,
    device: Annotated[str, Option(help="A name from 'search devices', or a profile file.")] = "esp32",
) -> None:
    """Look at the data, and write an experiment that runs on it."""
    file = shlex.quote(str(tinypareto.init(data, out=out, device=device)))
    print(f"Wrote {file}. Read it, see the splits with 'search check {file}', then 'search run {file}'.")


def schema() -> None:
    """Print the JSON Schema of experiment files, for an editor."""
    print(json.dumps(tinypareto.schema()))
