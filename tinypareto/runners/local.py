"""Workers as processes on this machine."""

import pickle
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import psutil
from joblib import cpu_count

from tinypareto.runners.jobs import Job, Lost, Outcome, Pool, Problem
from tinypareto.runners.processes import start_module
from tinypareto.runners.sharing import SharingPickler, share

WORKER_BYTES = 1.5 * 1024**3
MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")  # v2 and v1


class LocalWorker:
    """One warm process. When it dies or is spent, a new one takes its place."""

    def __init__(self) -> None:
        self._aborted, self._guard = False, threading.Lock()
        self._courier = ThreadPoolExecutor(1)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the worker)
        self._start()

    def submit(self, problem: Problem, job: Job) -> Future[Outcome]:
        self._aborted = False
        return self._courier.submit(self._run, problem, job)

    def abort(self) -> None:
        self._aborted = True
        self._kill()

    def close(self) -> None:
        self.abort()
        self._courier.shutdown()
        self._reap()
        self._log.close()

    def _start(self) -> None:
        self._problem: Problem | None = None
        self._log.truncate(self._log.seek(0))
        self._process, self._killed = start_module("tinypareto.runners.work", self._log), False

    def _kill(self) -> None:
        with self._guard:
            self._killed = True
            self._process.kill()

    def _run(self, problem: Problem, job: Job) -> Outcome:
        started = time.monotonic()
        try:
            with self._guard:
                if (self._killed or self._process.poll() is not None) and not self._aborted:
                    self._reap()
                    self._start()
        except OSError as error:
            return Lost(f"no worker could start: {error}"), 0
        try:
            return self._exchange(problem, job)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._process.wait()
        return Lost(self._cause_of_death()), time.monotonic() - started

    def _exchange(self, problem: Problem, job: Job) -> Outcome:
        inbox, outbox = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        if fresh := problem is not self._problem:
            share(problem)
        SharingPickler(inbox, pickle.HIGHEST_PROTOCOL).dump((problem if fresh else None, job))
        inbox.flush()
        self._problem = problem
        outcome, spent = pickle.load(outbox)
        if spent:
            self._kill()
        return cast(Outcome, outcome)

    def _cause_of_death(self) -> str:
        if (status := self._process.returncode) == -9:
            return "the worker was killed, perhaps for want of memory"
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"the worker died with status {status}", *last_words])

    def _reap(self) -> None:
        with (
            suppress(OSError),
            self._process,
        ):  # closing the pipe of a dead process fails if bytes were left in it
            pass


@contextmanager
def local_workers(count: int | None) -> Iterator[Pool]:
    """Each has one thread, which is the most efficient and repeats exactly."""
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(LocalWorker())) for _ in range(count or _usual_count())]
        yield lambda: workers


def _usual_count() -> int:
    """One for each core, as far as the memory holds them. A container's quotas count."""
    memory = psutil.virtual_memory().total
    for limit in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            memory = min(memory, int(Path(limit).read_text()))
    return max(1, int(min(cpu_count(), memory / WORKER_BYTES)))
