"""Small experiments, and stand-in workers that let the real driver run without TensorFlow."""

import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from tinypareto.deploy.manifest import MANIFEST, Manifest
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.runners.driver import search
from tinypareto.runners.jobs import Exported, Failed, Train, Trained
from tinypareto.runners.plan import Plan
from tinypareto.settings.document import Document


def bars(count=240, side=12, seed=0, noise=1.0):
    """Maps with a horizontal bar, a vertical bar or neither, anywhere: convolutions beat a linear model."""
    rng = np.random.default_rng(seed)
    x, y = rng.normal(0, noise, (count, side, side)).astype(np.float32), np.arange(count) % 3
    for image, label in zip(x, y, strict=True):
        row, column = rng.integers(side - 4, size=2)
        if label:
            (image if label == 1 else image.T)[row, column : column + 5] += 2.5
    return x, y


def experiment(folder, side=12, **changes):
    path = folder / f"bars{side}.npz"
    if not path.exists():
        x, y = bars(side=side)
        np.savez(path, x=x, y=y)
    return {
        "data": {"path": str(path)},
        "task": "classification",
        "device": "esp32",
        "space": {"family": "tycnn", "kernel": [1, 3, 5], "blocks": [1, 2], "filters": [4, 8]},
        "budget": {"trials": 30},
    } | changes


def ranges(folder, labels=lambda y: y, **changes):
    """Maps of 40 range bins in which up to two people are bright bands."""
    rng = np.random.default_rng(0)
    near = rng.integers([0, 20], [12, 32], (400, 2))
    y = np.stack([near, near + rng.integers(4, 8, near.shape)], axis=-1).astype(float)
    y[rng.random(near.shape) < 0.4] = np.nan
    inside = ((y[..., :1] <= np.arange(40)) & (np.arange(40) < y[..., 1:])).any(axis=1)
    np.savez(folder / "ranges.npz", x=rng.normal(2 * inside[..., None], 1, (400, 40, 4)), y=labels(y))
    return {
        "data": {"path": str(folder / "ranges.npz"), "bin_length": 0.05},
        "task": "range_detection",
        "device": "esp32",
        "space": {"family": "tycnn", "kernel": 5, "blocks": 1, "input_pool": False, "dropout": 0},
        "budget": {"trials": 2},
    } | changes


def plan_of(values):
    return Plan.make(parse_experiment(Document(values)))


class StandIn:
    """Scores rise with MACs. `fails` picks the jobs that fail, and each job takes `seconds`."""

    def __init__(self, fails=lambda job: False, seconds=0.0):
        self.jobs, self._fails, self._seconds, self._thread = [], fails, seconds, ThreadPoolExecutor(1)
        self._aborted = threading.Event()

    def submit(self, problem, job) -> Future:
        self.jobs.append(job)
        self._aborted.clear()
        return self._thread.submit(self._run, problem, job)

    def abort(self):
        self._aborted.set()

    def _run(self, problem, job):
        self._aborted.wait(self._seconds)
        return Failed("it broke") if self._fails(job) else self._result(problem, job), self._seconds

    def _result(self, problem, job):
        trial = job.trial
        if isinstance(job, Train):
            luck = np.random.default_rng(int(job.candidate.key, 16)).uniform(-0.15, 0.05)
            score = min(0.2 + math.log(trial.cost.macs) / 20 + luck, 1) - 0.1 * (1 - job.rung.share)
            return Trained({"accuracy": score, "balanced_accuracy": score}, b"weights")
        manifest = Manifest(
            id=trial.id,
            runtime="tflm",
            params=trial.params,
            validation=trial.validation,
            test={"accuracy": 0.5, "interval": [0.4, 0.6], "samples": 48},
            cost=trial.cost,
            artifacts=(),
            experiment="stand-in",
            device=problem.experiment.target.device,
            task="classification",
            metric="accuracy",
            classes=problem.dataset.classes,
            data={},
            preprocess={},
            rate=None,
            simulated=False,
            quantization="ptq",
            validation_method="",
            test_kernels="",
        )
        return Exported(manifest, {MANIFEST: manifest.model_dump_json()})


def drive(values, out, *workers, watch=lambda run, activity: None):
    workers = workers or [StandIn()]
    return search(plan_of(values), out, lambda: workers, time.monotonic(), watch)
