"""`export`, `predict` and `evaluate` for regression and range detection, on small real searches."""

import csv
import json

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, mean_absolute_error

import tinypareto
from tests.experiments import ranges
from tests.test_deploying import search
from tinypareto import UserError

QUICK = {"compression": {"quantization": "ptq"}, "validation": {"folds": 1}, "search": {"finalists": 1}}


def searched(folder, values):
    run = tinypareto.run(values | QUICK, out=folder / "run", workers=1, quiet=True)
    return run, run.model_folder(run.front[0].id)


def people(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(5, size=300)
    return y[:, None] + rng.normal(0, 0.8, (300, 6)), y


def regression(folder, x, y, **data):
    np.savez(folder / "data.npz", x=x, y=y)
    values = {"task": "regression", "space": "linear", "device": "esp32", "budget": {"trials": 1}}
    return searched(folder, values | {"data": {"path": str(folder / "data.npz"), **data}})


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    classes = {"empty": [0], "=one": [1], "several": [2, 3]}
    return regression(tmp_path_factory.mktemp("counter"), *people(0), classes=classes)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return searched(folder := tmp_path_factory.mktemp("detector"), ranges(folder))


def walk():
    """Twelve maps of someone who walks away, and is absent from the last. Bins are 5 cm."""
    near = np.arange(12) + 20.0
    y = np.stack([near, near + 6], axis=-1)[:, None]
    y[-1] = np.nan
    inside = (y[..., 0] <= np.arange(40)) & (np.arange(40) < y[..., 1])
    return np.random.default_rng(0).normal(2 * inside[..., None], 0.3, (12, 40, 4)), y


def tracks(predictions):
    return [[person.track for person in found] for found in predictions.people]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("task", ["counter", "detector"])
def test_evaluate_reproduces_the_test_entry_also_on_another_device(task, request, tmp_path):
    run, model = request.getfixturevalue(task)
    entry = json.loads((run.path / "front.json").read_text())["models"][0]
    moved = tinypareto.export(run.path, entry["id"], out=tmp_path / "s3", device="esp32-s3").path
    for folder in (run.model_folder(entry["id"]), moved):
        found = tinypareto.evaluate(folder, run.path / "experiment.yaml")
        assert found.scores == entry["test"] and not found.notes
    assert "95% interval" in search("evaluate", model, run.path / "experiment.yaml").stdout


def test_counts_are_rounded_then_merged_and_scored_as_scikit_learn_does(counter, tmp_path):
    (_, model), (x, y) = counter, people(1)
    found = tinypareto.predict(model, x, out=tmp_path / "out.csv")
    assert np.array_equal(found.counts, np.floor(found.values + 0.5)) and found.values.max() <= 3
    assert np.array_equal(found.indices, np.minimum(found.counts, 2))
    rows = read_csv(tmp_path / "out.csv")
    assert [(float(row["value"]), int(row["count"]), row["class"].lstrip("'")) for row in rows] == list(
        zip(found.values, found.counts, found.labels, strict=True)
    )
    assert {row["class"] for row in rows} == {"empty", "'=one", "several"}
    scored, kept = tinypareto.evaluate(model, x, y), y < 4
    assert scored.scores["mae"] == pytest.approx(mean_absolute_error(y[kept], found.values[kept]))
    confusion = confusion_matrix(np.minimum(y[kept], 2), found.indices[kept])
    assert [list(score.predicted) for score in scored.classes.values()] == confusion.tolist()
    np.savez(tmp_path / "new.npz", x=x, y=y)
    assert tinypareto.evaluate(model, tmp_path / "new.npz") == scored


@pytest.mark.slow
def test_values_that_are_no_counts_have_no_class(tmp_path):
    x, y = people(0)
    _, model = regression(tmp_path, x, y := 0.3 * y - 7)
    found, scored = tinypareto.predict(model, x), tinypareto.evaluate(model, x, y)
    assert found.counts is found.labels is None and not scored.classes
    assert list(found.to_json()["predictions"][0]) == ["sample", "value"]
    assert scored.scores["mae"] == pytest.approx(mean_absolute_error(y, found.values))
    assert "on average" in search("predict", model, tmp_path / "data.npz").stdout


def test_a_walker_has_a_distance_and_one_track(detector, tmp_path):
    (_, model), (x, y) = detector, walk()
    np.savez(tmp_path / "walk.npz", x=x, y=y)
    done = search("predict", model, tmp_path / "walk.npz", "--json", "--out", tmp_path / "out.csv")
    maps = [entry["people"] for entry in json.loads(done.stdout)["predictions"]]
    assert [[person["track"] for person in found] for found in maps] == [[1]] * 11 + [[]]
    distances = [found[0]["distance_m"] for found in maps[:-1]]
    assert distances == pytest.approx((y[:-1, 0].mean(axis=1) - 0.5) * 0.05, abs=0.08)
    *rows, empty = read_csv(tmp_path / "out.csv")
    assert [float(row["distance_m"]) for row in rows] == distances
    assert (empty["sample"], empty["people"], empty["track"]) == ("11", "0", "")
    assert "nobody" in search("predict", model, tmp_path / "walk.npz").stdout
    assert tinypareto.evaluate(model, x, y) == tinypareto.evaluate(model, tmp_path / "walk.npz")
    assert tinypareto.evaluate(model, x[-1:], y[-1:]).scores["mean_iou"] == 1


def test_sequences_follow_groups_and_the_natural_order_of_files(detector, tmp_path):
    (_, model), (x, _) = detector, walk()
    sessions, expected = np.arange(12) // 6, [[1]] * 6 + [[2]] * 5 + [[]]
    np.savez(tmp_path / "walk.npz", x=x, session=sessions)
    assert tracks(tinypareto.predict(model, tmp_path / "walk.npz")) == expected
    assert tracks(tinypareto.predict(model, x, group=sessions)) == expected
    for index, sample in enumerate(x):
        (folder := tmp_path / "maps" / f"day{9 + sessions[index]}").mkdir(parents=True, exist_ok=True)
        np.save(folder / f"map{index}.npy", sample)
    found = tinypareto.predict(model, tmp_path / "maps")
    assert tracks(found) == expected and found.names[-3:].tolist() == [
        f"day10/map{n}.npy" for n in (9, 10, 11)
    ]
    assert tracks(tinypareto.predict(model, x[::5], gate=0.1)) == [[1], [2], [3]]


def test_bad_input_is_refused(counter, detector):
    x, y = walk()
    for call, message in [
        (lambda: tinypareto.predict(detector[1], x, gate=0), "metres above 0"),
        (lambda: tinypareto.predict(counter[1], x, gate=1), "for tracks"),
        (lambda: tinypareto.evaluate(detector[1], x, y * 0.05), "not in metres"),
        (lambda: tinypareto.evaluate(detector[1], x, np.ones(12)), "near and far"),
        (lambda: tinypareto.evaluate(detector[1], x, [[[1, 2]], []]), "one shape"),
        (lambda: tinypareto.evaluate(detector[1], counter[0].path / "experiment.yaml"), "is for regression"),
    ]:
        with pytest.raises(UserError, match=message):
            call()
