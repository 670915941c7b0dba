"""Workers that look a training up before they run it, so that the runs of a sweep train it once.

A training depends on the data, the fold, the seed and the candidate, and not on the device or the limits.
"""

import json
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from tinypareto.runners.jobs import Job, Outcome, Pool, Problem, Train, Trained, Worker
from tinypareto.store.files import write_file


@dataclass(frozen=True)
class _Reusing:
    worker: Worker
    folder: Path

    def submit(self, problem: Problem, job: Job) -> Future[Outcome]:
        if not isinstance(job, Train):
            return self.worker.submit(problem, job)
        path, future = self.folder / _name(problem, job), Future[Outcome]()
        if path.exists():
            header, _, checkpoint = path.read_bytes().partition(b"\n")
            scores, seconds = json.loads(header)  # the first run's seconds, which forecasts need
            future.set_result((Trained(scores, checkpoint), seconds))
        else:
            self.worker.submit(problem, job).add_done_callback(
                lambda done: future.set_result(_saved(path, done.result()))
            )
        return future

    def abort(self) -> None:
        self.worker.abort()


def reusing(pool: Pool, folder: Path) -> Pool:
    wrapped: dict[Worker, Worker] = {}
    return lambda: [wrapped.setdefault(worker, _Reusing(worker, folder)) for worker in pool()]


def _name(problem: Problem, job: Train) -> str:
    experiment, fold = problem.experiment, problem.splits.folds[job.rung.fold]
    data = experiment.data.model_dump(exclude={"path", "test"})
    settings = (problem.dataset.fingerprint, data, experiment.seed, job.candidate.key, job.rung.share)
    return sha256(
        repr(settings).encode() + fold.train.tobytes() + b"|" + fold.validation.tobytes()
    ).hexdigest()


def _saved(path: Path, outcome: Outcome) -> Outcome:
    result, seconds = outcome
    if isinstance(result, Trained):
        with suppress(OSError):  # the run's own writes report a full disk
            write_file(path, json.dumps([result.scores, seconds]).encode() + b"\n" + result.checkpoint)
    return outcome
