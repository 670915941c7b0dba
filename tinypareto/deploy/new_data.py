"""Raw samples for a shipped model, from a file, an array or a data set."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tinypareto.data.dataset import Dataset, LabelKind
from tinypareto.data.labels import class_indices, column_text, targets_of, with_labels
from tinypareto.data.loading import load_samples
from tinypareto.data.readers import arrays, table
from tinypareto.data.readers.layout import GROUP_NAME
from tinypareto.data.readers.source import Source, conform, refuse_non_finite
from tinypareto.data.settings import FOLDER, DataSettings
from tinypareto.data.sources import ARRAYS
from tinypareto.data.targets import refuse_stray_spans
from tinypareto.data.windows import windowed
from tinypareto.deploy.shipped import Shipped
from tinypareto.errors import UserError
from tinypareto.objectives.task import Array
from tinypareto.objectives.tasks import TASKS

_IN_MEMORY = Path("the array")  # what messages call it


@dataclass(frozen=True, eq=False)
class NewData:
    x: Array
    names: Array
    y: Array | None = None  # as a data set holds them, with the model's classes
    groups: Array | None = None
    simulated: bool = False
    sizes: Array | None = None  # (samples, 2): each image file's own width and height


def from_file(shipped: Shipped, path: Path, labelled: bool, ordered: bool, names: dict[str, str]) -> NewData:
    """`names` gives the arrays `x`, `y`, `group` and `camera`, where they are not named as in training.

    `ordered` samples are a sequence, or one for each group.
    """
    settings, spec = _settings(shipped, path, names), shipped.preprocess.pipeline.spec
    samples = load_samples(
        path, settings, spec, shipped.manifest.classes, _kind(shipped) if labelled else None
    )
    if ordered and settings.group is False:  # that setting is about splits
        settings = settings.model_copy(update={"group": None})
    groups, group = samples.groups, names.get("group")
    if path.suffix.lower() in table.SUFFIXES:
        if group and groups is None:
            raise UserError(f"{path} has no column '{group}'. Name one that it has.")
    elif path.suffix.lower() not in ARRAYS:
        if group not in (None, FOLDER) or "camera" in names:
            raise UserError(
                f"A folder has no groups or cameras by name. Leave '{'group' if group else 'camera'}' out, "
                "or keep the data in an .npz file."
            )
    elif (labelled or ordered) and groups is None and (group := group or _group_in(path, settings)):
        grouped = arrays.read_arrays(path, settings.model_copy(update={"group": group}), spec, None)
        assert grouped.groups is not None
        groups = grouped.groups[np.isin(grouped.names, samples.names)]
    if ordered and path.is_dir():
        return _as_sequences(samples.x, samples.names)
    return NewData(samples.x, samples.names, _checked(shipped, samples.y), groups, sizes=samples.sizes)


def from_arrays(shipped: Shipped, x: Any, y: Any = None, groups: Any = None, cameras: Any = None) -> NewData:
    """As for a file, `y` holds labels as in training, and samples of an unselected label are left out."""
    settings, spec = _settings(shipped, _IN_MEMORY, {}), shipped.preprocess.pipeline.spec
    x = _array(x, "The samples should be an array of numbers")
    x = arrays.as_rows(x, settings, spec, _IN_MEMORY)
    source = Source(
        x,
        np.arange(len(x)).astype(str),
        axes=spec.axes,
        groups=None if groups is None else column_text(np.asarray(groups), len(x), "'group'", ()),
    )
    if y is not None:
        source = with_labels(source, _array(y, "'y' should be an array"), "'y'", _kind(shipped))
    if cameras is not None:
        source = replace(source, cameras=column_text(np.asarray(cameras), len(x), "'camera'", ()))
    source = windowed(source, settings, spec, None if y is None else _kind(shipped))
    source = replace(source, x=conform(source.x, spec, _IN_MEMORY))
    if source.labels is not None and settings.selection:
        source = source.where(np.isin(source.labels, list(settings.selection)))
        if not len(source.x):
            raise UserError(f"'y' has none of the model's labels: {', '.join(settings.selection)}.")
    refuse_non_finite(source)
    if y is not None:
        y = targets_of(source, _kind(shipped), settings.selection, shipped.manifest.classes)
    return NewData(source.x, source.names, _checked(shipped, y), source.groups)


def from_dataset(shipped: Shipped, dataset: Dataset, rows: Array, labelled: bool) -> NewData:
    y = dataset.y[rows] if labelled else None
    if labelled and _kind(shipped) == "classes":
        y = class_indices(np.array(dataset.classes)[y], None, shipped.manifest.classes)
    if y is not None and _kind(shipped) == "boxes" and (present := np.isfinite(y[..., 4])).any():
        names = np.array(dataset.classes)[y[present, 4].astype(int)]
        y[present, 4] = class_indices(names, None, shipped.manifest.classes)
    return NewData(
        conform(dataset.x[rows], shipped.preprocess.pipeline.spec, "the experiment"),
        dataset.names[rows],
        y,
        None if dataset.groups is None else dataset.groups[rows],
        dataset.simulated,
    )


def _array(values: Any, rule: str) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise UserError(f"{rule}, all of one shape.") from None


def _checked(shipped: Shipped, y: Array | None) -> Array | None:
    """Unlike training data, new data may well show nobody."""
    if y is not None and _kind(shipped) == "spans" and np.isfinite(y).any():
        refuse_stray_spans(y, max(shipped.preprocess.pipeline.spec.shape))
    return y


def _as_sequences(x: Array, files: Array) -> NewData:
    """Files in natural order, 2 before 10. Each subfolder is a group."""

    def natural(row: int) -> list[str | int]:
        return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", files[row]))]

    order = sorted(range(len(files)), key=natural)
    folders = np.array([name.rpartition("/")[0] for name in files[order]])
    return NewData(x[order], files[order], groups=folders if len(set(folders)) > 1 else None)


def _kind(shipped: Shipped) -> LabelKind:
    return TASKS[shipped.manifest.task].labels


def _settings(shipped: Shipped, path: Path, names: dict[str, str]) -> DataSettings:
    return DataSettings.parse({**shipped.manifest.data, **names, "path": path, "simulate": None})


def _group_in(path: Path, settings: DataSettings) -> str | None:
    """The groups as training named them if the file has those, or else an array such as 'session'."""
    named = [settings.group] if settings.group else []
    if settings.group is False:
        return None
    if not arrays.is_archive(path):
        return next((name for name in named if arrays.file_beside(path, name).is_file()), None)
    members = [name for name in arrays.member_names(path) if name not in (settings.x, settings.y)]
    return next((name for name in (*named, *filter(GROUP_NAME.fullmatch, members)) if name in members), None)
