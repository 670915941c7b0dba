import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from tinypareto.data.loading import load_dataset, load_samples
from tinypareto.data.readers.mot import read_tracks
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.splits import make_splits, repeated_split
from tinypareto.errors import UserError

BOX = [4, 2, 12, 10]  # in an image of 20 x 16
YOLO = "0.4 0.375 0.4 0.5"


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, newline="")


def image(file, size=(20, 16), seed=None):
    file.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(list((seed or "/".join(file.parts[-4:])).encode()))
    Image.fromarray(rng.integers(0, 255, size[::-1], np.uint8)).save(file)


def coco(file, boxes, categories=("cat", "dog"), size=(20, 16), **extra):
    """`boxes` gives each file name its rows of category and bbox."""
    document = {
        "images": [{"id": name, "file_name": name, "width": size[0], "height": size[1]} for name in boxes],
        "categories": [{"id": index, "name": name} for index, name in enumerate(categories)],
        "annotations": [
            {"image_id": name, "category_id": categories.index(category), "bbox": bbox, **extra}
            for name, own in boxes.items()
            for category, *bbox in own
        ],
    }
    write(file, json.dumps(document))


def recording(folder, frames=4):
    for frame in range(frames):
        image(folder / f"images/{frame}.png")
        write(folder / f"labels/{frame}.txt", f"0 {YOLO}")


def settings(root, **raw):
    return DataSettings.parse({"path": "."} | raw).anchored(root)


def load(root, **raw):
    return load_dataset(settings(root, **raw), "boxes")


def split(root, seed=0, **raw):
    dataset = load(root, **raw)
    return dataset, make_splits(dataset, settings(root, **raw), ValidationSettings(), seed)


def rows(dataset):
    return {
        name: own[np.isfinite(own[:, 0])].round(3).tolist()
        for name, own in zip(dataset.names, dataset.y, strict=True)
    }


@pytest.mark.parametrize(
    ("labels", "images", "name"),
    [
        ("_annotations.coco.json", ".", "a.png"),
        ("annotations/instances_train2017.json", "train2017", "a.png"),
        ("annotations/instances_default.json", "images/default", "a.png"),
        ("result.json", "images", "C:\\old\\a.png"),
    ],
)
def test_coco_layouts(tmp_path, labels, images, name):
    image(tmp_path / images / "a.png")
    coco(tmp_path / labels, {name: [("dog", 4, 2, 8, 8)]})
    write(tmp_path / "notes.json", "[1]")
    for path in (".", labels):
        dataset = load(tmp_path, path=path)
        assert (dataset.classes, dataset.y.tolist(), dataset.y.dtype) == (("dog",), [[[*BOX, 0]]], np.float32)


def test_categories_are_joined_by_name_and_boxes_follow_the_image(tmp_path):
    for name in ("a", "b", "crowd"):
        image(tmp_path / f"{name}.png")
    image(tmp_path / "large.png", (40, 64))
    write(tmp_path / "a.txt", f"7 {YOLO}")
    coco(tmp_path / "1.json", {"a.png": [("dog", 4, 2, 8, 8), ("cat", -3, 9, 8, 30)], "b.png": []})
    coco(tmp_path / "2.json", {"large.png": [("cat", 8, 8, 16, 32)]}, ("bird", "dog", "cat"), (40, 64))
    coco(tmp_path / "3.json", {"crowd.png": [("cat", 4, 2, 8, 8)]}, iscrowd=1)
    dataset = load(tmp_path)
    assert (dataset.classes, dataset.bands.tolist()) == (("cat", "dog"), [1, 0, 0, 0])
    assert rows(dataset) == {
        "a.png": [[*BOX, 1], [0, 9, 5, 16, 0]],
        "b.png": [],
        "crowd.png": [],
        "large.png": [[*BOX, 0]],
    }
    cats = load(tmp_path, classes="cat")
    assert (cats.y.shape, rows(cats)["a.png"]) == ((4, 1, 5), [[0, 9, 5, 16, 0]])
    assert load(tmp_path, classes={"pet": ["cat", "dog"]}).y[0, :, 4].tolist() == [0, 0]
    new = load_samples(tmp_path / "2.json", settings(tmp_path), dataset.spec, ("dog", "cat"), "boxes")
    assert (new.y.tolist(), new.sizes.tolist()) == ([[[*BOX, 1]]], [[40, 64]])
    assert load_samples(tmp_path, settings(tmp_path), dataset.spec, (), None).sizes[-1].tolist() == [40, 64]


