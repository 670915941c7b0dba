"""Copies of samples across a split, and copies of the data in memory."""

import gc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tinypareto.data import mapped
from tinypareto.data.loading import load_dataset
from tinypareto.data.readers import arrays
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.splits import make_splits

X, Y = np.random.default_rng(0).normal(size=(300, 4)), np.arange(300) % 3


def split(**keys):
    settings = DataSettings.parse(keys)
    dataset = load_dataset(settings)
    return dataset, make_splits(dataset, settings, ValidationSettings(), 0)


@pytest.mark.parametrize("group", [False, "day"])
def test_identical_samples_stay_on_one_side(tmp_path, group):
    np.savez(tmp_path / "d.npz", x=np.r_[X, X[:150]], y=np.r_[Y, Y[:150]], day=np.arange(450) // 30)
    dataset, splits = split(path=tmp_path / "d.npz", group=group)
    for train, held in [(splits.development, splits.test), *((f.train, f.validation) for f in splits.folds)]:
        assert len(held) > 50
        assert not np.intersect1d(dataset.x[train, 0], dataset.x[held, 0]).size


def test_copies_in_a_given_test_set_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", x=X[:200], y=Y[:200])
    np.savez(tmp_path / "b.npz", x=X[195:], y=Y[195:])
    _, splits = split(path=tmp_path / "a.npz", test={"path": tmp_path / "b.npz"})
    assert any("5 samples of the test set" in text and "same as 195" in text for text in splits.warnings)


@pytest.mark.parametrize("name", ["x.npy", "d.npz"])
@pytest.mark.parametrize("classes", [None, [0, 2]])
def test_large_arrays_are_mapped_and_read_the_same(tmp_path, monkeypatch, name, classes):
    np.savez(tmp_path / "d.npz", x=X, y=Y)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    expected = split(path=tmp_path / "d.npz", classes=classes)[0].fingerprint
    for module, limit in ((mapped, "LARGE_BYTES"), (mapped, "BLOCK_BYTES"), (arrays, "LARGE_BYTES")):
        monkeypatch.setattr(module, limit, 1000)
    dataset, _ = split(path=tmp_path / name, classes=classes)
    assert dataset.fingerprint == expected
    file = Path(dataset.x.filename)
    del dataset
    gc.collect()
    assert file.exists() == (classes is None)


def test_images_load_at_the_given_or_the_commonest_size(tmp_path):
    for index in range(52):  # the images that are glimpsed first all have the rarer size
        (folder := tmp_path / str(index // 26)).mkdir(exist_ok=True)
        Image.new("L", (6, 4) if index % 3 else (9, 9), index).save(folder / f"{index:02}.png")
    assert load_dataset(DataSettings(path=tmp_path)).x.shape == (52, 4, 6, 1)
    sized = load_dataset(DataSettings.parse({"path": tmp_path, "size": {"height": 2, "width": 3}}))
    assert sized.x.shape == (52, 2, 3, 1)
    assert sized.x[:, 0, 0, 0].tolist() == list(range(52))
