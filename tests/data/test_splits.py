from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from tinypareto.data.dataset import Dataset, SampleSpec
from tinypareto.data.loading import load_dataset
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.splits import make_splits
from tinypareto.errors import UserError


def labelled(y, groups=None, given_test=None):
    x, classes = np.zeros((len(y), 1)), tuple(map(str, range(max(y) + 1)))
    groups = None if groups is None else np.array(groups).astype(str)
    names = np.arange(len(y)).astype(str)
    return Dataset(x, SampleSpec.of(x), np.array(y), classes, groups, names, given_test=given_test)


def split(dataset, seed=0, test=None, **validation):
    data = DataSettings.parse({"path": "a.npz", "test": test})
    return make_splits(dataset, data, ValidationSettings(**validation), seed)


@given(
    counts=st.lists(st.integers(3, 60), min_size=2, max_size=5),
    groups=st.none() | st.integers(2, 20),
    kind=st.sampled_from(["auto", "auto", "random", "groups", "blocks"]),
    folds=st.none() | st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_every_split_is_sound(counts, groups, kind, folds, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(len(counts)), counts))
    dataset = labelled(y, groups and rng.integers(groups, size=len(y)))
    try:
        splits = split(dataset, seed, split=kind, folds=folds)
    except UserError:
        reject()
    assert sorted([*splits.test, *splits.development]) == list(range(len(y)))
    assert len(splits.test)
    if groups:
        assert not set(dataset.groups[splits.test]) & set(dataset.groups[splits.development])
    for fold in splits.folds:
        assert sorted([*fold.train, *fold.validation]) == splits.development.tolist()
        assert len(fold.validation)
        assert set(y[fold.train]) == set(y)
        if groups and "groups" in splits.method:
            assert not set(dataset.groups[fold.train]) & set(dataset.groups[fold.validation])
        elif groups:
            assert "Validation is weak" in splits.warnings[0]
    if len(splits.folds) > 1:
        assert (
            sorted(np.concatenate([fold.validation for fold in splits.folds])) == splits.development.tolist()
        )


@pytest.mark.parametrize(
    ("samples", "groups", "method", "refit"),
    [
        (160, None, "5 folds of shuffled samples", True),
        (1000, None, "3 folds of shuffled samples", True),
        (8000, None, "a 15% holdout of shuffled samples", False),
        (1000, 25, "3 folds of whole groups", True),
        (8000, 10, "3 folds of whole groups", True),
        (8000, 100, "a 15% holdout of whole groups", False),
    ],
)
def test_defaults_are_stratified(samples, groups, method, refit):
    y = np.resize([0, 0, 0, 1], samples)
    splits = split(labelled(y, groups and np.arange(samples) * groups // samples))
    assert (splits.method, splits.refit, len(splits.test)) == (method, refit, samples // 5)
    for part in (splits.test, *(fold.validation for fold in splits.folds)):
        assert y[part].mean() == pytest.approx(0.25, abs=0.03)


def test_the_seed_decides():
    dataset = labelled(np.arange(300) % 3)
    first, again, other = (split(dataset, seed, test={"fraction": 0.3}) for seed in (1, 1, 2))
    assert len(first.test) == 90
    assert np.array_equal(first.folds[0].train, again.folds[0].train)
    assert not np.array_equal(first.test, other.test)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 20])
def test_given_test_labels_decide_nothing(groups):
    dataset = labelled(np.arange(300) % 3, groups, given_test=np.arange(300) < 60)
    changed = replace(dataset, y=np.where(dataset.given_test, 2, dataset.y))
    for ours, theirs in zip(split(dataset).folds, split(changed).folds, strict=True):
        assert np.array_equal(ours.validation, theirs.validation)
    assert "no sample of the class '0', '1'" in split(changed).warnings[-1]


def test_sr250_validates_on_blocks_and_says_so(shared):
    raw = {"path": "sr250.npz", "x": "iq", "group": "run", "test": {"groups": [1, 7, 8, 9, 10, 11]}}
    dataset = load_dataset(DataSettings.parse(raw).anchored(shared / "data"))
    splits = split(dataset)
    assert splits.method == "3 folds of contiguous blocks"
    assert "Validation is weak" in splits.warnings[0]
    for label in range(5):
        blocks = [fold.validation[dataset.y[fold.validation] == label] for fold in splits.folds]
        assert (np.diff(np.concatenate(blocks)) > 0).all()


def test_an_array_named_like_groups_is_kept_together_unless_turned_off(tmp_path):
    subjects = np.arange(600) // 9
    np.savez(tmp_path / "a.npz", x=np.zeros(600), y=np.arange(600) % 2, subject_id=subjects)
    splits = split(load_dataset(DataSettings(path=tmp_path / "a.npz")))
    assert not set(subjects[splits.test]) & set(subjects[splits.development])
    assert "keep each 'subject_id' together" in splits.warnings[0]
    assert load_dataset(DataSettings(path=tmp_path / "a.npz", group=False)).groups is None


def test_groups_too_few_to_split_by_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros(600), y=np.arange(600) % 2, subject_id=np.arange(600) // 300)
    (warning,) = split(load_dataset(DataSettings(path=tmp_path / "a.npz"))).warnings
    assert "set 'group: subject_id'" in warning


@pytest.mark.parametrize(
    ("dataset", "validation", "message"),
    [
        (labelled([0] * 20 + [1] * 2), {}, "'1' is too rare"),
        (labelled([0, 0, 1, 1], given_test=np.arange(4) == 3), {}, "'1' is too rare"),
        (labelled([0] * 9 + [1] * 9, [0] * 9 + [1] * 9), {}, "None of the 2 groups"),
        (labelled([0, 1] * 9), {"split": "groups"}, "has no groups"),
        (labelled([0, 1] * 9), {"folds": 10}, "largest class"),
        (labelled([0, 1] * 40, np.arange(80) // 20), {"folds": 4}, "the 3 groups"),
        (labelled(np.arange(40) // 20, np.arange(40) // 10), {"split": "groups"}, "too few to cover"),
    ],
)
def test_refusals(dataset, validation, message):
    with pytest.raises(UserError, match=message):
        split(dataset, **validation)
