"""`search export`, `search predict` and `search evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tinypareto
from tinypareto.cli.options import DeviceName, Json, RuntimeName, show

ModelFolder = Annotated[Path, Argument(help="A model's folder, such as RUN/models/m017.")]
Data = Annotated[Path, Argument(help="Raw samples; or an experiment file, for its test set.")]
SamplesName = Annotated[str | None, Option(help="The array of samples.", show_default="as in training")]
GroupsName = Annotated[str | None, Option(help="The array of groups.", show_default="as in training")]


def export(
    source: Annotated[Path, Argument(help="A run folder, a model's folder, or an int8 .tflite file.")],
    out: Annotated[Path, Option(help="A new folder for the bundle.")],
    model_id: Annotated[str | None, Argument(help="Which model of the run, such as m017.")] = None,
    device: DeviceName = None,
    runtime: RuntimeName = None,
) -> None:
    """Verify a model, and write a bundle that runs it on its device."""
    from tinypareto.reports.deployment import export_text

    show(export_text(tinypareto.export(source, model_id, out=out, device=device, runtime=runtime)))


def predict(
    model: ModelFolder,
    data: Data,
    out: Annotated[Path | None, Option(help="A new CSV file for the predictions.")] = None,
    x: SamplesName = None,
    group: GroupsName = None,
    gate: Annotated[
        float | None,
        Option(help="For tracks: the metres that a person may move between two maps.", show_default="1"),
    ] = None,
    threshold: Annotated[
        float | None, Option(help="For detection: the least score of a box.", show_default="as exported")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run an exported model on raw data, with the device's arithmetic."""
    from tinypareto.reports.deployment import predictions_text

    predictions = tinypareto.predict(model, data, x=x, out=out, group=group, gate=gate, threshold=threshold)
    if as_json:
        print(json.dumps(predictions.to_json(), indent=1))
    else:
        show(predictions_text(predictions, out))


def evaluate(
    model: ModelFolder,
    data: Data,
    x: SamplesName = None,
    y: Annotated[str | None, Option(help="The array of labels.", show_default="as in training")] = None,
    group: GroupsName = None,
    camera: Annotated[
        str | None, Option(help="For re-identification: the array of cameras.", show_default="as in training")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score an exported model on labelled raw data."""
    from tinypareto.reports.deployment import evaluation_text

    evaluation = tinypareto.evaluate(model, data, y, x=x, group=group, camera=camera)
    if as_json:
        print(json.dumps(evaluation.to_json(), indent=1))
    else:
        show(evaluation_text(evaluation))
