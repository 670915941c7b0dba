import gc
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.experiments import experiment, plan_of
from tinypareto.data.preprocess import inputs
from tinypareto.runners import sharing
from tinypareto.training.runtime import start_tensorflow

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def sent(value):
    pipe = io.BytesIO()
    sharing.SharingPickler(pipe, pickle.HIGHEST_PROTOCOL).dump(value)
    return pipe.getvalue()


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[70:9:-3, 5:].T, np.asarray])
def test_a_mapped_array_goes_by_its_path(tmp_path, view):
    x = np.random.default_rng(0).normal(size=(100, 90))
    np.save(tmp_path / "x.npy", x)
    message = sent(view(np.load(tmp_path / "x.npy", mmap_mode="r")))
    assert len(message) < 600
    assert np.array_equal(pickle.loads(message), view(x))


def test_what_no_file_holds_goes_whole(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(9))
    changed, mapped = (np.load(tmp_path / "x.npy", mmap_mode=mode) for mode in "cr")
    changed[:] = 1
    assert pickle.loads(sent(changed)).sum() == pickle.loads(sent(mapped[np.arange(9)] + 1)).sum() == 9


@linux
def test_another_process_reads_the_drivers_copy_which_has_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "LEAST_BYTES", 50_000)
    problem = plan_of(experiment(tmp_path)).problem
    x = problem.dataset.x
    sharing.share(problem)
    sharing.share(problem)  # as the second worker does
    assert np.array_equal(problem.dataset.x, x)
    assert len(message := sent(problem.dataset.x)) < 600
    echo = "import pickle, sys; sys.stdout.buffer.write(pickle.load(sys.stdin.buffer).tobytes())"
    assert subprocess.check_output([sys.executable, "-c", echo], input=message) == x.tobytes()
    file = Path(problem.dataset.x.base.filename)
    assert (file.stat().st_nlink, file.stat().st_mode & 0o077) == (0, 0)
    del problem
    gc.collect()
    assert not os.path.lexists(file)


def test_without_proc_each_worker_gets_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "LEAST_BYTES", 50_000)
    monkeypatch.setattr("os.getpid", lambda: "absent")
    problem = plan_of(experiment(tmp_path)).problem
    sharing.share(problem)
    assert np.array_equal(pickle.loads(sent(problem)).dataset.x, problem.dataset.x)


def test_streamed_data_gives_the_same_model_as_held_data(tmp_path, monkeypatch):
    start_tensorflow()
    from tinypareto.runners.work.workbench import Workbench

    plan = plan_of(experiment(tmp_path, training={"steps": 20, "augment": ["shift", "scale", "mixup"]}))
    candidate, fold = plan.catalogue.starters[0].candidate, plan.problem.splits.folds[0]

    def results():
        bench = Workbench(plan.problem)
        paused = bench.fit(candidate, fold.train, share=0.4).checkpoint.to_bytes()
        fit = bench.fit(candidate, fold.train, paused)
        model = fit.export(qat=True)
        predicted = fit.predict_float(fold.validation), fit.predict_shipped(model, fold.validation)
        return type(fit.source(fold.train)), model, np.array(predicted).tolist()

    held = results()
    monkeypatch.setattr(inputs, "HELD_BYTES", 0)
    monkeypatch.setattr(inputs, "BLOCK_BYTES", 100 * 4 * 144)
    assert results() == (inputs.Streamed, *held[1:])
