"""Which files the `data` block means, and which reader takes them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tinypareto.data.dataset import LabelKind, SampleSpec
from tinypareto.data.readers import arrays, columns, folders, named, people, scenes, table, tables
from tinypareto.data.readers.source import PATH_KEY, Source, conform
from tinypareto.data.settings import FOLDER, DataSettings, SealedTestSettings
from tinypareto.data.simulate import cabin, room
from tinypareto.data.windows import windowed
from tinypareto.errors import UserError, suggest

TEST_KEY = ("data", "test")
SIMULATORS = {"uwb_cabin": cabin, "uwb_room": room}
ARRAYS = (".npz", ".npy", ".mat")


class Reader(Protocol):
    """A module that reads labelled files."""

    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Of the annotation files that can stand for a folder."""

    def list_parts(self, path: Path, /) -> tuple[dict[Path, Any], dict[Path, Any]]:
        """Each file's labels: of the data, and of the layout's own test set."""

    def read_listing(
        self, listing: dict[Path, Any], path: Path, settings: DataSettings, spec: SampleSpec | None, /
    ) -> Source: ...


def read_training(settings: DataSettings, kind: LabelKind) -> tuple[Source, Source | None]:
    """The data, and the test set where it is in other files."""
    source, test = _read_parts(settings, kind)
    if settings.test and settings.test.path:
        test = _read_test_path(settings.test.path, settings.test, settings, source.spec(), kind)
    if test is not None and test.folders is None:
        test = replace(test, folders=np.full(len(test.x), "test"))
    return source, test


def read_new(path: Path, settings: DataSettings, spec: SampleSpec, kind: LabelKind | None) -> Source:
    """Data for a model that was trained as `settings` say."""
    own = _renamed(settings, settings.test) if settings.test and _same(path, settings.test.path) else settings
    if kind:
        _refuse_training_labels(path, own.y, settings)
    # Windows end where the group changes, so they need it from the start. A table's reader looks for it.
    listed = path.suffix.lower() in table.SUFFIXES
    grouped = listed or (own.window and own.group and path.is_file() and arrays.has_column(path, own.group))
    return _read_more(path, own if grouped else own.model_copy(update={"group": None}), spec, kind)


def _reader(kind: LabelKind | None, settings: DataSettings) -> Reader:
    if kind == "boxes":
        return scenes
    return people if kind == "identities" else named if settings.names else folders


def _is_listed(path: Path, kind: LabelKind | None, settings: DataSettings) -> bool:
    return path.is_dir() or path.suffix.lower() in _reader(kind, settings).SUFFIXES


def _read_parts(settings: DataSettings, kind: LabelKind) -> tuple[Source, Source | None]:
    """The data, and its layout's own test set unless the settings choose another."""
    if settings.simulate:
        if settings.group not in (None, "session"):
            raise UserError("The simulator's only group is 'session'. Remove 'group'.", ("data", "group"))
        return SIMULATORS[settings.simulate.name].simulate(settings.simulate), None
    path = settings.path
    assert path is not None
    require(path, (*ARRAYS, *table.SUFFIXES, *_reader(kind, settings).SUFFIXES))
    if _is_listed(path, kind, settings):
        return _read_files(path, settings, _reader(kind, settings))
    if settings.names:
        raise UserError(f"'names' applies to a folder, and {path} is none. Remove it.", ("data", "names"))
    if path.suffix.lower() in table.SUFFIXES:
        source = tables.read_rows(path, settings, None, kind)
        if source.held is None or (settings.test and settings.test.groups):
            return source, None
        return source.where(~source.held), None if settings.test else source.where(source.held)
    if settings.length:
        raise UserError(
            "'length' applies to one file a recording. Use 'window', or crop.", ("data", "length")
        )
    if key := "color" if settings.color else settings.size and "size":
        raise UserError(f"'{key}' applies to image files, and {path} is none. Remove it.", ("data", key))
    rows = arrays.with_found_groups(arrays.read_arrays(path, settings, None, kind), path, settings, kind)
    return windowed(rows, settings, None, kind), None


