"""Searches for the NCS2 with a real worker, and what a user then does with their models."""

import json
import subprocess
import sys

import numpy as np
import pytest

import tinypareto
from tests.experiments import bars, experiment
from tinypareto import UserError
from tinypareto.deploy.ncs2 import backend
from tinypareto.deploy.shipped import Shipped


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ncs2")
    values = experiment(
        folder,
        device="ncs2",
        space={"family": "tycnn", "kernel": 3, "blocks": 1, "filters": 8, "batch_norm": True},
        compression={"quantization": ["ptq", "qat"], "channel_pruning": 0.25},
        validation={"folds": 1, "repeats": 2},
    )
    return tinypareto.run(values, out=folder / "run", workers=1, quiet=True)


def test_the_reported_scores_and_costs_are_the_shipped_files(run):
    assert not run.record.failed_exports and run.record.survey.size == 1
    for model in run.front:
        folder = run.path / "models" / model.id
        assert model.artifacts == (f"models/{model.id}/model.xml", f"models/{model.id}/model.bin")
        assert model.cost.flash_bytes == (folder / "model.bin").stat().st_size
        evaluation = tinypareto.evaluate(folder, run.path / "experiment.yaml")
        assert evaluation.scores == model.test
        assert model.test["accuracy"] == run.details(model.id).float_test["accuracy"]


def test_an_exported_bundle_predicts_by_itself(run, tmp_path):
    bundle, x = tinypareto.export(run.path, run.front[0].id, out=tmp_path / "out"), bars(1)[0]
    np.save(tmp_path / "x.npy", x[0])
    command = [sys.executable, bundle.path / "predictor.py", "--device", "CPU", tmp_path / "x.npy"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    np.testing.assert_allclose(printed["prediction"], Shipped.read(bundle.path).outputs(x)[0], atol=1e-3)


def test_a_model_moves_to_a_slower_host_but_to_no_esp32(run, tmp_path):
    model, profile = run.front[0], tmp_path / "slow.yaml"
    profile.write_text("base: ncs2\nhost_mhz: 600\n")
    moved = tinypareto.export(run.path, model.id, out=tmp_path / "slow", device=str(profile))
    assert moved.cost.latency_ms > model.cost.latency_ms and moved.cost.macs == model.cost.macs
    with pytest.raises(UserError, match="another precision"):
        tinypareto.export(run.path, model.id, out=tmp_path / "chip", device="esp32")
    with pytest.raises(UserError, match="FP16 only"):
        tinypareto.export(tmp_path / "any.tflite", out=tmp_path / "stick", device="ncs2")


def test_without_openvino_nothing_is_trained(tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"tinypareto\[openvino\]"):
        tinypareto.run(experiment(tmp_path, device="ncs2"), out=tmp_path / "run")
    assert not (tmp_path / "run" / "models").exists()
