"""The sealed test set, and the folds that validate a candidate."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import Dataset
from tinypareto.data.folds import LARGE, validation_masks
from tinypareto.data.holdout import (
    MIN_PER_CLASS,
    Indices,
    hold_out_count,
    hold_out_groups,
    hold_out_samples,
    hold_out_stretch,
)
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.twins import reunited, without_copies
from tinypareto.data.weaknesses import sealed_test_warnings, twin_warnings, validation_warnings
from tinypareto.data.windows import clear_of
from tinypareto.errors import UserError

TEST_FRACTION = 0.2
COMMON_SAMPLES, COMMON_GROUPS = 10, 5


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
    fraction, twins, dataset = test_fraction(data), dataset.twins, _stratified(dataset)
    in_test = dataset.given_test
    if data.test and data.test.count:
        in_test = _draw_groups(dataset, data.test.count, test_rng)
        fraction = float(in_test.mean())
    elif in_test is None:
        in_test = _draw_test(dataset, fraction, test_rng)
        if _shuffled(dataset):
            in_test = reunited(in_test, twins, dataset.y, MIN_PER_CLASS)
    test, development = np.flatnonzero(in_test), np.flatnonzero(~in_test)
    development = clear_of(dataset, development, test)
    if dataset.given_test is None:
        development = without_copies(development, test, twins, dataset.y)
    _refuse_rare_classes(dataset, development, MIN_PER_CLASS, " outside the test set")
    kind, masks = validation_masks(dataset, development, validation, fold_rng)
    if kind == "random" and (twins != np.arange(len(twins))).any():
        moved = [reunited(mask, twins[development], dataset.y[development], 1) for mask in masks]
        masks = moved if np.sum(moved, axis=0).max() == 1 else masks
    folds = tuple(_fold(dataset, twins, development[~mask], development[mask]) for mask in masks)
    share = masks[0].mean()
    unit = {"random": "shuffled samples", "groups": "whole groups", "blocks": "contiguous blocks"}[kind]
    return Splits(
        test=test,
        development=development,
        folds=folds,
        refit=bool(len(folds) > 1 or share > 0.2 or len(development) < LARGE),
        method=f"{len(folds)} folds of {unit}" if len(folds) > 1 else f"a {share:.0%} holdout of {unit}",
        warnings=(
            *dataset.notes,
            *validation_warnings(dataset, development, int(np.sum(masks)), kind, validation.split),
            *sealed_test_warnings(dataset, test, fraction),
            *twin_warnings(dataset, twins, test, development, [(f.train, f.validation) for f in folds]),
        ),
    )


def repeated_split(dataset: Dataset, data: DataSettings, seed: int, number: int) -> Fold:
    """A split of all the samples, drawn as a test set of a fraction is."""
    rng = np.random.default_rng([seed, 2, number])
    earlier = 0 if dataset.sequences is None else rng.random()
    twins, dataset = dataset.twins, _stratified(dataset)
    held = _draw_test(dataset, test_fraction(data), rng, earlier)
    if _shuffled(dataset):
        held = reunited(held, twins, dataset.y, MIN_PER_CLASS)
    return _fold(dataset, twins, np.flatnonzero(~held), np.flatnonzero(held))


def _shuffled(dataset: Dataset) -> bool:
    """Only then can a copy change sides. Groups and blocks stay whole, and are trained on without it."""
    return dataset.groups is None and dataset.sequences is None


def _fold(dataset: Dataset, twins: Indices, train: Indices, validation: Indices) -> Fold:
    train = without_copies(train, validation, twins, dataset.y)
    if dataset.starts is not None:
        train = clear_of(dataset, train, validation)
        _refuse_rare_classes(dataset, train, 1, " to train on, beside the windows that overlap validation")
    return Fold(train, validation)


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
    if common and dataset.sequences is None:
        return replace(dataset, y=dataset.bands)
    if len(strata) <= MIN_PER_CLASS:
        raise UserError(f"{len(strata)} samples are too few to split. Add more.", ("data",))
    return replace(dataset, y=np.zeros(len(dataset), np.int64), classes=("all",))


def _draw_test(
    dataset: Dataset, fraction: float, rng: np.random.Generator, earlier: float = 0
) -> NDArray[np.bool_]:
    _refuse_rare_classes(dataset, np.arange(len(dataset)), MIN_PER_CLASS + 1, "")
    if (
        dataset.sequences is not None
        and (held := hold_out_stretch(dataset.sequences, fraction, earlier)).any()
    ):
        return held
    if dataset.kind == "identities":
        assert dataset.groups is not None
        # One person alone would match nobody else, and score perfectly.
        return _draw_groups(dataset, max(round(fraction * len(np.unique(dataset.groups))), 2), rng)
    if dataset.groups is None:
        return hold_out_samples(dataset.y, fraction, rng.permutation(len(dataset)), MIN_PER_CLASS)
    if (mask := hold_out_groups(dataset.y, dataset.groups, fraction, rng, MIN_PER_CLASS)) is None:
        raise UserError(
            f"None of the {len(set(dataset.groups))} groups can be the test set and leave every class to "
            "train on. Record each class in at least two groups, or give 'test: {path: ...}'.",
            ("data", "group"),
        )
    return mask


def _draw_groups(dataset: Dataset, count: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    if dataset.groups is None:
        raise UserError(
            "'count' counts groups, but the data has none. Name them with 'group'.", ("data", "test")
        )
    if (mask := hold_out_count(dataset.y, dataset.groups, count, rng, MIN_PER_CLASS)) is None:
        what = "people" if dataset.kind == "identities" else "groups"
        raise UserError(
            f"A test set of {count} of the {len(np.unique(dataset.groups))} {what} leaves too little to "
            "train on. Hold out fewer, or add more.",
            ("data", "test"),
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
