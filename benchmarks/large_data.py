"""Memory and start-up with many small images: `python -m benchmarks.large_data [IMAGES]`. Linux only.

Two local workers each train one network for a few steps and validate it. Memory is the PSS of all three
processes, which counts a shared page once. 5,000 images show what the processes take without the data.
"""

import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from tests.experiments import plan_of
from tinypareto.runners.jobs import Train, Trained
from tinypareto.runners.local import local_workers
from tinypareto.runners.rungs import Rung
from tinypareto.store.records import Trial

SHAPE = (32, 32, 3)
GB = 1024**3


def write_images(path, count):
    words = np.random.default_rng(0).bit_generator.random_raw(count * np.prod(SHAPE) // 8)
    np.savez(path, x=words.view(np.uint8).reshape(count, *SHAPE), y=np.arange(count) % 10)


def processes():
    return [psutil.Process(), *psutil.Process().children()]


def watch(readings, done):
    while not done.wait(0.5):
        readings.append(sum(process.memory_full_info().pss for process in processes()) / GB)


def main(count=600_000):
    readings, done = [0.0], threading.Event()
    watcher = threading.Thread(target=watch, args=(readings, done), daemon=True)
    with tempfile.TemporaryDirectory() as folder, local_workers(2) as pool:
        write_images(path := Path(folder, "images.npz"), count)
        watcher.start()
        started = time.monotonic()
        space = {"family": "tycnn", "kernel": 3, "blocks": 2, "filters": [8, 16]}
        settings = {"task": "classification", "device": "esp32", "space": space, "training": {"steps": 50}}
        plan = plan_of({"data": {"path": str(path)}, **settings})
        plan.overview, plan.sample_files()  # what a run writes before its first trial
        planned, loading = time.monotonic(), len(readings)
        jobs = [
            Train(
                Trial(number=1, params=priced.params, cost=priced.cost), priced.candidate, Rung(0, 1.0), None
            )
            for priced in plan.catalogue.starters[:2]
        ]
        futures = [worker.submit(plan.problem, job) for worker, job in zip(pool(), jobs, strict=True)]
        result, seconds = futures[0].result()
        began = time.monotonic() - seconds
        if not (isinstance(result, Trained) and isinstance(result := futures[1].result()[0], Trained)):
            raise SystemExit(result)
        done.set()
        watcher.join()
        cpu = sum(sum(process.cpu_times()[:2]) for process in processes())
    print(f"{count:,} images, {plan.problem.dataset.x.nbytes / GB:.2f} GB; {cpu:.0f} CPU seconds")
    print(f"loaded in {planned - started:.1f} s; the first trial began {began - planned:.1f} s later")
    print(
        f"it took {seconds:.1f} s, with {len(plan.problem.splits.folds[0].validation):,} images to validate"
    )
    print(f"peak PSS: {max(readings[:loading]):.2f} GB while loading, {max(readings[loading:]):.2f} GB after")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