@pytest.mark.parametrize("tag", [5, 6, 7, 8])
@pytest.mark.parametrize("upright", [False, True])
def test_a_box_stays_on_its_object_in_a_turned_photo(tmp_path, tag, upright):
    stored, exif = Image.new("L", (20, 16)), Image.Exif()
    stored.paste(255, (3, 2, 12, 7))
    exif[0x0112] = tag
    stored.save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as file:
        seen = ImageOps.exif_transpose(file) if upright else stored
    left, top, right, bottom = seen.getbbox()
    coco(tmp_path / "a.json", {"a.png": [("cat", left, top, right - left, bottom - top)]}, size=seen.size)
    dataset = load(tmp_path)
    assert dataset.y[0, 0, :4] == pytest.approx(Image.fromarray(dataset.x[0, ..., 0]).getbbox())


@pytest.mark.parametrize(
    ("images", "labels", "names", "text"),
    [
        ("train/images", "train/labels", "data.yaml", "names: [cat, dog]"),
        ("images/train", "labels/train", "pets.yml", "names:\n  0: cat\n  1: dog"),
        ("all", "all", "all/classes.txt", "\ufeffcat\r\ndog\r\n"),
    ],
)
def test_yolo_layouts(tmp_path, images, labels, names, text):
    for name in (f"{images}/a.png", f"{images}/empty.png", "unlabelled/b.png"):
        image(tmp_path / name)
    write(tmp_path / labels / "a.txt", f"\ufeff1\t{YOLO}\r\n\r\n0 0.2 0.125 0.6 0.3 0.3 0.625")
    write(tmp_path / names, text)
    dataset = load(tmp_path)
    assert dataset.classes == ("cat", "dog")
    assert rows(dataset) == {f"{images}/a.png": [[*BOX, 1], [*BOX, 0]], f"{images}/empty.png": []}


def test_the_layout_gives_the_test_set(tmp_path):
    for part in ("train", "valid", "test"):
        recording(tmp_path / part, 1)
    write(tmp_path / "test/labels/0.txt", f"0 {YOLO}\n0 {YOLO}")
    dataset = load(tmp_path)
    assert (dataset.names[dataset.given_test].tolist(), dataset.y.shape) == (["test/images/0.png"], (3, 2, 5))
    assert load(tmp_path, test={"path": "valid"}).names.tolist() == [
        "train/images/0.png",
        "valid/images/0.png",
    ]
    write(tmp_path / "test/labels/0.txt", f"1 {YOLO}")
    with pytest.raises(UserError, match="category '1', which the training data lacks"):
        load(tmp_path)


def test_recordings_are_groups_and_copies_join_them(tmp_path):
    for name in "abcdef":
        recording(tmp_path / name / "test")
        Image.new("L", (20, 16)).save(tmp_path / name / "test/images/blank.png")
    for name in "ab":
        image(tmp_path / name / "test/images/0.png", seed="same")
    dataset, splits = split(tmp_path)
    assert (set(dataset.groups), splits.method) == ({"a+b", *"cdef"}, "4 folds of whole groups")
    assert not set(dataset.groups[splits.test]) & set(dataset.groups[splits.development])
    for name in ("a", "a+b"):
        named = load(tmp_path, test={"groups": [name]})
        assert {file[0] for file in named.names[named.given_test]} == {"a", "b"}
    counted, splits = split(tmp_path, test={"count": 2})
    assert len(set(counted.groups[splits.test])) == 2
    assert load(tmp_path, group=False).groups is None


