"""One worker's place on the cluster. When its actor ends, another takes the place, on any node with room."""

import asyncio
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayError

from tinypareto.errors import SearchError, UserError
from tinypareto.runners.cluster.actor import Actor, versions
from tinypareto.runners.cluster.request import Request

Tell = Callable[..., None]  # news for the driver

STARTS = 3  # deaths in a row while starting, after which the nodes are at fault
READY_SECONDS = 60  # that a job waits for the next actor
SETTLE_SECONDS = 0.2  # for the other workers of a lost node to leave, so that none is given the job again

_RemoteActor: Any = ray.remote(Actor)


class Slot:
    def __init__(self, number: int, request: Request, tell: Tell) -> None:
        self._number, self._request, self._tell = number, request, tell
        self._ready = asyncio.Event()
        self._actor: Any = None
        self._job: asyncio.Task[bytes] | None = None

    async def keep(self) -> None:
        while True:
            self._actor = actor = await self._start()
            self._ready.set()
            self._tell("joined", self._number)
            try:
                await actor.live.remote()
            except RayError:
                self._retire(actor)

    def run(self, keys: list[str], parts: list[Any], job: bytes) -> None:
        self._job = asyncio.create_task(self._run(keys, parts, job))
        self._job.add_done_callback(self._report)

    def abort(self) -> None:
        if self._job:
            self._job.cancel()

    async def _start(self) -> Any:
        request = self._request
        for _ in range(STARTS):
            actor = _RemoteActor.options(
                num_cpus=request.cpus,
                num_gpus=request.gpus,
                memory=request.memory,
                max_concurrency=2,  # one thread is for `live`
            ).remote()
            try:
                await self._check(actor)
                return actor
            except RayError as error:
                cause = _last_line(error)
                if not isinstance(error, RayActorError | OutOfMemoryError) or "ModuleNotFound" in cause:
                    raise UserError(
                        f"A worker cannot start: {cause}. Install on each node what this machine has."
                    ) from None
                ray.kill(actor)
        raise SearchError(f"A worker died {STARTS} times as it started: {cause}")

    async def _check(self, actor: Any) -> None:
        host, theirs = await actor.describe.remote()
        for name, ours in versions().items():
            if theirs.get(name) != ours:
                raise UserError(
                    f"The node {host} has {name} {theirs.get(name)}, and this machine has {ours}. "
                    "Install the same version on both."
                )
        self._tell("connected")
        sees_gpu = await actor.start.remote(max(1, int(self._request.cpus)), bool(self._request.gpus))
        if self._request.gpus and not sees_gpu:
            raise UserError(
                f"TensorFlow finds no GPU on the node {host}. Install 'tensorflow[and-cuda]' and the GPU's "
                "driver there, or leave out --gpus-per-trial."
            )

    async def _run(self, keys: list[str], parts: list[Any], job: bytes) -> bytes:
        await asyncio.wait_for(self._ready.wait(), READY_SECONDS)
        actor, spent = self._actor, True
        try:
            # Fetched at once: a result that stayed on its node would die with it.
            outcome, spent = await actor.run.remote(keys, parts, job)
            return outcome
        except RayError:
            await asyncio.sleep(SETTLE_SECONDS)
            raise
        finally:
            if spent:
                self._retire(actor)

    def _report(self, job: asyncio.Task[bytes]) -> None:
        if job.cancelled():
            self._tell("lost", self._number, "the worker was ended")
        elif error := job.exception():
            self._tell("lost", self._number, _cause(error))
        else:
            self._tell("done", self._number, job.result())

    def _retire(self, actor: Any) -> None:
        if actor is self._actor:
            self._actor = None
            self._ready.clear()
            self._tell("left", self._number)
            ray.kill(actor)


def _cause(error: BaseException) -> str:
    if isinstance(error, OutOfMemoryError):
        return "Ray ended the worker for want of memory"
    if isinstance(error, TimeoutError):
        return "the worker left the cluster"
    return f"the worker or its node went away: {_last_line(error)}"


def _last_line(error: BaseException) -> str:
    return f"{str(error).strip().rpartition(chr(10))[2]:.200}"
