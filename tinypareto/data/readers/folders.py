"""Folders with one file a sample: by class, under train/ and test/, or as Tiny ImageNet has them."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.labels import require_labels
from tinypareto.data.readers import table
from tinypareto.data.readers.layout import folders_below, telling
from tinypareto.data.readers.recordings import SOUND_SUFFIXES, read_recordings
from tinypareto.data.readers.source import PATH_KEY, Source
from tinypareto.data.settings import DataSettings
from tinypareto.data.windows import refuse_lost_classes
from tinypareto.errors import UserError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
SUFFIXES: tuple[str, ...] = ()  # no single file holds these labels
KINDS = (
    (*IMAGE_SUFFIXES, ".npy"),
    SOUND_SUFFIXES,
    (".mat",),
    table.SUFFIXES,
)  # of sample files: the first that is no stray is read
SAMPLE_SUFFIXES = tuple(suffix for kind in KINDS for suffix in kind)
STRAY = 0.1  # a kind with less than this share of the files is no data
MAX_FILES = 1_000_000
TRAIN_FOLDERS = ("train", "training")
HELD_OUT_FOLDERS = ("val", "valid", "validation", "test", "testing")
ANNOTATIONS = "val_annotations.txt"  # Tiny ImageNet's: a file name, a tab, its class, then a box

Listing = dict[Path, str]  # each file's label


def list_parts(root: Path) -> tuple[Listing, Listing]:
    """The data, and the folder's own test set: the last held-out part that has labels."""
    folders = {folder.name.lower(): folder for folder in _subfolders(root)}
    train = [folders[name] for name in TRAIN_FOLDERS if name in folders and _subfolders(folders[name])]
    if not train:  # `train` without subfolders is a class, next to `truck`
        return list_labelled(root), {}
    data = list_labelled(train[0])
    held_out = [folders[name] for name in HELD_OUT_FOLDERS if name in folders]
    parts = [list_labelled(folder) for folder in held_out if _has_labels(folder, set(data.values()))]
    for part in parts[:-1]:
        data |= part
    return data, parts[-1] if parts else {}


def list_labelled(folder: Path) -> Listing:
    if (folder / ANNOTATIONS).is_file():
        rows = [line.split("\t") for line in (folder / ANNOTATIONS).read_text("latin-1").splitlines()]
        labels = {row[0]: row[1] for row in rows if len(row) > 1}
        listing = {file: labels[file.name] for file in list_files(folder) if file.name in labels}
    else:
        listing = {file: child.name for child in _subfolders(folder) for file in list_files(child)}
        listing = {file: listing[file] for file in _one_kind(listing)}
    if not listing:
        raise UserError(
            f"{folder} has no labelled samples. It should hold a folder a class, of images or recordings. "
            'If the labels are in the files\' names, add a pattern such as names: "{label}_*".',
            PATH_KEY,
        )
    return listing


def list_samples(folder: Path) -> list[Path]:
    if not (files := _one_kind(list_files(folder))):
        raise UserError(f"{folder} holds no images or .npy files, and no other recordings.", PATH_KEY)
    return files


def _one_kind(files: Collection[Path]) -> list[Path]:
    kinds = ([file for file in files if file.name.lower().endswith(kind)] for kind in KINDS)
    return next(own for own in kinds if len(own) >= STRAY * len(files))


def list_files(folder: Path, suffixes: tuple[str, ...] = SAMPLE_SUFFIXES) -> list[Path]:
    """The sample files at any depth, in a fixed order."""
    files: list[Path] = []
    seen = 0
    for parent, children, names in os.walk(folder, onerror=_refuse_folder):
        children[:] = sorted(filter(_visible, children))
        samples = (name for name in names if name.lower().endswith(suffixes))
        files += map(Path(parent).joinpath, sorted(filter(_visible, samples)))
        if (seen := seen + len(children) + len(names)) > MAX_FILES:
            raise UserError(f"{folder} is past the limit of {MAX_FILES:,} files.", PATH_KEY)
    return files


def read_listing(listing: Listing, root: Path, settings: DataSettings, spec: SampleSpec | None) -> Source:
    """Only the files of the selected classes are opened."""
    files = selected_files(listing, settings)
    if spec is None or not files:
        require_labels(settings.selection or (), set(listing.values()), "label", ("data", "classes"))
    recordings = [_recording(folders_below(root, file), listing[file]) for file in files]
    source, labels = read_files(files, root, settings, spec), np.array([listing[file] for file in files])
    if spec is None and settings.window:
        refuse_lost_classes(labels, source.spread(labels), settings)
    return replace(
        source,
        labels=source.spread(labels),
        folders=source.spread(np.array(recordings)) if all(recordings) else None,
    )


def selected_files(listing: Listing, settings: DataSettings) -> list[Path]:
    selection = settings.selection
    return [file for file, label in listing.items() if selection is None or label in selection]


def _recording(folders: tuple[str, ...], label: str) -> str:
    """The nearest telling folder within the class's own, or nothing."""
    return "".join(telling(folders[folders.index(label) + 1 :])[-1:]) if label in folders else ""


def read_files(files: list[Path], root: Path, settings: DataSettings, spec: SampleSpec | None) -> Source:
    prefix = f"{root.as_posix().rstrip('/')}/"
    names = np.array([file.as_posix().removeprefix(prefix) for file in files])
    others = [file for file in files if not file.name.lower().endswith(IMAGE_SUFFIXES)]
    if len(others) == len(files):
        return read_recordings(files, names, settings, spec)
    if others:
        raise UserError(f"{root} holds both images and arrays, such as {others[0]}. Keep one kind.", PATH_KEY)
    if settings.window or settings.length:
        raise UserError("'window' and 'length' apply to recordings, not to images. Remove them.", ("data",))
    from tinypareto.data.readers.images import AXES, read_images

    x, sizes = read_images(files, settings, spec)
    return Source(x, names, axes=AXES, sizes=sizes)


def _has_labels(folder: Path, labels: Collection[str]) -> bool:
    return (folder / ANNOTATIONS).is_file() or any(child.name in labels for child in _subfolders(folder))


def _subfolders(folder: Path) -> list[Path]:
    _, children, _ = next(os.walk(folder, onerror=_refuse_folder))
    return [folder / name for name in sorted(filter(_visible, children))]


def _visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))


def _refuse_folder(error: OSError) -> None:
    raise UserError(f"Cannot read {error.filename}: {error.strerror}.", PATH_KEY)
