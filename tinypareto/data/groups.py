"""Which samples belong together, where the folders that they came in say so."""

import hashlib
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import LabelKind
from tinypareto.data.labels import in_order, require_labels
from tinypareto.data.readers.source import Source
from tinypareto.data.settings import FOLDER, DataSettings
from tinypareto.errors import UserError

GROUPS_A_CLASS = 3  # one each to train, validate and test on
GROUPS_KEY = ("data", "test", "groups")

Mask = NDArray[np.bool_]
Names = NDArray[np.str_]


def with_found_group(
    source: Source, groups: Names, name: str, settings: DataSettings, kind: LabelKind | None
) -> Source:
    """Group by a column such as 'session' unasked, where that can be done: a shuffled split would leak."""
    classes = source.labels if kind == "classes" and source.labels is not None else np.zeros_like(groups)
    pairs = set(zip(classes.tolist(), groups.tolist(), strict=True))
    usable = min(Counter(label for label, _ in pairs).values()) >= GROUPS_A_CLASS
    # A separate test set need not have the column, and may reuse its names.
    usable = usable and not (settings.test.path if settings.test else source.held is not None)
    return replace(source, groups=groups if usable or _named(settings) else None, found_groups=name)


def with_folder_groups(source: Source, settings: DataSettings, given_test: Mask | None) -> Source:
    """Frames of one recording resemble each other, so folders are groups unasked, or else sequences."""
    if (folders := source.folders) is None:
        return source
    in_test = np.zeros(len(folders), bool) if given_test is None else given_test
    several = settings.group is not False and len(np.unique(folders[~in_test])) > 1
    if several or settings.group or _named(settings):
        groups, notes = _joined(source.x, folders, in_test)
        if settings.group or _named(settings) or _enough(source, groups, ~in_test):
            if (shared := np.intersect1d(folders[in_test], folders[~in_test])).size:
                if settings.group:
                    raise shared_group(shared[0])
                notes += (f"The folder '{shared[0]}' is in the test set too, which may flatter its score.",)
            found = None if settings.group else FOLDER
            return replace(
                source, groups=groups, found_groups=found, in_sequence=False, notes=source.notes + notes
            )
    if source.boxes is None:
        return replace(source, found_groups=FOLDER if several else None)
    return replace(source, in_sequence=source.in_sequence or several)


def first_sightings(source: Source, given_test: Mask | None) -> Mask:
    """Marks all but the frames that repeat another folder's, which blocks of frames would not keep apart."""
    assert source.folders is not None
    in_test = np.zeros(len(source.x), bool) if given_test is None else given_test
    return np.array(_first_folders(source.x, source.folders, in_test)) == source.folders


def named_test(source: Source, names: tuple[str, ...]) -> Mask:
    """The samples of those groups. A folder stands for the whole group that it was joined to."""
    if source.groups is None:
        raise UserError(
            "The test set is given by groups, but no 'group' says where they are. Add it.", GROUPS_KEY
        )
    folders = source.groups if source.folders is None else source.folders
    require_labels(names, {*source.groups.tolist(), *folders.tolist()}, "group", GROUPS_KEY)
    in_test = np.isin(source.groups, [*names, *np.unique(source.groups[np.isin(folders, names)])])
    if in_test.all():
        raise UserError("Every group is in the test set. Leave some to train on.", GROUPS_KEY)
    return in_test


def shared_group(name: str) -> UserError:
    return UserError(
        f"The group '{name}' is in both the training data and the test set, which would flatter the "
        "test score. Keep each group on one side; rename groups that only share a name.",
        ("data", "test", "path"),
    )


def _named(settings: DataSettings) -> bool:
    test = settings.test
    return settings.group is not False and test is not None and bool(test.groups or test.count)


def _enough(source: Source, groups: Names, rows: Mask) -> bool:
    """Whether every class is in enough groups. Of boxes, one category is enough: some are always rare."""
    if source.boxes is None or source.categories is None:
        assert source.labels is not None
        labels, owners = source.labels[rows], groups[rows]
    else:
        image, box = np.nonzero(np.isfinite(source.boxes[..., 0]) & rows[:, None])
        labels, owners = source.categories[image, box], groups[image]
    spread = [len(np.unique(owners[labels == label])) for label in np.unique(labels)]
    return (min if source.boxes is None else max)(spread or [0]) >= GROUPS_A_CLASS


def _joined(x: NDArray[Any], folders: Names, in_test: Mask) -> tuple[Names, tuple[str, ...]]:
    """Folders that share a sample become one group, except across a given test set."""
    members = {name: frozenset([name]) for name in folders.tolist()}
    firsts = _first_folders(x, folders, in_test)
    for name, other in set(zip(folders.tolist(), firsts, strict=True)):
        both = members[name] | members[other]
        members |= dict.fromkeys(both, both)
    names = {name: "+".join(in_order(own)) for name, own in members.items()}
    notes = []
    if joined := sorted({names[name] for name, own in members.items() if len(own) > 1}):
        notes.append(f"Folders that share identical samples count as one group: {', '.join(joined):.200}.")
    return np.array([names[name] for name in folders.tolist()]), tuple(notes)


def _first_folders(x: NDArray[Any], folders: Names, in_test: Mask) -> list[str]:
    """The first folder on its side of the test that has each sample."""
    seen: dict[tuple[bytes, bool], str] = {}
    firsts = []
    for sample, name, side in zip(x, folders.tolist(), in_test.tolist(), strict=True):
        blank = (sample == sample[(0,) * min(sample.ndim, 2)]).all()  # any recording may have such a frame
        firsts.append(name if blank else seen.setdefault((hashlib.sha256(sample.data).digest(), side), name))
    return firsts
