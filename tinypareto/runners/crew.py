"""The workers at their jobs: which are free, which hang, and what becomes of a job whose worker is lost."""

import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from tinypareto.errors import SearchError
from tinypareto.runners.jobs import Failed, Job, Lost, Outcome, Pool, Problem, Repeat, Train, Worker

TURN_SECONDS = 0.5  # the longest wait for an outcome
ATTEMPTS = 3  # a job that loses this many workers is to blame
ABSENCE_SECONDS = 300.0  # without any worker
ABORT_SECONDS = 5.0

# A job hangs once it has taken GRACE_SECONDS and MARGIN times its forecast, beyond the time to start up.
GRACE_SECONDS, MARGIN = 120.0, 20
FIRST_START_SECONDS = 600.0  # for loading and preprocessing, until a job has shown what they take
LENIENCE = 4  # multiplies the limit at each further attempt, in case the job was only slow


@dataclass(frozen=True)
class _Shift:
    worker: Worker
    job: Job
    forecast: float
    began: float  # in `Crew._awake`


class Crew:
    def __init__(self, pool: Pool, problem: Problem) -> None:
        self._pool, self._problem = pool, problem
        self._running: dict[Future[Outcome], _Shift] = {}
        self._aborted: dict[Future[Outcome], Worker] = {}
        self._merit: dict[Worker, float] = {}  # of the workers at present; the greatest gets the next job
        self._losses: Counter[str] = Counter()
        self._slowest_start: float | None = None
        # Seconds in which the driver was there to see. A machine that slept makes no job late.
        self._awake, self._manned, self._looked = 0.0, 0.0, time.monotonic()

    @property
    def size(self) -> int:
        return len(self._merit)

    @property
    def jobs(self) -> list[Job]:
        return [shift.job for shift in self._running.values()]

    def idle(self) -> list[Worker]:
        """First the one that just finished, which has its trial's trace, and last one that was just lost."""
        self._merit = {worker: self._merit.get(worker, 0) for worker in self._pool()}
        self._aborted = {future: worker for future, worker in self._aborted.items() if not future.done()}
        if self._running or self.size > len(self._aborted):
            self._manned = self._awake
        elif self._awake - self._manned > ABSENCE_SECONDS:
            raise SearchError(
                f"There has been no worker for {ABSENCE_SECONDS / 60:.0f} minutes. "
                "Run the same command again to go on."
            )
        taken = {*(shift.worker for shift in self._running.values()), *self._aborted.values()}
        return sorted((w for w in self._merit if w not in taken), key=self._merit.__getitem__, reverse=True)

    @property
    def is_waiting(self) -> bool:
        """Whether a job is under way, or no worker is there to take one."""
        return bool(self._running) or len(self._aborted) >= self.size

    def give(self, worker: Worker, job: Job, forecast: float) -> None:
        self._running[worker.submit(self._problem, job)] = _Shift(worker, job, forecast, self._awake)

    def collect(self) -> tuple[Job, Outcome] | None:
        """Wait a little for a job to end. One that comes back `Lost` deserves another attempt."""
        if futures := [*self._running, *self._aborted]:
            wait(futures, TURN_SECONDS, FIRST_COMPLETED)
        else:
            time.sleep(TURN_SECONDS)
        now = time.monotonic()
        self._awake, self._looked = self._awake + min(now - self._looked, 4 * TURN_SECONDS), now
        for future, shift in self._running.items():
            taken = self._awake - shift.began
            if future.done():
                return self._end(future, future.result(), taken)
            if taken > GRACE_SECONDS and taken > self._limit(shift):
                self._abort(future)
                return self._end(future, (Lost(f"the job hung: no answer in {taken:.0f} s"), taken), taken)
        return None

    def close(self) -> None:
        """Leave the workers free for other jobs, such as those of the pool's next search."""
        for future in self._running:
            if not future.done():
                self._abort(future)
        self._running.clear()
        wait(self._aborted, ABORT_SECONDS)

    def _end(self, future: Future[Outcome], outcome: Outcome, taken: float) -> tuple[Job, Outcome]:
        shift, (result, seconds) = self._running.pop(future), outcome
        lost, name = isinstance(result, Lost), describe(shift.job)
        if shift.worker in self._merit:
            self._merit[shift.worker] = -self._awake if lost else self._awake
        if isinstance(result, Lost):
            self._losses[name] += 1
            if self._losses[name] < ATTEMPTS:
                return shift.job, outcome
            result = Failed(result.cause)
        elif not isinstance(result, Failed):
            self._slowest_start = max(self._slowest_start or 0, taken - seconds)
        del self._losses[name]
        return shift.job, (result, seconds)

    def _limit(self, shift: _Shift) -> float:
        start = FIRST_START_SECONDS if self._slowest_start is None else 3 * self._slowest_start
        lenience: int = LENIENCE ** self._losses[describe(shift.job)]
        return (start + GRACE_SECONDS + MARGIN * shift.forecast) * lenience

    def _abort(self, future: Future[Outcome]) -> None:
        self._aborted[future] = worker = self._running[future].worker
        worker.abort()


def describe(job: Job) -> str:
    """No two jobs under way share a description."""
    if isinstance(job, Repeat):
        return f"{job.trial.id} split {job.number + 1}"
    return f"{job.trial.id} fold {job.rung.fold + 1}" if isinstance(job, Train) else f"{job.trial.id} export"
