"""`export`, `predict` and `evaluate`, on the models of a small real search."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

import tinypareto
from tests.constraints.operator_samples import operator_sample
from tinypareto import UserError
from tinypareto.deploy.tflite_writer import pack
from tinypareto.network.opgraph import Tensor

CLASSES = ["<script>", "=1+1", "[/b]\x1b\né"]
EXPERIMENT = {
    "data": {
        "path": "recordings.npz",
        "x": "maps",
        "y": "people",
        "group": "room",
        "rate": 10,
        "classes": dict(zip(CLASSES, ([0], [1], [2, 3]), strict=True)),
    },
    "task": "classification",
    "space": {"family": "tycnn", "blocks": 1, "filters": 6, "kernel": 3},
    "training": {"steps": 60},
    "compression": {"quantization": "ptq"},
    "validation": {"folds": 1},
    "device": "esp32",
    "budget": {"trials": 2},
}


def recordings(seed, count):
    """Label 4 is not selected. Rooms differ in how hard they are."""
    rng = np.random.default_rng(seed)
    people, room = np.arange(count) % 5, np.arange(count) * 10 // count
    maps = rng.normal(size=(count, 8, 8)) * (10 + 60 * (room % 2))[:, None, None] + 30 * people[:, None, None]
    return {
        "maps": (maps + rng.normal(size=(count, 1, 1)) * 8).astype(np.int16),
        "people": people,
        "room": room,
    }


def search(*arguments):
    """The command, which fails if it has imported TensorFlow."""
    code = "import sys; sys.modules['tensorflow'] = None; from tinypareto.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def tflite(path, kind="CONV_2D", shape=(6, 4, 3)):
    path.write_bytes(pack(operator_sample(kind, shape), None))
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    np.savez(folder / "recordings.npz", **recordings(0, 400))
    (folder / "rooms.yaml").write_text(json.dumps(EXPERIMENT))
    return tinypareto.run(folder / "rooms.yaml", out=folder / "run", workers=1, quiet=True)


@pytest.fixture(scope="module")
def model(run):
    return run.model_folder(run.front[0].id)


@pytest.fixture
def new(tmp_path):
    np.savez(tmp_path / "new.npz", **(arrays := recordings(1, 200)))
    return tmp_path / "new.npz", arrays


def test_evaluate_reproduces_the_test_entry_of_every_front_model(run):
    for entry in json.loads((run.path / "front.json").read_text())["models"]:
        done = search("evaluate", run.model_folder(entry["id"]), run.path / "experiment.yaml", "--json")
        found = json.loads(done.stdout)
        assert {key: found[key] for key in entry["test"]} == entry["test"] and not found["notes"]
        predictions = tinypareto.predict(run.model_folder(entry["id"]), run.path / "experiment.yaml")
        assert np.array_equal(predictions.indices, run.predictions(entry["id"])["test"])


def test_another_split_of_the_training_data_is_flagged(run, model):
    data = EXPERIMENT["data"] | {"path": str(run.path.parent / "recordings.npz"), "test": {"fraction": 0.5}}
    assert "trained on some" in tinypareto.evaluate(model, EXPERIMENT | {"data": data}).notes[0]


def test_evaluate_agrees_with_scikit_learn(model, new):
    path, arrays = new
    kept = arrays["people"] < 4
    y, predicted = np.minimum(arrays["people"][kept], 2), tinypareto.predict(model, path).indices[kept]
    found = tinypareto.evaluate(model, path)
    assert found.scores["accuracy"] == accuracy_score(y, predicted) > 0.5
    assert (found.scores["samples"], found.groups, list(found.classes)) == (160, 10, CLASSES)
    precision, recall, _, samples = precision_recall_fscore_support(y, predicted)
    assert [(c.precision, c.recall, c.samples, list(c.predicted)) for c in found.classes.values()] == list(
        zip(precision, recall, samples, confusion_matrix(y, predicted).tolist(), strict=True)
    )


def test_arrays_and_other_names_score_as_the_file_does(model, new, tmp_path):
    path, arrays = new
    expected = tinypareto.evaluate(model, path)
    assert tinypareto.evaluate(model, arrays["maps"], arrays["people"], group=arrays["room"]) == expected
    np.savez(tmp_path / "other.npz", a=arrays["maps"], b=arrays["people"], session=arrays["room"])
    assert tinypareto.evaluate(model, tmp_path / "other.npz", "b", x="a") == expected
    np.savez(tmp_path / "plain.npz", maps=arrays["maps"], people=arrays["people"])
    assert tinypareto.evaluate(model, tmp_path / "plain.npz").groups is None
    one = tinypareto.predict(model, arrays["maps"][7].astype(float))
    assert np.array_equal(one.scores, tinypareto.predict(model, path).scores[7:8])


def test_predictions_as_json_and_csv_keep_names_as_text(model, new, tmp_path):
    done = search("predict", model, new[0], "--json", "--out", tmp_path / "out.csv")
    predictions = json.loads(done.stdout)["predictions"]
    assert len(predictions) == 200 and {row["class"] for row in predictions} == set(CLASSES)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[1] for row in rows] == [row["class"].replace("=", "'=") for row in predictions]
    assert [list(map(float, row[2:])) for row in rows] == [row["scores"] for row in predictions]
    with pytest.raises(UserError, match="left as it is"):
        tinypareto.predict(model, new[0], out=new[0])


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_the_terminal_shows_names_as_text(model, new, command):
    shown = search(command, model, new[0]).stdout
    assert "[/b]\\x1b\\né" in shown and "\x1b" not in shown


def test_bad_data_is_refused(model, new):
    _, arrays = new
    for data, y, message in [
        (arrays["maps"][:, :4], arrays["people"], r"shape \(4, 8\)"),
        (arrays["maps"] / 7, arrays["people"], "raw values"),
        (arrays["maps"], None, "needs its labels"),
        (arrays["maps"], arrays["people"][:9], "one value a sample"),
        (arrays["maps"], arrays["people"] + 50, "none of the model's labels"),
        ([[1], [1, 2]], [0, 1], "one shape"),
        (new[0], "peple", "Did you mean 'people'"),
    ]:
        with pytest.raises(UserError, match=message):
            tinypareto.evaluate(model, data, y)


def test_a_changed_folder_is_refused(model, new, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    manifest = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(manifest | {"preprocess": {}}))
    with pytest.raises(UserError, match="damaged"):
        tinypareto.predict(copy, new[0])
    (copy / "model.tflite").write_bytes((model / "model.tflite").read_bytes()[:-1] + b"\x7f")
    with pytest.raises(UserError, match=r"not the file that model\.json describes"):
        tinypareto.export(copy, out=tmp_path / "out")


def test_export_gives_the_runs_own_project_without_its_data(run, model, tmp_path):
    assert search("export", run.path, model.name, "--out", tmp_path / "a").returncode == 0
    exported, original = contents(tmp_path / "a"), contents(model)
    assert original.keys() - exported.keys() == {"details.json", "predictions.npz"}
    assert {name for name in exported if exported[name] != original[name]} == {"model.json"}
    assert not any(b"private" in content for content in original.values())
    for index, source in enumerate((model, model / "model.tflite", tmp_path / "a")):
        assert contents(tinypareto.export(source, out=tmp_path / str(index)).path) == exported


def test_export_never_overwrites(model, tmp_path, monkeypatch):
    out = tinypareto.export(model, out=tmp_path / "a").path
    tinypareto.export(model, out=out)
    (out / "main" / "main.c").write_text("mine")
    before = contents(tmp_path)
    for taken in (out, out / "README.md"):
        with pytest.raises(UserError, match="left as it is"):
            tinypareto.export(model, out=taken)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    with pytest.raises(UserError, match="current folder"):
        tinypareto.export(model, out=".")
    assert contents(tmp_path) == before


def test_another_device_is_priced_anew_and_scores_the_same(model, new, tmp_path):
    bundle = tinypareto.export(model, out=tmp_path / "s3", device="esp32-s3")
    before, after = (json.loads((folder / "model.json").read_text()) for folder in (model, bundle.path))
    assert (
        after["cost"]["arena_bytes"]
        == tinypareto.cost(bundle.path / "model.tflite", device="esp32-s3").arena_bytes
    )
    assert after["cost"]["latency_ms"] < before["cost"]["latency_ms"] and after["test"] == before["test"]
    assert np.array_equal(*(tinypareto.predict(folder, new[0]).scores for folder in (model, bundle.path)))


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        ("ram: 500", r"its ram is .* over the limit of 500 B"),
        ("cycles_per_instruction: 100000", "fills a window"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(model, tmp_path, profile, reason):
    (tmp_path / "board.yaml").write_text(f"base: esp32\n{profile}")
    with pytest.raises(UserError, match=f"does not fit board.*{reason}"):
        tinypareto.export(model, out=tmp_path / "out", device=str(tmp_path / "board.yaml"))
    assert not (tmp_path / "out").exists()


def test_an_arena_that_would_not_link_is_refused(tmp_path):
    with pytest.raises(UserError, match="links at most 160 KB of static data"):
        tinypareto.export(tflite(tmp_path / "large.tflite", shape=(160, 160, 3)), out=tmp_path / "out")


def test_a_file_that_fails_verification_writes_nothing(tmp_path):
    graph = operator_sample("RELU")
    floats = replace(graph, tensors=tuple(Tensor(t.shape, "float32", scale_count=0) for t in graph.tensors))
    (tmp_path / "float.tflite").write_bytes(pack(floats, None))
    for path, reason in [
        (tmp_path / "float.tflite", "int8"),
        (tflite(tmp_path / "softmax.tflite", "SOFTMAX", (2, 2, 9)), "wrong outputs"),
    ]:
        with pytest.raises(UserError, match=reason):
            tinypareto.export(path, out=tmp_path / "out")
    assert {file.suffix for file in tmp_path.iterdir()} == {".tflite"}


def test_a_bare_bundle_keeps_its_device_and_cannot_predict(tmp_path):
    first = tinypareto.export(tflite(tmp_path / "a.tflite"), out=tmp_path / "a", device="esp32-c3")
    assert tinypareto.export(first.path, out=tmp_path / "b").device.name == "esp32-c3"
    with pytest.raises(UserError, match="no preprocessing"):
        tinypareto.predict(first.path, np.zeros((1, 6, 4, 3)))


def test_a_published_model_gets_its_memory_plan(shared, tmp_path):
    source = shared / "data" / "tflite" / "vww_96_int8.tflite"
    bundle, before = tinypareto.export(source, out=tmp_path / "vww"), tinypareto.cost(source)
    assert before.arena_bytes - bundle.cost.arena_bytes == 73_728 - 55_296
    assert bundle.cost.flash_bytes == (bundle.path / "model.tflite").stat().st_size < before.flash_bytes


def test_bad_input_exits_with_2_and_one_message(run, model, tmp_path):
    for arguments, message in [
        (("export", run.path, model.name[1:], "--out", tmp_path / "out"), f"Did you mean '{model.name}'?"),
        (("export", run.path / "trials.csv", "--out", tmp_path / "out"), "tflite"),
        (("predict", run.path, tmp_path / "none.npz"), "Name one of its models"),
        (("evaluate", model, tmp_path / "none.npz"), "does not exist"),
    ]:
        done = search(*arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (
            2,
            "",
            1,
        ) and message in done.stderr
