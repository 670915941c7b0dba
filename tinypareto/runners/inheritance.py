"""`start_from`: reading a model of an earlier run, and finding out whether it learned from our samples."""

from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tinypareto.data.dataset import Dataset, LabelKind
from tinypareto.data.loading import load_dataset
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.experiment.settings import Experiment, StartFrom
from tinypareto.network.architecture import Architecture
from tinypareto.network.opgraph import WEIGHTED, OpGraph, Tensor
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.task import Array
from tinypareto.runners.origin import Lineage, Origin, marks_of
from tinypareto.search_spaces.networks import Networks
from tinypareto.search_spaces.space import Inherited, Space
from tinypareto.settings.document import Document
from tinypareto.settings.template import Template
from tinypareto.store.folder import Run
from tinypareto.training.parameters import Layout, Weights, without_batch_norm

KEY = ("start_from",)


def inherit(experiment: Experiment, dataset: Dataset) -> tuple[Experiment, Origin | None]:
    """The experiment with the earlier model's family and preprocessing."""
    if (start := experiment.start_from) is None:
        return experiment, None
    try:
        earlier, origin = _read(start.path, experiment.data, dataset)
    except UserError as error:
        raise UserError(str(error), KEY) from None
    except (OSError, EOFError, BadZipFile, KeyError, ValueError):
        raise UserError(f"{start.path} or its run is damaged: a file is missing or altered.", KEY) from None
    if start.digest not in (None, digest := origin.inherited.digest):
        raise UserError(f"{start.path} or its data has changed since the run began. Restore it.", KEY)
    for key, ours, theirs in (
        (("space",), [experiment.space], [earlier.space]),
        (("data", "preprocess"), experiment.preprocess, earlier.preprocess),
    ):
        if any(ours) and list(map(_meaning, ours)) != list(map(_meaning, theirs)):
            raise UserError(f"'start_from' settles '{key[-1]}', and its model has another. Remove one.", key)
    pinned = StartFrom(path=start.path, digest=digest)
    return replace(experiment, space=earlier.space, preprocess=earlier.preprocess, start_from=pinned), origin


def _meaning(block: Template[Any] | Networks | None) -> object:
    return block and (getattr(block, "kind", None), block.written())


def _read(folder: Path, settings: DataSettings, ours: Dataset) -> tuple[Experiment, Origin]:
    """The experiment that gives the model alone, and what is taken from it."""
    from tinypareto.deploy.shipped import Shipped

    if folder.parent.name != "models" or not folder.is_dir():
        raise UserError(f"{folder} is no model of a run. Name a folder such as RUN/models/m017.")
    shipped, run = Shipped.read(folder), Run.read(folder.parent.parent)
    knobs, recorded = run.details(folder.name).knobs, run.record.experiment
    values = recorded | knobs | {"data": recorded["data"] | knobs["data"]}
    earlier = parse_experiment(Document(values, run.path / "run.json"))
    if earlier.start_from:
        raise UserError(f"{folder} itself started from {earlier.start_from.path}. Start from that model.")
    assert earlier.space is not None
    blocks = (earlier.preprocess, earlier.space, earlier.task, earlier.training, earlier.compression)
    candidate = Space(shipped.preprocess.pipeline.spec, run.record.data.classes, *blocks).candidate({})
    pipeline, shape = replace(candidate.pipeline, spec=ours.spec), candidate.architecture.input_shape
    if pipeline.output_shape != shape:
        raise UserError(f"{folder} takes inputs of {shape}, and these samples give {pipeline.output_shape}.")
    length = len(earlier.space.resolve({}).body(shape).nodes)
    body = without_batch_norm(Architecture(candidate.shipped.nodes[:length]))
    if not (weights := _dequantized(read_tflite(shipped.model), body)):
        raise UserError(f"{folder} is a linear model: without its head nothing is left. Name another.")

    fingerprint = run.record.data.fingerprint
    same_source = (earlier.data.path, earlier.data.simulate) == (settings.path, settings.simulate)
    lineage, note = None, "as it shipped: it learned from none of these samples."
    if theirs := _earlier_data(earlier.data, settings, earlier.task.kind.labels, fingerprint):
        marks, our_marks = marks_of(theirs.x), marks_of(ours.x)
        if same_source or np.isin(marks, our_marks).any():
            if theirs.spec == ours.spec and np.array_equal(marks, our_marks):
                theirs = replace(theirs, x=ours.x)  # one copy for a worker to hold
            rows = np.delete(np.arange(len(theirs)), run.samples()["test"])
            lineage = Lineage(candidate, theirs, rows, marks, our_marks)
            note = "which learned from this data, so it is retrained without what each training holds out."
    elif (
        same_source
        or fingerprint["samples"] == ours.fingerprint["samples"]
        or _among(run.previews()["x"], pipeline.prepare(ours.x))
    ):
        raise UserError(
            f"{folder} learned from this data, so it must be retrained without the held-out samples, but its "
            f"own data ({earlier.data.path or 'simulated'}) is gone or changed. Restore it, or run that "
            "search again."
        )
    else:
        note = "as it shipped. Its data is gone or changed, and what its run records of it is not this data."
    digest = sha256(shipped.model + repr((knobs, fingerprint, lineage is None)).encode()).hexdigest()[:16]
    note = f"Networks start from {folder.name} of '{run.record.name}', {note}"
    return earlier, Origin(Inherited(body, str(folder), digest), weights, lineage, note)


def _earlier_data(
    theirs: DataSettings, ours: DataSettings, kind: LabelKind, fingerprint: dict[str, str]
) -> Dataset | None:
    """From where it was, or else from where ours is, since data may move."""
    for path in dict.fromkeys([theirs.path, ours.path or theirs.path]):
        with suppress(UserError):
            dataset = load_dataset(theirs.model_copy(update={"path": path}), kind)
            if dataset.fingerprint == fingerprint:
                return dataset
    return None


def _among(samples: Array, x: Array) -> bool:
    return samples.shape[1:] == x.shape[1:] and any(np.allclose(a, b, atol=0) for a in samples for b in x)


def _dequantized(graph: OpGraph, body: Architecture) -> Weights:
    def real(tensor: Tensor) -> Array:
        stored = np.frombuffer(tensor.data or b"", tensor.dtype).reshape(tensor.shape)
        along_axis = [-1 if axis == tensor.axis else 1 for axis in range(stored.ndim)]
        return np.asarray(stored * np.reshape(tensor.scales, along_axis), np.float32)

    layout, weights = Layout(body), {}
    operators = [operator for operator in graph.operators if operator.kind in WEIGHTED]
    for index, operator in zip(layout.weighted, operators[: len(layout.weighted)], strict=True):
        kernel, bias = map(real, graph.operands(operator)[1:])
        weights[index, "kernel"], weights[index, "bias"] = np.moveaxis(kernel, 0, -1), bias
    return {slot: weights[slot].reshape(shape) for slot, shape in layout.shapes.items()}
