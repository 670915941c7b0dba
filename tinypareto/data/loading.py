"""From the `data` block to samples in memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.boxes import categories_in
from tinypareto.data.dataset import Dataset, LabelKind, Samples, SampleSpec
from tinypareto.data.groups import first_sightings, named_test, shared_group, with_folder_groups
from tinypareto.data.labels import find_categories, find_classes, require_labels, targets_of
from tinypareto.data.readers.source import Source, refuse_non_finite
from tinypareto.data.settings import DataSettings
from tinypareto.data.sources import SIMULATORS, read_new, read_training
from tinypareto.data.strata import with_strata
from tinypareto.data.windows import window_sequences, with_recording_groups
from tinypareto.errors import UserError

CLASSES_KEY = ("data", "classes")


def load_dataset(settings: DataSettings, kind: LabelKind = "classes") -> Dataset:
    _refuse_unfit_keys(settings, kind)
    source, given_test = _read_all(settings, kind)
    refuse_non_finite(source)
    learned = np.ones(len(source.x), bool) if given_test is None else ~given_test
    classes: tuple[str, ...] = ()
    if kind == "boxes":
        classes = find_categories(categories_in(source, learned), settings.selection)
    elif kind == "classes":
        assert source.labels is not None
        classes = find_classes(source.labels[learned], settings.selection)
    radar = SIMULATORS[settings.simulate.name].RADAR if settings.simulate else None
    dataset = Dataset(
        x=source.x,
        spec=source.spec(),
        y=targets_of(source, kind, settings.selection, classes),
        classes=classes,
        groups=source.groups,
        names=source.names,
        simulated=settings.simulate is not None,
        rate=settings.rate or source.rate or (radar and radar.rate),
        given_test=given_test,
        found_groups=source.found_groups,
        bin_length=settings.bin_length or (radar and radar.bin_length),
        first_bin=settings.first_bin or 0,
        kind=kind,
        sequences=source.folders if source.in_sequence else window_sequences(source, kind),
        starts=source.starts,
        notes=source.notes,
    )
    return with_strata(dataset, source, settings)


def load_samples(
    path: Path, settings: DataSettings, spec: SampleSpec, classes: tuple[str, ...], kind: LabelKind | None
) -> Samples:
    """New raw data for a model that was trained as `settings` say. Unselected labels are left out."""
    source = read_new(path, settings, spec, kind)
    refuse_non_finite(source)
    y = targets_of(source, kind, settings.selection, classes) if kind else None
    source = with_folder_groups(source, settings.model_copy(update={"test": None}), None)
    return Samples(source.x, source.names, y, source.sizes, source.groups)


def _read_all(settings: DataSettings, kind: LabelKind) -> tuple[Source, NDArray[np.bool_] | None]:
    """The selected samples with their groups, and which of them the settings or the layout give as a test."""
    source, test = read_training(settings, kind)
    if source.labels is not None:
        require_labels(settings.selection or (), set(source.labels.tolist()), "label", CLASSES_KEY)
    source = source.selected(settings.selection)
    given_test = None
    if test is not None:
        if source.groups is not None and test.groups is not None:
            for name in np.intersect1d(source.groups, test.groups):
                raise shared_group(name)
        given_test = np.arange(len(source.x) + len(test.x)) >= len(source.x)
        source = source.followed_by(test)
    source = with_folder_groups(source, settings, given_test)
    if settings.group and source.groups is None:
        raise UserError(
            "Not every sample is in a recording's folder, as in cat/monday/1.png. Remove 'group'.",
            ("data", "group"),
        )
    source = with_recording_groups(source, settings, kind, slice(None) if given_test is None else ~given_test)
    if source.in_sequence and not (keep := first_sightings(source, given_test)).all():
        note = f"{np.sum(~keep)} frames repeat those of another folder, and are left out."
        source = replace(source.where(keep), notes=(*source.notes, note))
        given_test = None if given_test is None else given_test[keep]
    if settings.test and settings.test.groups:
        given_test = named_test(source, settings.test.groups)
    return source, given_test


def _refuse_unfit_keys(settings: DataSettings, kind: LabelKind) -> None:
    if settings.simulate and kind in ("boxes", "identities"):
        raise UserError(f"The simulator gives no {kind}. Give images with 'path'.", ("data", "simulate"))
    for key in ("window", "length", "names") if kind not in ("classes", "values") else ():
        if getattr(settings, key):
            raise UserError(f"'{key}' applies to classification and regression. Remove it.", ("data", key))
    if kind == "identities":
        for key in ("classes", "group"):
            if getattr(settings, key):
                raise UserError(
                    f"In re-identification each person is a group, and there are no classes. Remove '{key}'.",
                    ("data", key),
                )
    elif settings.camera:
        raise UserError("'camera' applies to re-identification. Remove it.", ("data", "camera"))
    if kind != "boxes" and settings.classes is not None and len(settings.classes) < 2:
        raise UserError("It takes at least two classes. List more, or remove 'classes'.", CLASSES_KEY)
