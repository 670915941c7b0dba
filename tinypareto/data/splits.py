"""The sealed test set, and the folds that validate a candidate."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import Dataset
from tinypareto.data.holdout import MIN_PER_CLASS, Indices, hold_out_groups, hold_out_samples
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.weaknesses import sealed_test_warnings, validation_warnings
from tinypareto.errors import UserError

TEST_FRACTION = 0.2
HOLDOUT_FRACTION = 0.15
SMALL, LARGE = 200, 5000  # development samples: 5 folds below the first, one holdout from the second
MANY_GROUPS = 30  # a holdout of fewer would rest on a handful of groups
GROUP_ATTEMPTS = 10
COMMON_SAMPLES, COMMON_GROUPS = 10, 5

Masks = list[NDArray[np.bool_]]  # the validation part of each fold


@dataclass(frozen=True, eq=False)
class Fold:
    train: Indices
    validation: Indices


@dataclass(frozen=True, eq=False)
class Splits:
    """All indices are into the dataset."""

    test: Indices
    development: Indices
    folds: tuple[Fold, ...]
    refit: bool  # whether the weights that ship are trained anew on all of `development`
    method: str
    warnings: tuple[str, ...]


def make_splits(dataset: Dataset, data: DataSettings, validation: ValidationSettings, seed: int) -> Splits:
    test_rng, fold_rng = np.random.default_rng(seed).spawn(2)
    if data.test and data.test.each_group:
        raise UserError(
            "'each_group' has no single test set. Name one run's experiment.yaml.", ("data", "test")
        )
    fraction, dataset = test_fraction(data), _stratified(dataset)
    in_test = dataset.given_test
    if in_test is None:
        in_test = _draw_test(dataset, fraction, test_rng)
    test, development = np.flatnonzero(in_test), np.flatnonzero(~in_test)
    _refuse_rare_classes(dataset, development, MIN_PER_CLASS, " outside the test set")
    groups = None if dataset.groups is None else dataset.groups[development]
    kind, masks = _validation_masks(dataset.y[development], groups, validation, fold_rng)
    folds = tuple(Fold(development[~mask], development[mask]) for mask in masks)
    share = masks[0].mean()
    unit = {"random": "shuffled samples", "groups": "whole groups", "blocks": "contiguous blocks"}[kind]
    return Splits(
        test=test,
        development=development,
        folds=folds,
        refit=bool(len(folds) > 1 or share > 0.2 or len(development) < LARGE),
        method=f"{len(folds)} folds of {unit}" if len(folds) > 1 else f"a {share:.0%} holdout of {unit}",
        warnings=(
            *validation_warnings(dataset, development, int(np.sum(masks)), kind, validation.split),
            *sealed_test_warnings(dataset, test, fraction),
        ),
    )


def repeated_split(dataset: Dataset, data: DataSettings, seed: int, number: int) -> Fold:
    """A split of all the samples, drawn as a test set is."""
    held = _draw_test(_stratified(dataset), test_fraction(data), np.random.default_rng([seed, 2, number]))
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))


def test_fraction(data: DataSettings) -> float:
    return (data.test and data.test.fraction) or TEST_FRACTION


def _stratified(dataset: Dataset) -> Dataset:
    """The samples with classes to split by. Other strata serve only where each is common."""
    if dataset.bands is None:
        return dataset
    rows = slice(None) if dataset.given_test is None else ~dataset.given_test
    strata, count = dataset.bands[rows], len(dataset.classes)
    common = np.bincount(strata, minlength=count).min() >= COMMON_SAMPLES
    if common and dataset.groups is not None:
        names, group = np.unique(dataset.groups[rows], return_inverse=True)
        spread = np.bincount(np.unique(np.column_stack([strata, group]), axis=0)[:, 0])
        common = spread.min() >= min(COMMON_GROUPS, len(names))
    if common:
        return replace(dataset, y=dataset.bands)
    if len(strata) <= MIN_PER_CLASS:
        raise UserError(f"{len(strata)} samples are too few to split. Add more.", ("data",))
    return replace(dataset, y=np.zeros(len(dataset), np.int64), classes=("all",))


def _draw_test(dataset: Dataset, fraction: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    _refuse_rare_classes(dataset, np.arange(len(dataset)), MIN_PER_CLASS + 1, "")
    if dataset.groups is None:
        return hold_out_samples(dataset.y, fraction, rng.permutation(len(dataset)), MIN_PER_CLASS)
    if (mask := hold_out_groups(dataset.y, dataset.groups, fraction, rng, MIN_PER_CLASS)) is None:
        raise UserError(
            f"None of the {len(set(dataset.groups))} groups can be the test set and leave every class to "
            "train on. Record each class in at least two groups, or give 'test: {path: ...}'.",
            ("data", "group"),
        )
    return mask


def _refuse_rare_classes(dataset: Dataset, rows: Indices, least: int, where: str) -> None:
    counts = np.bincount(dataset.y[rows], minlength=len(dataset.classes))
    if counts.min() < least:
        raise UserError(
            f"The class '{dataset.classes[counts.argmin()]}' is too rare to split: it has {counts.min()} "
            f"of the {least} samples that it needs{where}. Add samples, or drop or merge it with 'classes'.",
            ("data", "classes"),
        )


def _validation_masks(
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
