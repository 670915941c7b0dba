"""The validation part of each fold."""

import warnings

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import Dataset
from tinypareto.data.holdout import Indices, hold_out_groups, hold_out_samples
from tinypareto.data.settings import ValidationSettings
from tinypareto.errors import UserError

HOLDOUT_FRACTION = 0.15
SMALL, LARGE = 200, 5000  # development samples: 5 folds below the first, one holdout from the second
MANY_GROUPS = 30  # a holdout of fewer would rest on a handful of groups
GROUP_ATTEMPTS = 10
MANY_PEOPLE = 100  # from here on, one holdout of people

Masks = list[NDArray[np.bool_]]


def validation_masks(
    dataset: Dataset, rows: Indices, settings: ValidationSettings, rng: np.random.Generator
) -> tuple[str, Masks]:
    """The kind of split, and each fold's part of `rows`. The data set's `y` holds its strata."""
    y, groups = dataset.y[rows], None if dataset.groups is None else dataset.groups[rows]
    if dataset.sequences is not None and settings.split in ("auto", "blocks"):
        y = np.unique(dataset.sequences[rows], return_inverse=True)[1]
        settings = settings.model_copy(update={"split": "blocks"})
    if settings.split == "random" and dataset.starts is not None:
        raise UserError(
            "'split: random' would validate on windows next to those that were trained on. Remove it.",
            ("validation", "split"),
        )
    if dataset.kind == "identities":
        assert dataset.groups is not None
        if settings.split not in ("auto", "groups"):
            raise UserError(
                f"'split: {settings.split}' would validate on people who were trained on. Remove it.",
                ("validation", "split"),
            )
        folds = settings.folds or (1 if len(np.unique(dataset.groups)) >= MANY_PEOPLE else None)
        settings = ValidationSettings(split="groups", folds=folds)
    return _masks(y, groups, settings, rng)


def _masks(
    y: Indices, groups: NDArray[np.str_] | None, settings: ValidationSettings, rng: np.random.Generator
) -> tuple[str, Masks]:
    largest = np.bincount(y).max()
    folds = settings.folds or min(5 if len(y) < SMALL else 3 if len(y) < LARGE else 1, largest)
    if folds > largest:
        raise UserError(
            f"{folds} folds are more than the {largest} samples of the largest class. Use fewer.",
            ("validation", "folds"),
        )
    if settings.split == "groups" and groups is None:
        raise UserError("The data has no groups. Name them with 'data.group'.", ("validation", "split"))
    if settings.split == "blocks":
        return "blocks", _block_masks(y, folds)
    if settings.split == "random" or groups is None:
        return "random", _random_masks(y, folds, rng)
    count = len(np.unique(groups))
    if settings.folds is None and folds == 1 and count < MANY_GROUPS:
        folds = 3
    if masks := _group_masks(y, groups, min(folds, count), rng):
        if settings.folds and settings.folds > count:
            raise UserError(
                f"{folds} folds are more than the {count} groups outside the test set. Use at most {count}.",
                ("validation", "folds"),
            )
        return "groups", masks
    if settings.split == "groups":
        raise UserError(
            f"The {count} groups outside the test set are too few to cover the classes in every fold. "
            "Use 'split: blocks', or record each class in more groups.",
            ("validation", "split"),
        )
    return "blocks", _block_masks(y, folds)


def _random_masks(y: Indices, folds: int, rng: np.random.Generator) -> Masks:
    if folds == 1:
        return [hold_out_samples(y, HOLDOUT_FRACTION, rng.permutation(len(y)), 1)]
    return _stratified_masks(y, None, folds, int(rng.integers(2**31)))


def _block_masks(y: Indices, folds: int) -> Masks:
    if folds == 1:
        return [hold_out_samples(y, HOLDOUT_FRACTION, np.arange(len(y))[::-1], 1)]
    return _stratified_masks(y, None, folds, None)


def _group_masks(y: Indices, groups: NDArray[np.str_], folds: int, rng: np.random.Generator) -> Masks:
    """No folds at all, where no way is found to leave every class in every training part."""
    if folds == 1:
        mask = hold_out_groups(y, groups, HOLDOUT_FRACTION, rng, 1)
        return [] if mask is None else [mask]
    for seed in rng.integers(2**31, size=GROUP_ATTEMPTS).tolist():
        masks = [mask for mask in _stratified_masks(y, groups, folds, seed) if mask.any()]
        if all(len(np.unique(y[~mask])) == y.max() + 1 for mask in masks):
            return masks
    return []


def _stratified_masks(y: Indices, groups: NDArray[np.str_] | None, folds: int, seed: int | None) -> Masks:
    """Without a seed, each fold takes a contiguous block of each class."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    # scikit-learn warns of a class with fewer samples than folds; `Splits.warnings` says that by name.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        parts = list(splitter(folds, shuffle=seed is not None, random_state=seed).split(y, y, groups))
    return [np.isin(np.arange(len(y)), held) for _, held in parts]
