"""Reports, `predict` and `evaluate` for detection and re-identification, on small real searches."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import tinypareto
from tests.test_deploying_tasks import searched
from tinypareto import UserError
from tinypareto.reports.build import write_reports
from tinypareto.reports.run_view import run_views

LINEAR = {"space": "linear", "device": "esp32", "budget": {"trials": 1}, "training": {"steps": 60}}


def experiment(folder, task, **arrays):
    np.savez(folder / "data.npz", **arrays)
    values = LINEAR | {"task": task, "data": {"path": str(folder / "data.npz")}}
    return *searched(folder, values), values, arrays


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    rng = np.random.default_rng(0)
    x, corners = (
        rng.integers(30, size=(120, 16, 24, 3), dtype=np.uint8),
        rng.integers((18, 10), size=(120, 2)),
    )
    for index, (left, top) in enumerate(corners):
        x[index, top : top + 6, left : left + 6, index % 2] = 255
    y = np.column_stack([corners, corners + 6, np.arange(120) % 2])[:, None]
    return experiment(tmp_path_factory.mktemp("detector"), "detection", x=x, y=y)


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    rng, y = np.random.default_rng(0), np.arange(240) // 6
    x = rng.normal(size=(40, 8, 4, 3))[y] + rng.normal(0, 2, (240, 8, 4, 3))
    return experiment(
        tmp_path_factory.mktemp("embedder"), "reidentification", x=x, y=y, camera=np.arange(240) % 3
    )


@pytest.mark.parametrize("task", ["detector", "embedder"])
def test_evaluate_gives_the_runs_test_and_the_same_for_a_file_and_its_arrays(request, task):
    run, model, values, arrays = request.getfixturevalue(task)
    assert tinypareto.evaluate(model, values).scores == run.front[0].test
    given = tinypareto.evaluate(model, arrays["x"], arrays["y"], camera=arrays.get("camera"))
    assert given == tinypareto.evaluate(model, values["data"]["path"])


def test_boxes_are_in_each_files_own_pixels(detector, tmp_path):
    _, model, _, arrays = detector
    image = Image.fromarray(arrays["x"][0])
    image.save(tmp_path / "a.png")
    image.resize((72, 32), Image.Resampling.NEAREST).save(tmp_path / "b.png")
    small, large = (boxes[0] for boxes in tinypareto.predict(model, tmp_path, threshold=0.01).boxes)
    assert np.allclose(large[2:], np.multiply(small[2:], [3, 2, 3, 2]), atol=3)
    assert tinypareto.predict(model, arrays["x"][:2], threshold=1).boxes == [[], []]
    with pytest.raises(UserError, match="threshold of 40"):
        tinypareto.predict(model, arrays["x"], threshold=40)


def test_the_report_counts_each_object_and_each_box_once(detector):
    run = run_views([detector[0]])[0]
    view = run.models[0]
    details = run.task.details(view, run.models)
    reported = view.model.decoder().reported(view.predictions["validation"]).sum()
    for tallies in (details["classes"], details["sizes"]):
        found, missed, false = np.sum([tally[1:4] for tally in tallies], axis=0)
        assert (found + missed, found + false) == (len(view.samples["validation"]), reported)
    assert np.mean([tally.precision for tally in details["classes"]]) == pytest.approx(view.score)


def test_embeddings_are_unit_vectors_and_missing_cameras_are_noted(embedder):
    _, model, _, arrays = embedder
    found = tinypareto.predict(model, arrays["x"])
    assert np.allclose(np.linalg.norm(found.embeddings, axis=1), 1)
    assert (
        json.loads(json.dumps(found.to_json()))["predictions"][1]["embedding"] == list(found.table())[2][1:]
    )
    assert "a camera of its own" in tinypareto.evaluate(model, arrays["x"], arrays["y"]).notes[-1]


def test_a_report_for_the_stick_has_none_of_the_chips_words(embedder, tmp_path):
    run = embedder[0]
    stick = {"runtime": "openvino"}
    models = tuple(model.model_copy(update=stick) for model in run.models)
    write_reports(replace(run, record=run.record.model_copy(update=stick), models=models), tmp_path)
    page = re.sub(
        r"<script.*?</script>|data:image[^\"]*", "", (tmp_path / "report.html").read_text(), flags=re.S
    )
    text = page + "".join((tmp_path / name).read_text() for name in ("report.md", "trials.csv"))
    assert "FP16" in text and "Scores by camera" in text
    assert not re.findall(r"int8|\barena\b|\.tflite|ESP-IDF|[Qq]uantized", text)
