"""Plain sentences on how far a split can be trusted."""

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import Dataset
from tinypareto.data.holdout import Indices
from tinypareto.data.settings import FOLDER
from tinypareto.data.twins import copies_among

FEW_SAMPLES, FEW_GROUPS, FEW_IN_CLASS = 100, 5, 10
FLATTERY = "Its scores may be far above those on a new group, and may rank models wrongly."


def validation_warnings(
    dataset: Dataset, development: Indices, scored: int, kind: str, asked: str
) -> list[str]:
    """`scored` samples are validated by the `kind` of split, where the user `asked` for one."""
    found = []
    if dataset.groups is not None:
        groups = _groups(count := len(np.unique(dataset.groups[development])))
        if kind == "blocks" and asked == "auto":
            found.append(
                f"Validation is weak: the {groups} outside the test set cannot cover the classes in every "
                f"fold, so it uses contiguous blocks of the groups that it trains on. {FLATTERY}"
            )
        elif kind != "groups":
            found.append(f"Validation is weak: 'split: {kind}' puts groups on both of its sides. {FLATTERY}")
        elif count < FEW_GROUPS:
            found.append(f"Validation rests on only {groups}, so its ranking is uncertain.")
    elif dataset.starts is not None:
        found.append(
            "The windows are not split by recording, so validation uses contiguous blocks, without the "
            f"windows that overlap them. {FLATTERY}"
        )
    elif dataset.sequences is not None:
        found.append(
            "The frames are not split by recording, so validation uses contiguous blocks of frames."
            f" {FLATTERY}"
            if kind == "blocks"
            else f"Validation is weak: 'split: {kind}' puts neighbouring frames on both sides. {FLATTERY}"
        )
    if (name := dataset.found_groups) and dataset.groups is not None:
        found.append(f"The splits keep each '{name}' together. If it is no group, set 'group: false'.")
    elif name:
        ignored = "subfolders" if name == FOLDER else f"array '{name}'"
        found.append(
            f"The splits ignore the {ignored}. If samples of one {name} resemble each other, set "
            f"'group: {name}', or the scores may be far above those on new data."
        )
    if scored < FEW_SAMPLES:
        found.append(f"Validation has only {scored} samples, so it cannot tell close models apart.")
    if rare := _named(dataset, np.bincount(dataset.y[development]) < FEW_IN_CLASS):
        found.append(f"Fewer than {FEW_IN_CLASS} samples a class are left to learn and validate {rare}.")
    return found


def sealed_test_warnings(dataset: Dataset, test: Indices, fraction: float) -> list[str]:
    found = []
    share = len(test) / len(dataset)
    if dataset.given_test is None and dataset.sequences is not None:
        windows = dataset.starts is not None
        whole = "class" if windows and dataset.kind == "classes" else "recording"
        new = "recording" if windows else "scene"
        found.append(
            f"The test set is the last {share:.0%} of each {whole}, so a new {new} may score far lower."
        )
    elif dataset.given_test is None and abs(share - fraction) > 0.1:
        reason = "holds every class" if dataset.groups is None else "takes whole groups"
        found.append(f"The test set has {share:.0%} of the samples, not {fraction:.0%}, because it {reason}.")
    if len(test) < FEW_SAMPLES:
        found.append(f"The test set has only {len(test)} samples, so its scores are rough.")
    if dataset.groups is not None and (count := len(np.unique(dataset.groups[test]))) < FEW_GROUPS:
        found.append(f"The test set has only {_groups(count)}, so another group may score very differently.")
    if absent := _named(dataset, np.bincount(dataset.y[test], minlength=len(dataset.classes)) == 0):
        found.append(f"The test set has no sample of the class {absent}.")
    return found


def twin_warnings(
    dataset: Dataset,
    twins: Indices,
    test: Indices,
    development: Indices,
    folds: list[tuple[Indices, Indices]],
) -> list[str]:
    """`folds` are pairs of training and validation samples."""
    copies = np.flatnonzero(twins != np.arange(len(twins)))
    if not len(copies):
        return []
    found = []
    if len(leaked := copies_among(test, development, twins)):
        other = development[twins[development] == twins[leaked[0]]][0]
        found.append(
            f"{len(leaked):,} samples of the test set are in the training data too, which flatters its "
            f"score. Sample {dataset.names[leaked[0]]} is the same as {dataset.names[other]}."
        )
    if count := sum(len(copies_among(held, train, twins)) for train, held in folds):
        found.append(
            f"{count:,} validation samples are trained on too: too few samples differ to keep copies apart."
        )
    return found or [
        f"{len(copies):,} samples repeat another, as {dataset.names[copies[0]]} repeats "
        f"{dataset.names[twins[copies[0]]]}. No model is scored on a copy of what it was trained on."
    ]


def _groups(count: int) -> str:
    return f"{count} group{'s' * (count > 1)}"


def _named(dataset: Dataset, chosen: NDArray[np.bool_]) -> str:
    names = [f"'{dataset.classes[index]}'" for index in np.flatnonzero(chosen)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
