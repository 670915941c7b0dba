import numpy as np
import pytest
from PIL import Image

from tinypareto.data.loading import load_dataset, load_samples
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError


def put(root, name, color=(10, 20, 30), mode="RGB", size=(6, 4)):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, color).save(root / name, "PNG")


def load(root, **raw):
    return load_dataset(DataSettings.parse({"path": "."} | raw).anchored(root))


def test_images_as_people_keep_them(tmp_path):
    put(tmp_path, "train/a.PNG")
    put(tmp_path, "train/grey.png", 77, "L")
    put(tmp_path, "train/large.png", size=(30, 30))
    put(tmp_path, "truck/clear.png", (0, 0, 0, 0), "RGBA")
    put(tmp_path, "truck/deeper/b.png")
    put(tmp_path, ".thumbnails/c.png")
    upright = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "truck/turned.png", exif=exif)
    for stray in (".DS_Store", "truck/._b.png", "truck/notes.txt"):
        (tmp_path / stray).write_text("stray")
    dataset = load(tmp_path)
    assert (dataset.classes, dataset.y.tolist()) == (("train", "truck"), [0, 0, 0, 1, 1, 1])
    assert (dataset.x.dtype, dataset.spec.shape, dataset.given_test) == (np.uint8, (4, 6, 3), None)
    images = dict(zip(dataset.names, dataset.x, strict=True))
    assert (images["train/grey.png"] == 77).all()
    assert (images["train/large.png"] == (10, 20, 30)).all()
    assert (images["truck/clear.png"] == 255).all()
    assert np.array_equal(images["truck/turned.png"], upright)
    assert load(tmp_path, color="grey").spec.shape == (4, 6, 1)


def test_grey_stays_grey_and_keeps_its_depth(tmp_path):
    for name in "ab":
        put(tmp_path, f"plain/{name}/1.png", 9, "L")
        put(tmp_path, f"deep/{name}/1.png", 40_000, "I;16")
    assert load(tmp_path / "plain").spec.shape == (4, 6, 1)
    assert load(tmp_path / "plain", color="rgb").spec.shape == (4, 6, 3)
    assert (load(tmp_path / "deep").x == 40_000).all()
    put(tmp_path, "deep/a/2.png")
    with pytest.raises(UserError, match="has 8 bits"):
        load(tmp_path / "deep")


@pytest.fixture
def parts(tmp_path):
    for part in ("train", "val", "test"):
        for label in "ab":
            put(tmp_path, f"{part}/{label}/1.png")
    return tmp_path


def sides(dataset):
    return dataset.names[~dataset.given_test].tolist(), dataset.names[dataset.given_test].tolist()


def test_the_layout_gives_the_test_set(parts):
    data, test = sides(load(parts))
    assert data == ["train/a/1.png", "train/b/1.png", "val/a/1.png", "val/b/1.png"]
    assert test == ["test/a/1.png", "test/b/1.png"]
    drawn = load(parts, test={"fraction": 0.3})
    assert (drawn.given_test, drawn.names.tolist()) == (None, data)


def test_a_test_folder_inside_the_data_is_not_trained_on(parts):
    assert sides(load(parts, test={"path": "val"})) == (
        ["train/a/1.png", "train/b/1.png"],
        ["val/a/1.png", "val/b/1.png"],
    )
    with pytest.raises(UserError, match="is the training data too"):
        load(parts / "train", test={"path": "."})


def test_tiny_imagenet_reads_only_the_selected_classes(tmp_path):
    for index, label in enumerate(("n01", "n02", "n03")):
        put(tmp_path, f"train/{label}/images/{label}_0.JPEG")
        put(tmp_path, f"val/images/val_{index}.JPEG", (index,) * 3)
        (tmp_path / f"train/{label}/{label}_boxes.txt").write_text("")
    put(tmp_path, "test/images/test_0.JPEG")
    (tmp_path / "val/val_annotations.txt").write_text(
        "val_0.JPEG\tn03\t0\t0\t9\t9\nval_1.JPEG\tn01\t0\t0\t9\t9\nval_2.JPEG\tn02\t0\t0\t9\t9\n"
    )
    (tmp_path / "train/n02/images/n02_0.JPEG").write_text("broken")
    dataset = load(tmp_path, classes=["n01", "n03"])
    assert dataset.y.tolist() == [0, 1, 1, 0]
    assert dataset.x[dataset.given_test, 0, 0, 0].tolist() == [0, 1]
    with pytest.raises(UserError, match=r"Cannot read the image .*n02_0"):
        load(tmp_path)


def test_arrays_by_class(tmp_path):
    for index, label in enumerate("ab"):
        (tmp_path / label).mkdir()
        np.save(tmp_path / label / "1.npy", np.full((5, 8), index * 1j, np.complex64))
    dataset = load(tmp_path, axes=["sample", "time", "range"])
    assert (dataset.spec.axes, dataset.x[:, 0, 0].tolist()) == (("time", "range"), [0, 1j])
    np.save(tmp_path / "b/2.npy", np.zeros((6, 8), np.complex64))
    with pytest.raises(UserError, match=r"2\.npy is complex with the shape \(6, 8\)"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"group": "day"}, "A folder has no groups"),
        ({"group": "folder"}, "Not every sample is in a recording's folder"),
        ({"test": {"groups": [1]}}, "no 'group'"),
        ({"classes": "a"}, "at least two"),
        ({"camera": "view"}, "applies to re-identification"),
        ({"classes": ["a", "bb"]}, "Did you mean 'b'"),
        ({"path": "train/a"}, "a folder a class"),
        ({"path": "train/a/1.png"}, "Give a folder"),
    ],
)
def test_refusals(parts, raw, message):
    with pytest.raises(UserError, match=message):
        load(parts, **raw)


def test_new_images_become_like_the_training_images(parts):
    settings = DataSettings(path=parts, color="grey")
    dataset = load_dataset(settings)
    put(parts, "new/large.png", size=(50, 40))

    def new(name, labelled):
        return load_samples(
            parts / name, settings, dataset.spec, dataset.classes, "classes" if labelled else None
        )

    assert np.array_equal(new("new/large.png", False).x, dataset.x[:1])
    assert new("new", False).names.tolist() == ["large.png"]
    assert new("val", True).y.tolist() == [0, 1]
    with pytest.raises(UserError, match="has no label"):
        new("new/large.png", True)


def test_folders_within_a_class_are_groups_where_there_are_enough(tmp_path):
    for label in "ab":
        for day in ("mon", "tue"):
            put(tmp_path, f"{label}/{day}/images/1.png")
    assert (load(tmp_path).groups, load(tmp_path).found_groups) == (None, "folder")
    assert load(tmp_path, group="folder").groups.tolist() == ["mon", "tue"] * 2
    assert load(tmp_path, test={"groups": "tue"}).given_test.tolist() == [False, True] * 2
    for label in "ab":
        put(tmp_path, f"{label}/wed/1.png")
    assert load(tmp_path).groups.tolist() == ["mon", "tue", "wed"] * 2
