"""How busy the driver keeps many workers: `python -m benchmarks.many_workers [WORKERS [JOB_S [RUN_S]]]`.

The workers sleep and make up a score. All else is real: the demo's space, the default strategy, the store,
the progress log and trials.csv. Jobs of 0 s show the ceiling.
"""

import sys
import tempfile
import time
from contextlib import suppress
from io import StringIO
from pathlib import Path

import numpy as np
from rich.console import Console

from tests.experiments import StandIn
from tinypareto.api.searching import _search
from tinypareto.experiment.edits import overridden
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.runners.jobs import Trained
from tinypareto.settings.document import Document
from tinypareto.store.folder import Run

EXAMPLE = Path(__file__).parents[1] / "examples" / "counting.yaml"
CHECKPOINT = bytes(100_000)


class Sleeper(StandIn):
    def __init__(self, seconds, starts):
        super().__init__(seconds=seconds)
        self._starts = starts

    def _run(self, problem, job):
        self.jobs.clear()
        self._starts.append((time.monotonic(), time.process_time()))
        return super()._run(problem, job)

    def _result(self, problem, job):
        result = super()._result(problem, job)
        return Trained(result.scores, CHECKPOINT) if isinstance(result, Trained) else result


def main(count=256, job_seconds=30, seconds=300):
    starts = []
    workers = [Sleeper(job_seconds, starts) for _ in range(count)]

    def pool():
        if starts and time.monotonic() > starts[0][0] + seconds:
            raise TimeoutError
        return workers

    experiment = parse_experiment(overridden(Document.read(EXAMPLE), {"budget": "24h"}))
    with tempfile.TemporaryDirectory() as folder:
        with suppress(TimeoutError):
            _search(Console(file=StringIO()), experiment, Path(folder), pool, time.monotonic())
        trials = len(Run.read(Path(folder)).trials)
    wall, cpu = (np.array(starts) - starts[0]).T
    busy = np.clip(seconds - wall, 0, job_seconds).sum() / (count * seconds)
    print(f"{count} workers, {trials} trials, {len(wall)} jobs: {busy:.1%} busy from the first job on")
    for number, part in enumerate(np.array_split(np.arange(len(wall)), 4), 1):
        rate, cost = len(part) / np.ptp(wall[part]), np.ptp(cpu[part]) / len(part)
        print(f"quarter {number} of the jobs: {rate:.1f} a second, {1000 * cost:.1f} ms of CPU each")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
