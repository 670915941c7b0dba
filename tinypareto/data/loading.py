"""From the `data` block to samples in memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import Dataset, LabelKind, Samples, SampleSpec
from tinypareto.data.labels import class_indices, find_classes, in_order, require_labels, targets_of
from tinypareto.data.readers import arrays, folders
from tinypareto.data.readers.source import PATH_KEY, Source, conform, refuse_non_finite
from tinypareto.data.settings import DataSettings, SealedTestSettings
from tinypareto.data.simulate import cabin, room
from tinypareto.data.targets import bands, count_classes, refuse_stray_spans
from tinypareto.errors import UserError, suggest

TEST_KEY = ("data", "test")
SIMULATORS = {"uwb_cabin": cabin, "uwb_room": room}


def load_dataset(settings: DataSettings, kind: LabelKind = "classes") -> Dataset:
    source, test = _read_parts(settings, kind)
    if settings.test and settings.test.path:
        test = _read_test_path(settings.test.path, settings.test, settings, SampleSpec.of(source.x), kind)
    assert source.labels is not None
    require_labels(settings.selection or (), set(source.labels.tolist()), "label", ("data", "classes"))
    source = _selected(source, settings)
    given_test = None
    if test is not None:
        _refuse_shared_groups(source, test)
        given_test = np.arange(len(source.x) + len(test.x)) >= len(source.x)
        source = source.followed_by(test)
    elif settings.test and settings.test.groups:
        assert source.groups is not None
        require_labels(settings.test.groups, set(source.groups.tolist()), "group", (*TEST_KEY, "groups"))
        given_test = np.isin(source.groups, settings.test.groups)
        if given_test.all():
            raise UserError("Every group is in the test set. Leave some to train on.", (*TEST_KEY, "groups"))
    refuse_non_finite(source)
    assert source.labels is not None
    learned = source.labels if given_test is None else source.labels[~given_test]
    classes = find_classes(learned, settings.selection) if kind == "classes" else ()
    radar = SIMULATORS[settings.simulate.name].RADAR if settings.simulate else None
    dataset = Dataset(
        x=source.x,
        spec=SampleSpec.of(source.x, source.axes),
        y=targets_of(source, kind, settings.selection, classes),
        classes=classes,
        groups=source.groups,
        names=source.names,
        simulated=settings.simulate is not None,
        rate=settings.rate or (radar and radar.rate),
        given_test=given_test,
        found_groups=source.found_groups,
        bin_length=settings.bin_length or (radar and radar.bin_length),
        first_bin=settings.first_bin or 0,
    )
    if kind == "values":
        return _with_value_strata(dataset, settings)
    return _with_people_strata(dataset, source.labels) if kind == "spans" else dataset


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


def load_samples(
    path: Path, settings: DataSettings, spec: SampleSpec, classes: tuple[str, ...], kind: LabelKind | None
) -> Samples:
    """New raw data for a model that was trained as `settings` say. Unselected labels are left out."""
    own = _renamed(settings, settings.test) if settings.test and _same(path, settings.test.path) else settings
    if kind:
        _refuse_training_labels(path, own.y, settings)
    source = _read_more(path, own.model_copy(update={"group": None}), spec, kind)
    refuse_non_finite(source)
    y = targets_of(source, kind, settings.selection, classes) if kind else None
    return Samples(source.x, source.names, y)


def _read_parts(settings: DataSettings, kind: LabelKind) -> tuple[Source, Source | None]:
    """The data, and its layout's own test set unless the settings choose another."""
    if settings.simulate:
        if settings.group not in (None, "session"):
            raise UserError("The simulator's only group is 'session'. Remove 'group'.", ("data", "group"))
        return SIMULATORS[settings.simulate.name].simulate(settings.simulate), None
    path = settings.path
    assert path is not None
    _require(path, (".npz", ".npy"))
    if path.is_dir():
        return _read_folder(path, settings)
    if settings.color:
        raise UserError(f"'color' applies to image files, and {path} is none. Remove it.", ("data", "color"))
    return arrays.with_found_groups(
        arrays.read_arrays(path, settings, None, kind), path, settings, kind
    ), None


def _read_folder(path: Path, settings: DataSettings) -> tuple[Source, Source | None]:
    _refuse_folder_groups(settings)
    listing, held_out = folders.list_parts(path)
    if settings.test and settings.test.path and settings.test.path.is_dir():
        sealed = {file.resolve() for file in folders.list_test(settings.test.path)}
        listing = {file: label for file, label in listing.items() if file.resolve() not in sealed}
        if not listing:
            raise _test_is_training(settings.test.path)
    source = folders.read_listing(listing, path, settings, None)
    if not held_out or settings.test:
        return source, None
    return source, folders.read_listing(held_out, path, settings, SampleSpec.of(source.x))


