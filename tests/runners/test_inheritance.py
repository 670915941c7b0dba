"""`start_from`, with real trainings in this process."""

import shutil
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import tinypareto
from tests.experiments import bars, drive, plan_of
from tinypareto.deploy.shipped import Shipped
from tinypareto.errors import UserError
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.runners.inheritance import _dequantized
from tinypareto.runners.work.execute import execute
from tinypareto.runners.work.workbench import Workbench
from tinypareto.settings.document import Document
from tinypareto.store.folder import Run
from tinypareto.training.checkpoint import Checkpoint
from tinypareto.training.parameters import Layout


class Here:
    """A worker without a process of its own."""

    bench = None

    def submit(self, problem, job):
        self.bench = self.bench or Workbench(problem)
        future = Future()
        future.set_result(execute(self.bench, job))
        return future


def starting(model, data, **changes):
    values = {"data": {"path": str(data)}, "task": "regression", "device": "esp32", "budget": {"trials": 2}}
    return values | {"start_from": str(model)} | changes


def searched(folder, values):
    """The folder of the one network of a quick search."""
    quick = {"device": "esp32", "validation": {"folds": 2}, "search": {"rescore": False}}
    run = drive(values | quick | {"budget": {"trials": 2}}, folder, Here())
    return run.model_folder("m001")


@pytest.fixture
def old(tmp_path):
    """A model of a released run folder, and its data."""
    with ZipFile(Path(__file__).parents[1] / "store" / "format_1.zip") as archive:
        archive.extractall(tmp_path)
    x, y = bars(90, 8)
    np.savez(tmp_path / "run" / "bars.npz", x=x, y=y)
    return tmp_path / "run" / "models" / "m002", tmp_path / "run" / "bars.npz"


def other_bars(folder, side=8):
    x, y = bars(90, side, seed=1)
    np.savez(folder / "other.npz", x=x, y=y)
    return folder / "other.npz"


def test_what_the_earlier_model_memorised_validates_at_chance(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 60)), rng.integers(2, size=300)
    np.savez(tmp_path / "noise.npz", x=x, y=y)
    # The same samples in another file, order and number type, which a seed of its own splits anew.
    order = rng.permutation(300)
    np.savez(tmp_path / "copy.npz", x=x[order].astype(np.float32), y=y[order])
    first = {"data": {"path": str(tmp_path / "noise.npz")}, "task": "classification"}
    model = searched(tmp_path / "first", first | {"space": {"family": "mlp", "units": 64, "dropout": 0}})
    plan = plan_of(starting(model, tmp_path / "copy.npz", seed=1, training={"steps": 40}))
    problem, candidate = plan.problem, plan.catalogue.starters[0].candidate

    def accuracy(problem):
        bench, folds = Workbench(problem), problem.splits.folds
        predicted = [bench.fit(candidate, fold.train).predict_float(fold.validation) for fold in folds]
        truth = problem.dataset.y[np.concatenate([fold.validation for fold in folds])]
        return np.mean(np.concatenate(predicted).ravel().round() == truth)

    assert accuracy(problem) < 0.6  # three standard errors above chance
    assert accuracy(replace(problem, origin=replace(problem.origin, lineage=None))) > 0.75


def test_a_pruned_separable_body_computes_what_the_shipped_one_does(tmp_path):
    x, y = bars()
    np.savez(tmp_path / "bars.npz", x=x, y=y)
    space = {"family": "tycnn", "kernel": 3, "blocks": 1, "filters": 8, "depthwise": True, "batch_norm": True}
    first = {"data": {"path": str(tmp_path / "bars.npz")}, "task": "classification", "space": space}
    model = searched(tmp_path / "first", first | {"compression": {"channel_pruning": 0.5}})
    values = starting(model, other_bars(tmp_path, 12), task="classification")
    plan, shipped = plan_of(values), Shipped.read(model)
    (priced,), origin = plan.catalogue.starters, plan.problem.origin
    assert priced.cost.macs == shipped.manifest.cost.macs == tinypareto.cost(values).macs
    assert "none of these samples" in plan.overview.data.warnings[-1]
    assert not plan.baseline.candidate.inherits

    layout = Layout(priced.candidate.architecture)
    head = _dequantized(read_tflite(shipped.model), layout.architecture)
    whole = Checkpoint(layout.join(head | origin.weights), np.zeros(1))
    still = replace(
        priced.candidate,
        recipe=priced.candidate.recipe.model_copy(update={"steps": 1, "learning_rate": 1e-9}),
    )
    fit = Workbench(plan.problem).fit(still, plan.problem.splits.development)
    assert abs(fit.trainer.predict(whole, shipped.preprocess.apply(x)) - shipped.outputs(x)).mean() < 0.02
    for slot, array in origin.weights.items():
        assert layout.split(fit.checkpoint.parameters)[slot] == pytest.approx(array, abs=1e-6)


