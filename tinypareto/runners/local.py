"""Workers as processes on this machine.

They are plain subprocesses, not `multiprocessing` ones, which would run the user's script again.
"""

import math
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO, cast

from joblib import cpu_count

from tinypareto.runners.jobs import Job, Lost, Outcome, Pool, Problem

WORKER_BYTES = 1.5 * 1024**3


class LocalWorker:
    """One warm process. When it dies, a new one takes its place."""

    def __init__(self) -> None:
        self._aborted, self._guard = False, threading.Lock()
        self._courier = ThreadPoolExecutor(1)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the worker)
        self._start()

    def submit(self, problem: Problem, job: Job) -> Future[Outcome]:
        self._aborted = False
        return self._courier.submit(self._run, problem, job)

    def abort(self) -> None:
        with self._guard:
            self._aborted = True
            self._process.kill()

    def close(self) -> None:
        self.abort()
        self._courier.shutdown()
        self._reap()
        self._log.close()

    def _start(self) -> None:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        self._problem: Problem | None = None
        self._log.truncate(self._log.seek(0))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tinypareto.runners.work"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the driver, which then ends its workers
        )

    def _run(self, problem: Problem, job: Job) -> Outcome:
        started = time.monotonic()
        with self._guard:
            if self._process.poll() is not None and not self._aborted:
                self._reap()
                self._start()
        try:
            return self._exchange(problem, job)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._process.wait()
        return Lost(self._cause_of_death()), time.monotonic() - started

    def _exchange(self, problem: Problem, job: Job) -> Outcome:
        inbox, outbox = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        pickle.dump((None if problem is self._problem else problem, job), inbox, pickle.HIGHEST_PROTOCOL)
        inbox.flush()
        self._problem = problem
        return cast(Outcome, pickle.load(outbox))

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
    """One for each core that a container's quota leaves, as far as the memory holds them."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    return max(1, int(min(cpu_count(), memory / WORKER_BYTES)))
