import io
import pickle
import zipfile

import numpy as np
import pytest

from tinypareto.data.loading import load_dataset, load_samples
from tinypareto.data.readers import source
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError

X = np.arange(12 * 4 * 3, dtype=np.int16).reshape(12, 4, 3)
Y = np.arange(12) % 3


@pytest.fixture
def saved(tmp_path):
    def save(raw=None, name="data.npz", **arrays):
        np.savez(tmp_path / name, **({"x": X, "y": Y} | arrays))
        return DataSettings.parse({"path": name} | (raw or {})).anchored(tmp_path)

    return save


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (Y.astype(np.float32), ("0", "1", "2")),
        (Y[:, None], ("0", "1", "2")),
        (np.eye(3)[Y], ("0", "1", "2")),
        (np.array([-1, 2, 10])[Y], ("-1", "2", "10")),
        (np.array(["ant", "bee", "éland"])[Y], ("ant", "bee", "éland")),
        (np.array([b"a", b"b", b"c"])[Y], ("a", "b", "c")),
    ],
)
def test_kinds_of_label(saved, y, classes):
    dataset = load_dataset(saved(y=y))
    assert dataset.classes == classes
    assert dataset.y.tolist() == Y.tolist()


def test_bool_labels(saved):
    dataset = load_dataset(saved({"classes": {"present": True, "absent": False}}, y=Y > 0))
    assert dataset.y.tolist() == (Y == 0).tolist()


@pytest.mark.parametrize("dtype", ["int16", ">i2", "float16", "complex64"])
def test_samples_keep_their_type(saved, dtype):
    dataset = load_dataset(saved(x=np.asfortranarray(X.astype(dtype))))
    assert dataset.x.dtype == np.dtype(dtype).newbyteorder("=")
    assert np.array_equal(dataset.x, X)
    assert dataset.spec.complex == (dtype == "complex64")


def test_the_sample_axis_may_come_last(saved):
    dataset = load_dataset(saved({"axes": ["time", "range", "sample"]}, x=np.moveaxis(X, 0, -1)))
    assert np.array_equal(dataset.x, X)
    assert dataset.spec.axes == ("time", "range")


def test_selection_orders_and_merging_names(saved):
    selected = load_dataset(saved({"classes": [2, 0]}))
    assert selected.classes == ("2", "0")
    assert selected.names[:3].tolist() == ["0", "2", "3"]
    assert selected.y[:3].tolist() == [1, 0, 1]
    assert np.array_equal(selected.x, X[Y != 1])
    merged = load_dataset(saved({"classes": {"empty": 0, "some": [1, 2]}}))
    assert (merged.classes, merged.y.tolist()) == (("empty", "some"), (Y > 0).tolist())


@pytest.mark.parametrize(
    ("raw", "arrays", "message"),
    [
        ({"y": "label"}, {"labels": Y}, "Did you mean 'labels'"),
        ({"group": "day"}, {}, "no array 'day'"),
        ({"path": "dta.npz"}, {}, "Did you mean 'data.npz'"),
        ({}, {"y": Y[:5]}, "there are 12 samples"),
        ({}, {"y": np.ones((12, 3))}, "one value a sample"),
        ({}, {"y": np.full((12, 3), "a")}, "one value a sample"),
        ({}, {"y": Y / 2}, "0.5, which is not a class"),
        ({}, {"y": np.where(Y, Y, np.nan)}, "NaN"),
        ({}, {"y": Y * 0}, "two classes"),
        ({}, {"y": Y.astype(object)}, "not Python objects"),
        ({}, {"x": X.astype(str)}, "should be numbers"),
        ({}, {"x": X[:0]}, "no samples"),
        ({}, {"x": np.where(X == 30, np.nan, X)}, "first in sample 2"),
        ({}, {"x": np.where(X == 30, -1e60, X)}, "infinite"),
        ({}, {"x": np.where(X == 30, complex(0, np.inf), X)}, "infinite"),
        ({"axes": ["sample", "time"]}, {}, "names 2 axes"),
        ({"axes": ["sample", "time", "iq"]}, {}, "holds 3"),
        ({"classes": [0, 5]}, {}, "No sample has the label '5'"),
        ({"color": "grey"}, {}, "applies to image files"),
        ({"group": "y", "test": {"groups": [9]}}, {}, "No sample has the group '9'"),
        ({"group": "y", "test": {"groups": [0, 1, 2]}}, {}, "Every group"),
        ({"group": "y", "test": {"groups": [2]}}, {}, "which the training data lacks"),
        ({"test": {"path": "data.npz"}}, {}, "is the training data too"),
        ({"test": {"path": "data.npz", "x": "more"}}, {"more": X}, "is the training data too"),
    ],
)
def test_refusals(saved, raw, arrays, message):
    with pytest.raises(UserError, match=message) as caught:
        load_dataset(saved(raw, **arrays))
    assert caught.value.key[0] == "data"


