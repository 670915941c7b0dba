"""Keeping as many workers as the cluster has room for, and their data."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numpy as np
import ray

from tinypareto.errors import SearchError, UserError
from tinypareto.runners.cluster.request import LOCAL, Request, described
from tinypareto.runners.cluster.slot import Slot, Tell

SURVEY_SECONDS = 1.0
HEAD_SECONDS = 30  # of silence, after which the head is gone


class Relay:
    def __init__(self, request: Request, tell: Tell) -> None:
        self._request, self._tell = request, tell
        self._slots: list[Slot] = []
        self._keys: list[str] = []
        self._stored: dict[str, Any] = {}  # references into the object store
        self._threads = ThreadPoolExecutor(2)  # not the loop's own, which it would wait for as it closes

    async def serve(self, orders: SimpleQueue[Any]) -> None:
        """Until the driver leaves, or with the first error."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_nodes(tasks))
                while order := await asyncio.wrap_future(self._threads.submit(orders.get)):
                    self._obey(order)
                raise EOFError
        except ExceptionGroup as errors:
            if not isinstance(first := errors.exceptions[0], EOFError):
                raise first from None

    def _obey(self, order: tuple[Any, ...]) -> None:
        match order:
            case ["share", keys, new]:
                kept = {key: self._stored[key] for key in keys if key not in new}
                self._keys, self._stored = keys, kept
                # As arrays, which a node's workers map from its store without a copy.
                self._stored |= {key: ray.put(np.frombuffer(new.pop(key), np.uint8)) for key in list(new)}
            case ["run", slot, job]:
                self._slots[slot].run(self._keys, [self._stored[key] for key in self._keys], job)
            case ["abort", slot]:
                self._slots[slot].abort()

    async def _follow_nodes(self, tasks: asyncio.TaskGroup) -> None:
        request = self._request
        self._check_room(await self._nodes())
        while True:
            room = sum(map(request.room, await self._nodes()))
            # Ray starts a worker that has no room once there is some, and an autoscaler adds a node for it.
            wanted = request.workers or max(room, 1)
            while len(self._slots) < (min(wanted, room) if request.address == LOCAL else wanted):
                self._slots.append(slot := Slot(len(self._slots), request, self._tell))
                tasks.create_task(slot.keep())
            await asyncio.sleep(SURVEY_SECONDS)

    def _check_room(self, nodes: list[dict[str, float]]) -> None:
        if not any(node.get("CPU") for node in nodes):  # a head that waits for its first nodes
            self._tell("connected")
        elif not any(map(self._request.room, nodes)):
            offers = "; ".join(sorted({described(node) for node in nodes})[:5])
            raise UserError(
                f"No node has room for a trial of {described(self._request.needs)}. The nodes have: "
                f"{offers}. Lower --cpus-per-trial or --gpus-per-trial, or add a node."
            )

    async def _nodes(self) -> list[dict[str, float]]:
        with suppress(TimeoutError, ray.exceptions.RayError):
            nodes = await asyncio.wait_for(asyncio.wrap_future(self._threads.submit(ray.nodes)), HEAD_SECONDS)
            return [node["Resources"] for node in nodes if node["Alive"]]
        raise SearchError("The cluster's head does not answer. Run the same command to resume.")