def test_a_released_model_gets_a_new_head_and_cannot_be_handed_on(old, tmp_path):
    model = searched(tmp_path / "second", starting(*old))
    run = Run.read(tmp_path / "second")
    assert Shipped.read(model).manifest.validation["mae"] < run.record.data.majority_validation["mae"]
    assert run.details(model.name).knobs["start_from"] == str(old[0].resolve())
    with pytest.raises(UserError, match="itself started from"):
        plan_of(starting(model, old[1]))


def test_a_held_out_group_is_unseen_even_in_samples_that_we_lack(old):
    problem = plan_of(starting(*old)).problem
    lineage, groups = problem.origin.lineage, (np.arange(90) // 30).astype(str)
    lineage = replace(lineage, dataset=replace(lineage.dataset, groups=groups), our_marks=lineage.marks[::2])
    unseen = lineage.unseen(replace(problem.dataset, groups=groups[::2]), np.arange(1, 30))
    assert unseen.tolist() == [row for row in lineage.rows if 0 < row < 60]


def test_a_run_resumes_until_the_earlier_model_changes(old, tmp_path):
    values, out = starting(*old, training={"steps": [10, 20]}, task="classification"), tmp_path / "out"
    drive(values, out)
    written = Document.read(out / "experiment.yaml").values
    assert len(drive(written | {"budget": {"trials": 3}}, out).trials) == 3
    details = old[0] / "details.json"
    details.write_text(details.read_text().replace('"training":{}', '"training":{"steps":9}'))
    with pytest.raises(UserError, match=r"start_from\.digest was"):
        drive(values, out)
    with pytest.raises(UserError, match="has changed"):
        drive(written, out)


def test_data_that_moved_is_found_and_data_that_changed_is_refused(old, tmp_path):
    model, data = old
    moved = shutil.move(data, tmp_path / "moved.npz")
    assert "retrained" in tinypareto.check(starting(model, moved)).data.warnings[-1]
    assert "gone or changed" in tinypareto.check(starting(model, other_bars(tmp_path))).data.warnings[-1]
    x, y = bars(90, 8)
    for changed in ({"x": x, "y": 2 - y}, {"x": x[:80], "y": y[:80]}):
        np.savez(moved, **changed)
        with pytest.raises(UserError, match="must be retrained"):
            plan_of(starting(model, moved))


@pytest.mark.parametrize("name", ["model.tflite", "model.json", "details.json", "../../samples.npz"])
def test_a_damaged_or_missing_file_is_a_user_error(old, name):
    (old[0] / name).write_bytes(b"PK\x03\x04 broken")
    with pytest.raises(UserError, match=r"damaged|is not the file"):
        plan_of(starting(*old))
    (old[0] / name).unlink()
    with pytest.raises(UserError, match="m002"):
        plan_of(starting(*old))


def test_settings_at_odds_with_the_model_are_refused(old, tmp_path):
    model, data = old
    for values, message in [
        (starting(model.with_name("m999"), data), "is no model of a run"),
        (starting(*old, start_from=17), "is no path"),
        (starting(model, other_bars(tmp_path, 12)), r"takes inputs of \(8, 8, 1\)"),
        (starting(*old, space="tycnn"), "settles 'space'"),
        (
            starting(*old) | {"data": {"path": str(data), "preprocess": [{"zscore": {"per": "all"}}]}},
            "settles 'preprocess'",
        ),
    ]:
        with pytest.raises(UserError, match=message):
            tinypareto.check(values)
