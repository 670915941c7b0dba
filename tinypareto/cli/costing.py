"""`search cost` and `search devices`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

import tinypareto
from tinypareto.cli.options import DeviceName, Json, RuntimeName, Sets, overrides, show


def cost(
    source: Annotated[Path, Argument(help="An int8 .tflite file, or an experiment with fixed knobs.")],
    device: DeviceName = None,
    runtime: RuntimeName = None,
    as_json: Json = False,
    sets: Sets = None,
) -> None:
    """Price one network, layer by layer."""
    from tinypareto.reports.cost_tables import cost_text

    sheet = tinypareto.cost(source, device=device, runtime=runtime, overrides=overrides(sets))
    if as_json:
        print(sheet.model_dump_json(indent=1))
    else:
        show(cost_text(sheet))


def devices(as_json: Json = False) -> None:
    """List the built-in device profiles."""
    from tinypareto.reports.cost_tables import devices_text

    if as_json:
        print(json.dumps([device.model_dump(mode="json") for device in tinypareto.devices()], indent=1))
    else:
        show(devices_text(tinypareto.devices()))