def _test_is_training(path: Path) -> UserError:
    return UserError(
        f"The test set in {path} is the training data too. Give another path, or, within an .npz file, name "
        "both its 'x' and its 'y'.",
        (*TEST_KEY, "path"),
    )


def _read_test_path(
    path: Path, test: SealedTestSettings, settings: DataSettings, spec: SampleSpec, kind: LabelKind
) -> Source:
    own = _renamed(settings, test)
    try:
        other_arrays = arrays.is_archive(path) and own.x != settings.x and own.y != settings.y
        if path.is_file() and _same(path, settings.path) and not other_arrays:
            raise _test_is_training(path)
        _refuse_training_labels(path, own.y, settings)
        if settings.simulate:
            own = own.model_copy(update={"group": own.group or "session"})
        if path.is_dir():
            _refuse_folder_groups(own)
        source = _read_more(path, own, spec, kind)
    except UserError as error:
        raise UserError(str(error), (*TEST_KEY, "path")) from None
    return replace(source, names=np.strings.add(f"{path.name}/", source.names))


def _read_more(path: Path, settings: DataSettings, spec: SampleSpec, kind: LabelKind | None) -> Source:
    """Data other than the training data, which it must resemble."""
    _require(path, (".npz", ".npy", *folders.IMAGE_SUFFIXES))
    if path.is_dir() and kind:
        source = folders.read_listing(folders.list_test(path), path, settings, spec)
    elif path.is_dir():
        if not (files := folders.list_files(path)):
            raise UserError(f"{path} holds no images or .npy files.", PATH_KEY)
        source = folders.read_files(files, path, settings, spec)
    elif path.suffix.lower() in folders.IMAGE_SUFFIXES:
        if kind:
            raise UserError(f"{path} has no label. Give a folder that holds a folder a class.", PATH_KEY)
        source = folders.read_files([path], path.parent, settings, spec)
    else:
        source = arrays.read_arrays(path, settings, spec, kind)
    source = _selected(replace(source, x=conform(source.x, spec, path)), settings)
    if not len(source.x):
        raise UserError(f"No sample of {path} has a label that 'classes' selects.", ("data", "classes"))
    return source


def _renamed(settings: DataSettings, test: SealedTestSettings) -> DataSettings:
    return settings.model_copy(update=test.model_dump(include={"x", "y", "group"}, exclude_none=True))


def _selected(source: Source, settings: DataSettings) -> Source:
    if settings.selection is None or source.labels is None:
        return source
    return source.where(np.isin(source.labels, list(settings.selection)))


def _same(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _require(path: Path, suffixes: tuple[str, ...]) -> None:
    if not path.exists():
        beside = sorted(other.name for other in path.parent.glob("*"))
        raise UserError(
            f"{path} does not exist. {suggest(path.name, beside) if beside else ''}".strip(), PATH_KEY
        )
    if not path.is_dir() and not (path.is_file() and path.suffix.lower() in suffixes):
        raise UserError(
            f"Cannot read {path}. Give a folder, or a file ending in {', '.join(suffixes)}.", PATH_KEY
        )


def _refuse_training_labels(path: Path, y: str, settings: DataSettings) -> None:
    """Two .npy files in one folder would both find the same labels beside them."""
    trained = settings.path
    if trained is None or _same(path, trained) or {path.suffix.lower(), trained.suffix.lower()} != {".npy"}:
        return
    if _same(labels := arrays.file_beside(path, y), arrays.file_beside(trained, settings.y)):
        raise UserError(
            f"{labels} holds the labels of {trained.name}, not of {path.name}. Move {path.name} to a folder "
            f"with its own {labels.name}; or name a test set's labels with 'test: {{path: ..., y: ...}}'.",
            ("data", "y"),
        )


def _refuse_folder_groups(settings: DataSettings) -> None:
    if settings.group:
        raise UserError(
            "A folder has no groups. Remove 'group', or keep the data in an .npz file.", ("data", "group")
        )


def _refuse_shared_groups(source: Source, test: Source) -> None:
    if source.groups is None or test.groups is None:
        return
    if (shared := np.intersect1d(source.groups, test.groups)).size:
        raise UserError(
            f"The group '{shared[0]}' is in both the training data and the test set, which would flatter the "
            "test score. Keep each group on one side; rename groups that only share a name.",
            (*TEST_KEY, "path"),
        )
