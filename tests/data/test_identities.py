import numpy as np
import pytest
from PIL import Image

from tinypareto.data.loading import load_dataset, load_samples
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.splits import make_splits
from tinypareto.errors import UserError


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 8)).save(root / name)


def crops(folder, *people):
    return [f"{folder}/{person}_c{camera}s1_000551_01.jpg" for person in people for camera in (1, 2)]


def settings(root, **raw):
    return DataSettings.parse({"path": "."} | raw).anchored(root)


def load(root, **raw):
    return load_dataset(settings(root, **raw), "identities")


def test_market(tmp_path):
    put(tmp_path, *crops("bounding_box_train", "0002", "0007"), *crops("gt_bbox", "0001", "0002"))
    put(tmp_path, *crops("bounding_box_test", "-1", "0000", "0001"), "query/0001_c5_f0046182.jpg")
    dataset = load(tmp_path)
    assert dataset.y.tolist() == [[1, 0], [1, 1], [2, 0], [2, 1], [0, 0], [0, 1], [0, 2]]
    assert dataset.groups[dataset.given_test].tolist() == ["0001"] * 3
    assert (dataset.classes, dataset.bands.any(), dataset.notes) == (("people",), False, ())
    new = load_samples(tmp_path, settings(tmp_path), dataset.spec, dataset.classes, "identities")
    assert new.y.tolist() == [[0, 0], [0, 1], [0, 2]]
    put(tmp_path, *crops("query", "0007"))
    pooled = load(tmp_path)
    assert (pooled.given_test, len(pooled)) == (None, 9)
    with pytest.raises(UserError, match="'0001' is in both"):
        load(tmp_path, test={"path": "query"})
    put(tmp_path, "query/logo.png")
    with pytest.raises(UserError, match="not named like"):
        load(tmp_path)


def test_a_folder_a_person(tmp_path):
    put(tmp_path, "named/ann/1_c1.png", "named/ann/cam2/1.png", "named/bo/monday/cam02_7.png")
    named = load(tmp_path / "named")
    assert (named.groups.tolist(), named.y.tolist()) == (["ann", "ann", "bo"], [[0, 0], [0, 1], [1, 1]])
    put(tmp_path, "plain/ann/1.png", "plain/ann/2.png", "plain/bo/1.png")
    plain = load(tmp_path / "plain")
    assert plain.y[:, 1].tolist() == [0, 1, 2]
    assert "a camera of its own" in plain.notes[0]
    with pytest.raises(UserError, match="Nothing says whom"):
        load(tmp_path / "plain/ann")


def test_a_mot_sequence_is_cropped(tmp_path):
    frame = Image.new("RGB", (40, 30))
    frame.paste((255, 0, 0), (0, 0, 20, 30))
    for name in ("walk", "walk-copy"):
        for folder in ("img1", "gt"):
            (tmp_path / name / folder).mkdir(parents=True)
        for number in range(1, 13):
            frame.save(tmp_path / name / f"img1/{number:06}.png")
        lines = [
            f"{n},{track},{left},5,8,16,1,-1,-1,-1" for n in (1, 10, 11) for track, left in ((4, 5), (9, 26))
        ]
        (tmp_path / name / "gt/gt.txt").write_text("\n".join([*lines, "12,4,90,5,8,16,1,-1,-1,-1"]))
        (tmp_path / name / "seqinfo.ini").write_text("[Sequence]\nframeRate=1\n")
    dataset = load(tmp_path)
    assert dataset.y.tolist() == [[0, 0], [1, 0], [0, 0], [1, 0], [0, 1], [1, 1]]
    assert dataset.spec.shape == (128, 64, 3)
    assert dataset.x[..., 0].mean(axis=(1, 2)).tolist() == [255, 0] * 3


@pytest.fixture
def archive(tmp_path):
    people = np.repeat(np.arange(120), np.arange(120) % 7 + 2)
    np.savez(tmp_path / "a.npz", x=np.zeros((len(people), 8, 4)), y=people, view=np.arange(len(people)) % 3)
    return tmp_path


@pytest.mark.parametrize(("test", "people"), [(None, 24), ({"fraction": 0.1}, 12), ({"count": 50}, 50)])
def test_every_split_holds_out_whole_people(archive, test, people):
    data = settings(archive, path="a.npz", camera="view", test=test)
    dataset = load_dataset(data, "identities")
    assert dataset.y[:4, 1].tolist() == [0, 1, 2, 0]
    splits, other = (make_splits(dataset, data, ValidationSettings(), seed) for seed in (0, 1))
    (fold,) = splits.folds
    sides = [set(dataset.y[rows, 0]) for rows in (splits.test, fold.train, fold.validation)]
    assert (len(sides[0]), sum(map(len, sides))) == (people, 120)
    assert set(other.test) != set(splits.test)


@pytest.mark.parametrize(
    ("raw", "split", "message"),
    [
        ({"test": {"count": 120}}, "auto", "120 of the 120 people"),
        ({"test": {"count": 119}}, "auto", "too few|too little"),
        ({}, "random", "people who were trained on"),
        ({"group": "view"}, "auto", "Remove 'group'"),
        ({"camera": "vieww"}, "auto", "Did you mean 'view'"),
    ],
)
def test_refusals(archive, raw, split, message):
    data = settings(archive, path="a.npz", **raw)
    with pytest.raises(UserError, match=message):
        make_splits(load_dataset(data, "identities"), data, ValidationSettings(split=split), 0)
