"""Whole searches, with real workers, as a user runs them."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import tinypareto
from tests.experiments import bars, experiment
from tinypareto.settings.document import to_yaml
from tinypareto.store.folder import Run

SEARCH = str(Path(sys.executable).with_name("search"))
QUICK = {
    "space": {"family": "tycnn", "kernel": 3, "blocks": 1, "filters": [4, 8, 12], "input_pool": False}
    | {"avg_pool": [False, True], "batch_norm": True},
    "training": {"steps": 120},
    "validation": {"folds": 2},
    "budget": {"trials": 4},
}


def command(*arguments, folder):
    return subprocess.run([SEARCH, *arguments], cwd=folder, capture_output=True, text=True)


def with_test_file(folder, labels=lambda y: y):
    x, y = bars(300, seed=1)
    np.savez(folder / "test.npz", x=x, y=labels(y))
    values = experiment(folder, **QUICK)
    values["data"]["test"] = {"path": str(folder / "test.npz")}
    return values


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    (folder / "bars.yaml").write_text(to_yaml(with_test_file(folder)))
    done = command("run", "bars.yaml", "--workers", "1", folder=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "runs" / "bars", done.stdout


def test_a_run_prints_its_front_and_writes_the_contracts_files(searched):
    out, printed = searched
    front = json.loads((out / "front.json").read_text())
    assert (front["format"], front["device"]) == (1, "esp32")
    assert front["models"][0]["test"]["accuracy"] > 0.75
    for model in front["models"]:
        assert set(model) == {"id", "runtime", "params", "validation", "test", "cost", "artifacts"}
        assert all((out / name).is_file() for name in model["artifacts"])
        assert model["id"] in printed
    assert "majority" in printed
    with (out / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["family"] for row in rows] == ["linear", "tycnn", "tycnn", "tycnn"]
    assert {row["id"] for row in rows if row["on_front"] == "true"} == {m["id"] for m in front["models"]}


def test_each_score_and_cost_is_the_files(searched):
    """Recomputed with NumPy and the runtimes alone. The statistics are those of the training file."""
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    (train, _), (x, y) = bars(), bars(300, seed=1)
    x = (x - train.mean(dtype=float)) / train.std(dtype=float)
    for model in json.loads((searched[0] / "front.json").read_text())["models"]:
        content = (searched[0] / model["artifacts"][0]).read_bytes()
        litert = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        scale, zero_point = litert.get_input_details()[0]["quantization"]
        micro = runtime.Interpreter.from_bytes(content, arena_size=model["cost"]["host_arena_bytes"])
        predicted = []
        for sample in np.clip(np.round(x / scale) + zero_point, -128, 127).astype(np.int8):
            micro.set_input(sample[None, ..., None], 0)
            micro.invoke()
            predicted.append(micro.get_output(0).argmax())
        assert np.mean(predicted == y) == model["test"]["accuracy"]
        assert len(content) == model["cost"]["flash_bytes"]


def test_the_test_labels_change_no_model(searched, tmp_path):
    values = with_test_file(tmp_path, np.random.default_rng(0).permutation)
    run, original = tinypareto.run(values, out=tmp_path / "run", workers=1, quiet=True), Run.read(searched[0])

    def files(run):
        return [(m.id, m.validation, (run.path / m.artifacts[0]).read_bytes()) for m in run.front]

    assert files(run) == files(original)
    assert run.front[0].test["accuracy"] < 0.45


def test_shuffled_labels_score_at_chance(tmp_path):
    x, y = bars(1500)
    np.savez(tmp_path / "bars12.npz", x=x, y=np.random.default_rng(0).permutation(y))
    run = tinypareto.run(experiment(tmp_path, **QUICK), out=tmp_path / "run", quiet=True)
    # Three standard errors of 300 samples.
    assert [model.test["accuracy"] for model in run.front] == pytest.approx(
        [1 / 3] * len(run.front), abs=0.082
    )


def children(pid):
    return [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start(folder, *arguments):
    (folder / "x.yaml").write_text(to_yaml(experiment(folder, **QUICK)))
    line = [SEARCH, "run", "x.yaml", "--out", "run", "--workers", "2", *arguments]
    return subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("blow", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_a_killed_search_leaves_no_worker_and_resumes_with_nothing_lost(tmp_path, blow):
    out = tmp_path / "run"
    with start(tmp_path) as driver:
        wait_for(lambda: any(out.glob("models/m*")))
        workers = children(driver.pid)
        driver.send_signal(blow)
        assert "Traceback" not in driver.stderr.read()
    assert len(workers) == 2
    wait_for(lambda: not any(map(alive, workers)), seconds=10)
    before = [trial for trial in Run.read(out).trials if trial.state != "unfinished"]
    models = {path: path.stat().st_mtime_ns for path in out.glob("models/m*/*")}

    with start(tmp_path, "--budget", "{trials: 6}") as driver:
        assert driver.stderr.read() == ""
    after = Run.read(out).trials
    assert [after[trial.number] for trial in before] == before
    assert (driver.returncode, len(after)) == (0, 6)
    assert {trial.state for trial in after} <= {"complete", "stopped"}
    assert {path: path.stat().st_mtime_ns for path in models} == models


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_a_dead_worker_costs_no_trial(tmp_path):
    with start(tmp_path) as driver:
        wait_for(lambda: any(tmp_path.glob("run/checkpoints/*.npz")))
        os.kill(children(driver.pid)[0], signal.SIGKILL)
        assert driver.stderr.read() == ""
    run = Run.read(tmp_path / "run")
    assert (driver.returncode, len(run.trials)) == (0, 4)
    assert {trial.state for trial in run.trials} <= {"complete", "stopped"}
    assert run.front


def test_check_prints_json_alone(tmp_path):
    (tmp_path / "x.yaml").write_text(to_yaml(experiment(tmp_path)))
    overview = json.loads(
        command("check", "x.yaml", "--json", "--set", "space.kernel=3", folder=tmp_path).stdout
    )
    assert (list(overview["knobs"]), overview["survey"]["fitting"]) == (["blocks", "filters"], 4)
    assert overview["data"]["test"] == [16, 16, 16]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "Cannot read absent.yaml"),
        (["run", "x.yaml", "--budget", "soon"], "3min"),
        (["run", "x.yaml", "--set", "seed"], "KEY=VALUE"),
        (["run", "x.yaml", "--set", "constraints.ram=1KB"], "no network in the space fits"),
        (["check", "x.yaml", "--set", "data.y=label"], "has no array 'label'"),
        (["cost", "x.yaml"], "--set space.kernel=VALUE"),
        (["cost", "bars12.npz"], "tflite"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(tmp_path, arguments, message):
    (tmp_path / "x.yaml").write_text(to_yaml(experiment(tmp_path)))
    done = command(*arguments, folder=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not (tmp_path / "runs").exists()


def test_the_light_commands_never_import_tensorflow(tmp_path):
    values = experiment(tmp_path, space={"family": "mlp"})
    script = f"import sys, tinypareto as t; t.check({values}); t.cost({values}); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"tensorflow", "optuna"} & set(modules.split())


@pytest.mark.slow
def test_one_worker_gives_the_same_files_across_kills(tmp_path):
    (tmp_path / "x.yaml").write_text(to_yaml(experiment(tmp_path, **QUICK | {"budget": {"trials": 7}})))
    line = [SEARCH, "run", "x.yaml", "--workers", "1", "--out"]
    subprocess.run([*line, "whole"], cwd=tmp_path, check=True, capture_output=True)
    for trials in (2, 4, 6):
        with subprocess.Popen([*line, "broken"], cwd=tmp_path, stdout=subprocess.DEVNULL) as driver:
            wait_for(lambda: (tmp_path / "broken" / "run.json").exists())
            wait_for(
                lambda least=trials: sum(bool(t.rungs) for t in Run.read(tmp_path / "broken").trials) >= least
            )
            driver.kill()
    subprocess.run([*line, "broken"], cwd=tmp_path, check=True, capture_output=True)
    whole, broken = (
        {
            path.relative_to(out): path.read_bytes()
            for path in [out / "front.json", *out.glob("models/*/*.tflite")]
        }
        for out in (tmp_path / "whole", tmp_path / "broken")
    )
    assert whole == broken