@pytest.mark.parametrize("suffix", [".npz", ".npy"])
@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n", b"PK\x03\x04cut short", pickle.dumps([1])])
def test_files_of_another_format(tmp_path, suffix, content):
    (path := tmp_path / f"data{suffix}").write_bytes(content)
    with pytest.raises(UserError, match="Cannot read"):
        load_dataset(DataSettings(path=path))


def test_size_limits(saved, monkeypatch):
    settings = saved()
    with zipfile.ZipFile(settings.path, "w") as archive, io.BytesIO() as header:
        np.lib.format.write_array_header_1_0(
            header, {"descr": "<f4", "fortran_order": False, "shape": (10**15,)}
        )
        archive.writestr("x.npy", header.getvalue())
    with pytest.raises(UserError, match="Cannot read"):
        load_dataset(settings)
    monkeypatch.setattr(source, "MAX_BYTES", 100)
    with pytest.raises(UserError, match="past the limit"):
        load_dataset(saved())


def test_a_test_file_follows_the_data(saved):
    saved(name="test.npz", x=X[:3] + 1, y=[2, 2, 0])
    dataset = load_dataset(saved({"test": {"path": "test.npz"}}))
    assert dataset.given_test.tolist() == [False] * 12 + [True] * 3
    assert (dataset.y[12:].tolist(), dataset.names[-1]) == ([2, 2, 0], "test.npz/2")
    same_file = saved({"test": {"path": "data.npz", "x": "x2", "y": "y2"}}, x2=X[:3] + 1, y2=[2, 2, 0])
    assert load_dataset(same_file).fingerprint == dataset.fingerprint


def test_a_group_on_both_sides_is_refused(saved):
    saved(name="test.npz", day=np.arange(12) + 3)
    with pytest.raises(UserError, match="group '3' is in both"):
        load_dataset(saved({"group": "day", "test": {"path": "test.npz"}}, day=np.arange(12) // 3))


def test_npy_files_find_their_own_labels(tmp_path):
    for name, array in {"a": X, "y": Y, "day": np.arange(12) // 4, "b": X + 1, "b_y": Y[::-1]}.items():
        np.save(tmp_path / name, array)

    def load(**raw):
        return load_dataset(DataSettings.parse({"path": "a.npy"} | raw).anchored(tmp_path))

    assert load(group="day.npy").groups.tolist() == list("000011112222")
    assert load(test={"path": "b.npy", "y": "b_y"}).y.tolist() == [*Y, *Y[::-1]]
    with pytest.raises(UserError, match=r"the labels of a\.npy, not of b\.npy"):
        load(test={"path": "b.npy"})
    with pytest.raises(UserError, match=r"Did you mean 'day\.npy'"):
        load(group="days")


def test_the_fingerprint_says_what_changed(saved):
    def fingerprint(**arrays):
        return load_dataset(saved({"group": "day"}, **({"day": Y} | arrays))).fingerprint

    before = fingerprint()
    for part, change in {"samples": {"x": X + 1}, "labels": {"y": Y[::-1]}, "groups": {"day": Y + 1}}.items():
        assert [name for name, digest in fingerprint(**change).items() if digest != before[name]] == [part]


def test_a_dataset_reaches_a_worker(saved):
    dataset = load_dataset(saved())
    copy = pickle.loads(pickle.dumps(dataset))
    assert (copy.fingerprint, hash(copy.spec)) == (dataset.fingerprint, hash(dataset.spec))


def test_new_samples(saved, tmp_path):
    settings = saved({"classes": {"b": [1], "a": [0]}, "group": "day"}, day=Y)
    dataset = load_dataset(settings)

    def load(name, labelled=False):
        return load_samples(
            tmp_path / name, settings, dataset.spec, dataset.classes, "classes" if labelled else None
        )

    saved(name="new.npz")
    assert load("new.npz", labelled=True).y.tolist() == [1, 0] * 4
    assert (len(load("new.npz").x), load("new.npz").y) == (12, None)
    (tmp_path / "folder").mkdir()
    for name, array in {"one": X[0], "many": X * 1.0, "folder/p": X[1], "folder/q": X[2]}.items():
        np.save(tmp_path / name, array)
    assert np.array_equal(load("one.npy").x, X[:1])
    assert load("many.npy").x.dtype == np.int16
    assert np.array_equal(load("folder").x, X[1:3])
    assert load("folder").names.tolist() == ["p.npy", "q.npy"]
    for array, message in [
        (X[:, :3], r"shape \(3, 3\).*shape \(4, 3\)"),
        (X / 255, "do not fit"),
        (X * 1j, "complex"),
    ]:
        np.save(tmp_path / "bad", array)
        with pytest.raises(UserError, match=message):
            load("bad.npy")
