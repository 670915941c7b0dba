"""What the splits keep in balance, where the labels are no classes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.boxes import rarest_classes
from tinypareto.data.dataset import Dataset
from tinypareto.data.identities import camera_warnings
from tinypareto.data.labels import class_indices, in_order
from tinypareto.data.readers.source import PATH_KEY, Source
from tinypareto.data.settings import DataSettings
from tinypareto.data.targets import bands, count_classes, refuse_stray_spans
from tinypareto.errors import UserError


def with_strata(dataset: Dataset, source: Source, settings: DataSettings) -> Dataset:
    match dataset.kind:
        case "classes":
            return dataset
        case "values":
            return _with_value_strata(dataset, settings)
        case "spans":
            assert source.labels is not None
            return _with_people_strata(dataset, source.labels)
        case "boxes":
            counted = np.ones(len(dataset), bool) if dataset.given_test is None else ~dataset.given_test
            return replace(dataset, bands=rarest_classes(dataset.y, counted, len(dataset.classes)))
        case "identities":
            if np.bincount(dataset.y[:, 0]).max() < 2:
                raise UserError("Each person has one crop, so there is nothing to match. Add more.", PATH_KEY)
            notes = dataset.notes + camera_warnings(source)
            return replace(dataset, bands=np.zeros(len(dataset), np.int64), classes=("people",), notes=notes)


def _with_value_strata(dataset: Dataset, settings: DataSettings) -> Dataset:
    if np.ptp(dataset.y) == 0:
        raise UserError(f"Every label is {dataset.y[0]:g}, so there is nothing to learn.", ("data", "y"))
    if not (named := count_classes(dataset.y, settings.selection)):
        strata, classes = bands(dataset.y)
        return replace(dataset, bands=strata, classes=classes)
    classes = tuple(dict.fromkeys(named.values()))
    counts = {count: classes.index(name) for count, name in named.items()}
    strata = np.array(list(counts.values()))[np.searchsorted(list(counts), dataset.y)]
    return replace(dataset, bands=strata, classes=classes, counts=counts)


def _with_people_strata(dataset: Dataset, people: NDArray[np.str_]) -> Dataset:
    if dataset.bin_length is None:
        raise UserError(
            "Distances need the metres from one range bin to the next. Add them, as in 'bin_length: 0.0514'.",
            ("data",),
        )
    axes = dataset.spec.axes or ()
    refuse_stray_spans(
        dataset.y, dataset.spec.shape[axes.index("range")] if "range" in axes else max(dataset.spec.shape)
    )
    classes = tuple(in_order(people.tolist()))
    return replace(dataset, bands=class_indices(people, None, classes), classes=classes)