def _read_files(path: Path, settings: DataSettings, reader: Reader) -> tuple[Source, Source | None]:
    _refuse_array_names(settings)
    listing, held_out = reader.list_parts(path)
    test = settings.test
    if test and test.groups:
        listing |= held_out
    if (
        test
        and test.path
        and (test.path.is_dir() or (test.path.is_file() and test.path.suffix.lower() in reader.SUFFIXES))
    ):
        sealed = {file.resolve() for file in _list_test(test.path, reader)}
        listing = {file: label for file, label in listing.items() if file.resolve() not in sealed}
        if not listing:
            raise _test_is_training(test.path)
    source = reader.read_listing(listing, path, settings, None)
    if not held_out or test:
        return source, None
    return source, reader.read_listing(held_out, path, settings, source.spec())


def _list_test(path: Path, reader: Reader) -> dict[Path, Any]:
    """The files to score: the layout's own test set, or else all."""
    data, test = reader.list_parts(path)
    return test or data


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
        if _is_listed(path, kind, settings):
            _refuse_array_names(own)
        elif own.group == FOLDER and settings.path and _is_listed(settings.path, kind, settings):
            own = own.model_copy(update={"group": None})
        source = _read_more(path, own, spec, kind)
    except UserError as error:
        raise UserError(str(error), (*TEST_KEY, "path")) from None
    return replace(source, names=np.strings.add(f"{path.name}/", source.names))


def _read_more(path: Path, settings: DataSettings, spec: SampleSpec, kind: LabelKind | None) -> Source:
    """Data other than the training data, which it must resemble."""
    require(path, (*ARRAYS, *_reader(kind, settings).SUFFIXES, *folders.SAMPLE_SUFFIXES))
    if kind and _is_listed(path, kind, settings):
        source = _reader(kind, settings).read_listing(
            _list_test(path, _reader(kind, settings)), path, settings, spec
        )
    elif path.is_dir():
        source = folders.read_files(folders.list_samples(path), path, settings, spec)
    elif path.suffix.lower() in table.SUFFIXES and not _is_recording(path, settings, spec, kind):
        source = tables.read_rows(path, settings, spec, kind)
        source = source if source.held is None or not kind else source.where(source.held)
    elif path.suffix.lower() not in ARRAYS or _is_recording(path, settings, spec, kind):
        if kind:
            raise UserError(f"{path} has no label. Give a folder that is laid out as for training.", PATH_KEY)
        source = folders.read_files([path], path.parent, settings, spec)
    else:
        source = windowed(arrays.read_arrays(path, settings, spec, kind), settings, spec, kind)
    source = source.selected(settings.selection)
    if not len(source.x):
        raise UserError(f"No sample of {path} has a label that 'classes' selects.", ("data", "classes"))
    return replace(source, x=conform(source.x, spec, path))


def _is_recording(path: Path, settings: DataSettings, spec: SampleSpec, kind: LabelKind | None) -> bool:
    """Whether an unlabelled file is one recording, as each file was in training, and no set of samples."""
    if kind:
        return False
    if path.suffix.lower() in table.SUFFIXES:
        if settings.window or spec.columns is None or len(spec.shape) == 1:
            return False
        return tables.file_column(columns.open_table(path, settings, spec), settings) is None
    if path.suffix.lower() == ".mat" and settings.x == "x" and not arrays.has_column(path, "x"):
        return True
    return settings.length is not None and arrays.read_stored(path, settings.x).ndim <= len(spec.shape)


def _renamed(settings: DataSettings, test: SealedTestSettings) -> DataSettings:
    return settings.model_copy(
        update=test.model_dump(include={"x", "y", "group", "camera"}, exclude_none=True)
    )


def _same(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def require(path: Path, suffixes: tuple[str, ...]) -> None:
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


def _refuse_array_names(settings: DataSettings) -> None:
    if settings.group and settings.group != FOLDER:
        raise UserError(
            f"A folder has no groups named '{settings.group}'. Write 'group: {FOLDER}' for a group a "
            "subfolder, or keep the data in an .npz file.",
            ("data", "group"),
        )
