"""Searching for runtime c, alone and beside TFLite Micro."""

import csv
import json
import shutil
import time
from concurrent.futures import Future

import pytest

import tinypareto
from tests.experiments import StandIn, drive, experiment, plan_of
from tinypareto.errors import UserError
from tinypareto.runners.driver import search
from tinypareto.runners.jobs import Train
from tinypareto.store.folder import Run

BOTH = ["tflm", "c"]
ONE = {"family": "tycnn", "kernel": 5, "blocks": 2, "filters": 16}


def test_pruning_is_priced_in_c_alone(tmp_path):
    def cost(runtime, share):
        values = experiment(tmp_path, space=ONE, compression={"magnitude_pruning": share})
        sheet = tinypareto.cost(values, runtime=runtime)
        assert (
            plan_of(values | {"runtime": runtime}).catalogue.starters[0].cost.flash_bytes == sheet.flash_bytes
        )
        assert max(layer.ram_bytes for layer in sheet.layers) <= sheet.arena_bytes
        return sheet.flash_bytes, sheet.latency_ms, sum(layer.weight_bytes for layer in sheet.layers)

    assert cost("tflm", 0.9) == cost("tflm", 0)
    assert all(pruned < dense for pruned, dense in zip(cost("c", 0.9), cost("c", 0), strict=True))


def test_a_network_that_fits_only_one_runtime_is_searched_in_that_one(tmp_path):
    values = experiment(tmp_path, side=40, space=ONE)
    ram = {runtime: tinypareto.cost(values, runtime=runtime).ram_bytes for runtime in BOTH}
    tight = values | {"constraints": {"ram": ram["c"]}}
    with pytest.raises(UserError, match="no network in the space fits"):
        _ = plan_of(tight).overview
    assert list(plan_of(tight | {"runtime": BOTH}).catalogue.starters[0].runtimes) == ["c"]
    assert list(plan_of(values | {"runtime": BOTH}).catalogue.starters[0].runtimes) == ["c", "tflm"]


@pytest.mark.parametrize("runtime", [[], ["tflm", None], ["c", "openvino"], {"c": 1}, 3])
def test_bad_runtimes_are_refused(tmp_path, runtime):
    with pytest.raises(UserError, match="is no runtime"):
        plan_of(experiment(tmp_path, runtime=runtime))


def test_each_network_is_trained_and_finalized_once(tmp_path):
    values = experiment(tmp_path, runtime=BOTH, device="esp32-s3", objectives=["accuracy", "latency", "ram"])
    run = drive(values | {"budget": {"trials": 6}}, tmp_path / "run", worker := StandIn())
    jobs = [(job.candidate.key, isinstance(job, Train) and job.rung) for job in worker.jobs]
    assert len(set(jobs)) == len(jobs)
    assert [set(trial.runtimes) for trial in run.trials] == [set(BOTH)] * 6


@pytest.mark.slow
def test_one_run_exports_reports_and_resumes_both(tmp_path):
    from tinypareto.runners.work.execute import execute
    from tinypareto.runners.work.workbench import Workbench

    values = experiment(tmp_path, runtime=BOTH, space=ONE, training={"steps": 20}, budget={"trials": 1})
    plan, out = plan_of(values), tmp_path / "run"
    bench = Workbench(plan.problem)

    class Here(StandIn):
        def submit(self, problem, job):
            (future := Future()).set_result(execute(bench, job))
            return future

    workers = [Here()]
    search(plan, out, lambda: workers, time.monotonic(), lambda *_: None)
    shutil.rmtree(out / "models/m000")  # as after a kill between the two folders
    resumed, run = search(plan, out, lambda: workers, time.monotonic(), lambda *_: None), Run.read(out)
    for models in (resumed.models, run.models):
        assert [(model.id, model.runtime) for model in models] == [("m000", "c"), ("m000-tflm", "tflm")]
    assert len({(out / model.artifacts[0]).read_bytes() for model in run.models}) == 1
    assert [model["id"] for model in json.loads((out / "front.json").read_text())["models"]] == ["m000"]
    assert tinypareto.pick(out, runtime="tflm").model.id == "m000-tflm"
    assert "m000-tflm" in tinypareto.report(out).read_text()
    rows = csv.DictReader((out / "trials.csv").read_text().splitlines())
    assert [(row["id"], row["runtime"]) for row in rows] == [("m000", "c"), ("m000-tflm", "tflm")]
