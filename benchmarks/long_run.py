"""Memory and checkpoints over a long search: `python -m benchmarks.long_run [TRIALS]`.

One real worker trains a different tiny network in each trial, for a few steps.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.experiments import experiment, plan_of
from tinypareto.runners.driver import search
from tinypareto.runners.local import local_workers

SPACE = {
    "family": "tycnn",
    "kernel": [1, 3, 5],
    "blocks": 1,
    "filters": {"min": 2, "max": 40},
    "dropout": {"min": 0, "max": 0.5},
}


def main(trials=1000):
    driver, shown, workers = psutil.Process(), set(), {}

    def watch(run, activity):
        workers.update({child.pid: child.memory_info().rss for child in driver.children()})
        if (count := len(run.trials)) % (trials // 10) == 0 and count not in shown:
            shown.add(count)
            print(
                f"{count:5} trials, {run.record.seconds:4.0f} s: driver {driver.memory_info().rss >> 20} MB, "
                f"worker {workers[max(workers)] >> 20} MB (process {len(workers)}), "
                f"{len(list(run.path.glob('checkpoints/*')))} checkpoints",
                flush=True,
            )

    with tempfile.TemporaryDirectory() as folder, local_workers(1) as pool:
        values = experiment(
            Path(folder),
            space=SPACE,
            training={"steps": 4},
            validation={"folds": 1},
            search={"early_stopping": False, "finalists": 1},
            budget={"trials": trials},
        )
        search(plan_of(values), Path(folder, "run"), pool, time.monotonic(), watch)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
