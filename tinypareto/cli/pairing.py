"""`search pair`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tinypareto
from tinypareto.cli.options import Json, show


def pair(
    detector_run: Annotated[Path, Argument(help="A run of detection on the NCS2.")],
    reid_run: Annotated[Path, Argument(help="A run of re-identification on the NCS2.")],
    min_fps: Annotated[float, Option(help="The least frame rate.")] = 1.5,
    people: Annotated[int, Option(help="How many are in view.")] = 5,
    as_json: Json = False,
) -> None:
    """Combine detectors and embedders into a front of pairs."""
    from tinypareto.reports.pairs import pairs_text

    pairs = tinypareto.pair(detector_run, reid_run, min_fps=min_fps, people=people)
    if as_json:
        print(pairs.model_dump_json(indent=1))
    else:
        show(pairs_text(pairs))
