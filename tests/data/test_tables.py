import numpy as np
import pytest

from tinypareto.data.guess import describe
from tinypareto.data.loading import load_dataset, load_samples
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError

X = np.random.default_rng(0).normal(0, 50, (30, 2)).round(2).astype(np.float32)
LABELS = ["café", "run", "walk"]
CLEAN = "id,time,subject,a,b,label\n" + "".join(
    f"{row},{row / 4},{row % 5},{a:.2f},{b:.2f},{LABELS[row % 3]}\n" for row, (a, b) in enumerate(X)
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def load(folder, text, kind="classes", **keys):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_dataset(DataSettings.parse({"path": folder / "t.csv", **keys}), kind)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        GERMAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        "Trial 4,,,,,\nSaved:,today\n\n" + CLEAN,
        "sep=;\n" + GERMAN,
        CLEAN.replace(",", " , ").replace("label", "LABEL"),
        CLEAN.replace("id,", ",", 1),
        CLEAN.replace("id,", "measurement,", 1),
    ],
    ids=range(11),
)
def test_files_as_people_save_them_give_the_same_data(tmp_path, text):
    dataset = load(tmp_path, text)
    np.testing.assert_array_equal(dataset.x, X)
    assert [dataset.classes[index] for index in dataset.y] == LABELS * 10
    assert dataset.groups.tolist() == list("01234") * 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6.29", "", "line 2, column 'a': an empty cell"),
        ("6.29", "NaN", "line 2, column 'a': 'NaN'"),
        ("6.29", '"1,234"', "thousands"),
        ("6.29", "6,29", "line 2: it has 7 cells"),
        ("run", "Run", "only in case"),
        ("run", "run.", "a full stop"),
        ("run", "", "line 3, column 'label'"),
        ("label", "what", "Name it with 'y'"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, CLEAN.replace(old, new, 1))


def test_labels_take_the_spelling_of_classes(tmp_path):
    dataset = load(tmp_path, CLEAN.replace("run", "RUN", 1), classes=["run", "walk"])
    assert dataset.y.tolist() == [0, 1] * 10


def test_a_table_without_a_header_keeps_its_first_row(tmp_path):
    np.testing.assert_array_equal(load(tmp_path, CLEAN.partition("\n")[2], x=[4, 5], y=6).x, X)


def test_a_sensors_y_axis_is_no_label(tmp_path):
    dataset = load(tmp_path, CLEAN.replace("a,b", "x,y"))
    assert (dataset.spec.columns, dataset.classes) == (("x", "y"), tuple(LABELS))


def test_new_data_is_read_by_the_names_of_its_columns(tmp_path):
    dataset = load(tmp_path, CLEAN)
    (path := tmp_path / "new.csv").write_text("B;extra;A\n1,5;7;2,5\n")
    samples = load_samples(path, DataSettings(path=path), dataset.spec, dataset.classes, None)
    assert samples.x.tolist() == [[2.5, 1.5]]


def test_a_manifest_gives_labels_groups_and_a_test_set(tmp_path):
    (tmp_path / "files").mkdir()
    text = "File;Class;Split;Who\n"
    for row, sample in enumerate(X):
        np.save(tmp_path / f"files/{row}.npy", sample)
        text += f"files\\{row}.npy;{row % 2};{'test' if row >= 20 else 'train'};p{row // 5}\n"
    dataset = load(tmp_path, text, group="who")
    np.testing.assert_array_equal(dataset.x, X)
    assert dataset.y.tolist() == [0, 1] * 15
    assert set(dataset.groups[dataset.given_test]) == {"p4", "p5"}
    with pytest.raises(UserError, match=r"line 2, column 'File'.*is no file"):
        load(tmp_path, text.replace("0.npy", "gone.npy", 1))


def test_a_series_is_told_from_a_sorted_table(tmp_path):
    noise = np.random.default_rng(0).normal(size=2000)
    for values, window in ((noise, None), (np.sin(np.arange(2000) / 9), 128)):
        rows = "".join(f"{value + 9 * (row // 500):.3f},c{row // 500}\n" for row, value in enumerate(values))
        (path := tmp_path / "t.csv").write_text("v,state\n" + rows)
        found = describe(path)
        assert (found["labels"], found["data"]["y"], found["data"].get("window")) == (
            "classes",
            "state",
            window,
        )
