"""The driver's side of a cluster.

Ray runs in a relay process, never in the driver. It ends a process whose head is gone, takes over signals and
reads its settings once, and the driver's process may be the user's, with a Ray of its own.
"""

import hashlib
import pickle
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, cast

from tinypareto.errors import SearchError, UserError
from tinypareto.runners.cluster.request import Request
from tinypareto.runners.jobs import Job, Lost, Outcome, Pool, Problem
from tinypareto.runners.local import WORKER_BYTES
from tinypareto.runners.processes import start_module

CONNECT_SECONDS = 120


class ClusterWorker:
    def __init__(self, cluster: "Cluster", slot: int) -> None:
        self._cluster, self._slot = cluster, slot

    def submit(self, problem: Problem, job: Job) -> Future[Outcome]:
        return self._cluster.submit(self._slot, problem, job)

    def abort(self) -> None:
        self._cluster.abort(self._slot)


class Cluster:
    def __init__(self, request: Request) -> None:
        self._address, self._guard, self._connected = request.address, threading.RLock(), threading.Event()
        self._known: dict[int, ClusterWorker] = {}
        self._present: dict[int, ClusterWorker] = {}
        self._running: dict[int, tuple[Future[Outcome], float]] = {}
        self._error: Exception | None = None
        self._problem: Problem | None = None
        self._parts: list[str] = []  # the hashes of what the relay holds
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the cluster)
        self._relay = start_module("tinypareto.runners.cluster", self._log)
        self._inbox, self._outbox = cast(IO[bytes], self._relay.stdin), cast(IO[bytes], self._relay.stdout)
        self._courier, self._listener = (
            ThreadPoolExecutor(1),
            threading.Thread(target=self._listen, daemon=True),
        )
        self._listener.start()
        self._courier.submit(self._send, request)

    def wait(self) -> None:
        if not self._connected.wait(CONNECT_SECONDS):
            raise UserError(
                f"The cluster '{self._address}' started no worker in {CONNECT_SECONDS} s. "
                "See with `ray status` whether other jobs hold its resources."
            )
        self.workers()

    def workers(self) -> Sequence[ClusterWorker]:
        with self._guard:
            if self._error:
                raise self._error
            return list(self._present.values())

    def submit(self, slot: int, problem: Problem, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        with self._guard:
            if self._error:
                future.set_result((Lost(str(self._error)), 0.0))
            else:
                self._running[slot] = future, time.monotonic()
                self._courier.submit(self._dispatch, slot, problem, job)
        return future

    def abort(self, slot: int) -> None:
        self._courier.submit(self._send, ("abort", slot))

    def close(self) -> None:
        self._courier.shutdown(cancel_futures=True)
        with suppress(OSError):  # closing the pipe of a dead process fails if bytes were left in it
            self._inbox.close()
        self._relay.wait()
        self._listener.join()
        self._outbox.close()
        self._log.close()

    def _dispatch(self, slot: int, problem: Problem, job: Job) -> None:
        try:
            if problem is not self._problem:
                self._share(problem)
            self._send(("run", slot, pickle.dumps(job)))
        except Exception as error:  # or the driver would wait for a job that never left
            self._fail(SearchError(f"Cannot send a job to the cluster: {error!r}"))

    def _share(self, problem: Problem) -> None:
        """Each array travels apart under its hash, so that those of the last problem are not sent again."""
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.PickleBuffer(pickle.dumps(problem, 5, buffer_callback=arrays.append))
        parts = [(hashlib.sha256(part.raw()).hexdigest(), part) for part in (rest, *arrays)]
        new = {key: part for key, part in parts if key not in self._parts}
        self._problem, self._parts = problem, [key for key, _ in parts]
        self._send(("share", self._parts, new))

    def _send(self, message: Any) -> None:
        with suppress(OSError):  # the listener learns why the relay is gone
            pickle.dump(message, self._inbox, 5)
            self._inbox.flush()

    def _listen(self) -> None:
        try:
            while True:
                self._receive(pickle.load(self._outbox))
        except (EOFError, pickle.UnpicklingError):
            pass
        except Exception as error:  # or the driver would wait for news that nobody reads
            self._fail(SearchError(f"Cannot read a result from the cluster: {error!r}"))
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        lost = f"Lost the cluster '{self._address}'. Run the same command to resume."
        self._fail(SearchError(" ".join([lost, *(f"Ray's last words: {line:.300}" for line in last_words)])))

    def _receive(self, message: tuple[Any, ...]) -> None:
        if message[0] == "failed":
            return self._fail(message[1])
        with self._guard:
            match message:
                case ["connected"]:
                    self._connected.set()
                case ["joined", slot]:
                    self._present[slot] = self._known.setdefault(slot, ClusterWorker(self, slot))
                case ["left", slot]:
                    del self._present[slot]
                case ["done", slot, outcome] if slot in self._running:
                    self._running.pop(slot)[0].set_result(pickle.loads(outcome))
                case ["lost", slot, cause] if slot in self._running:
                    self._lose(slot, cause)

    def _fail(self, error: Exception) -> None:
        with self._guard:
            self._error = self._error or error
            for slot in list(self._running):
                self._lose(slot, str(self._error))
        self._connected.set()

    def _lose(self, slot: int, cause: str) -> None:
        future, started = self._running.pop(slot)
        future.set_result((Lost(cause), time.monotonic() - started))


@contextmanager
def cluster_workers(address: str, count: int | None, cpus: float = 1, gpus: float = 0) -> Iterator[Pool]:
    """As many as the nodes have room for, up to `count`. The first node is checked before this yields."""
    with closing(Cluster(Request(address, count, cpus, gpus, WORKER_BYTES))) as cluster:
        cluster.wait()
        yield cluster.workers