def test_too_few_recordings_are_split_in_blocks_without_copies(tmp_path):
    for name in "ab":
        recording(tmp_path / name, 11 if name == "b" else 10)
    image(tmp_path / "a/images/0.png", seed="same")
    image(tmp_path / "b/images/10.png", seed="same")
    dataset, splits = split(tmp_path)
    assert dataset.names[splits.test].tolist() == [f"{name}/images/{n}.png" for name in "ab" for n in (8, 9)]


def test_a_mot_sequence_is_split_in_blocks(tmp_path):
    for frame in range(1, 41):
        image(tmp_path / f"img1/{frame}.png")
    lines = [f"{frame},3,5,3,8,8,1,1,0.9" for frame in range(2, 41)] + [
        "1,4,5,3,8,8,0,1,1",
        "1,5,5,3,8,8,1,7,1",
    ]
    write(tmp_path / "gt/gt.txt", "\n".join(lines))
    assert read_tracks(tmp_path / "gt/gt.txt").tolist() == [[frame, 3, *BOX] for frame in range(2, 41)]
    dataset, splits = split(tmp_path, path="gt/gt.txt")
    assert (dataset.classes, list(rows(dataset).values())[:2]) == (("person",), [[], [[*BOX, 0]]])
    assert splits.test.tolist() == list(range(32, 40))
    repeats = [repeated_split(dataset, settings(tmp_path), 0, number) for number in range(4)]
    assert all((np.diff(fold.validation) == 1).all() for fold in (*splits.folds, *repeats))
    assert len({fold.validation[0] for fold in repeats}) > 1
    assert "contiguous blocks" in splits.warnings[0]


def test_arrays(tmp_path):
    x = np.zeros((2, 16, 20), np.uint8)
    y = np.array([[[0] * 5, [*BOX, 7]], [[4, 2, 30, 10, 3], [np.nan] * 5]])
    np.savez(
        tmp_path / "a.npz", x=x, y=y, plain=y[..., :4], sized=y[..., [2, 3, 0, 1]], shares=y[..., :4] / 30
    )
    dataset = load(tmp_path, path="a.npz")
    assert (dataset.classes, rows(dataset)) == (("3", "7"), {"0": [[*BOX, 1]], "1": [[4, 2, 20, 10, 0]]})
    assert load(tmp_path, path="a.npz", y="plain").classes == ("object",)
    for name, message in {"sized": "not its width", "shares": "not in shares", "x": "4 or 5"}.items():
        with pytest.raises(UserError, match=message):
            load(tmp_path, path="a.npz", y=name)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.json", {"0.png": [("cat", 0.1, 0.1, 0.5, 0.5)]}, "shares of the image"),
        ("a.json", {"lost.png": []}, "'lost.png', but no such image"),
        ("a.json", {"0.png": [("cat", 4, 2, -3, 8)]}, "size is negative"),
        ("a.json", {"0.png": [("cat", 400, 200, 30, 80)]}, "outside their image"),
        ("a.json", {"0.png": [("cat", 4, 2)]}, "not in COCO's format"),
        ("a.json", '{"images": [', "not valid JSON"),
        ("labels/0.txt", "0 8 6 8 8", "Line 1 .* looks like pixels"),
        ("labels/0.txt", "\n0 0,4 0,3 0,4 0,5", "Line 2 .* A YOLO label"),
        ("labels/0.txt", "0 nan 0.5 0.5 0.5", "no number"),
        ("labels/0.txt", "", "No image to train on has a box"),
        ("labels/lost.txt", "", "no such image"),
        ("data.yaml", "names: {1: dog}", "has the class 0"),
        ("gt/gt.txt", "2,1,5,3,8,8", "frame 2"),
        ("gt/gt.txt", "1,1,,3,8,8,1,-1,-1,-1", "A MOT label"),
        ("gt/gt.txt", "frame,id", "A MOT label"),
    ],
)
def test_refusals(tmp_path, file, content, message):
    recording(tmp_path, 1)
    (write if isinstance(content, str) else coco)(tmp_path / file, content)
    with pytest.raises(UserError, match=message):
        load(tmp_path)
