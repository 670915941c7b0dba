"""Records as arrays: one set for each embedder, since vectors of two embedders cannot be compared."""

from array import array
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.errors import UserError
from tinypareto.tracking.visitors.records import Record

Array = NDArray[Any]
RUNNING = 3.0  # body heights a second
JITTER = 0.5  # body heights, for a box that is cut short or badly placed


@dataclass(frozen=True)
class Detections:
    """A row for each person in each frame, in the order of camera, stream and frame."""

    embedder: str
    camera: Array
    stream: Array
    frame: Array
    time: Array
    box: Array
    vectors: Array  # int8, in the order of arrival: sorting them would double the memory
    arrival: Array

    def units(self, rows: Array | slice) -> Array:
        vectors = self.vectors[self.arrival[rows]].astype(np.float32)
        return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]

    @cached_property
    def frames(self) -> list[slice]:
        changes = np.flatnonzero(np.diff(self.stream) | np.diff(self.frame)) + 1
        return list(map(slice, [0, *changes.tolist()], [*changes.tolist(), len(self.frame)]))

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        left, top, right, bottom = self.box.T
        return (left + right) / 2 + 1j * (top + bottom) / 2, bottom - top

    def reachable(self, first: Array, second: Array | slice | int) -> Array:
        """Whether someone running could get from one box to the other. The two indices broadcast."""
        centre, height = self._places
        heights = JITTER + RUNNING * abs(self.time[first] - self.time[second])
        return abs(centre[first] - centre[second]) <= heights * np.maximum(height[first], height[second])


def gather(
    records: Iterable[Record], since: float, until: float
) -> tuple[list[Detections], dict[str, list[float]]]:
    """The detections of the period, and the times at which each camera was heard until its end."""
    heard: dict[str, list[float]] = defaultdict(list)
    frames: dict[tuple[str, str], set[int]] = defaultdict(set)
    streams: dict[tuple[str, str], int] = {}
    tables: dict[str, tuple[array[float], bytearray, int]] = {}
    for record in records:
        source = record.camera, record.stream
        if record.time >= until or record.frame in frames[source]:
            continue
        frames[source].add(record.frame)
        heard[record.camera].append(record.time)
        for person in record.people if record.time >= since else ():
            vector = b64decode(person.vector)
            rows, vectors, length = tables.setdefault(record.embedder, (array("d"), bytearray(), len(vector)))
            if len(vector) != length:
                raise UserError(
                    f"Frame {record.frame} of camera {record.camera} has a vector of {len(vector)} values, "
                    f"but the embedder {record.embedder} gave {length} before. Give each its own name."
                )
            rows.extend((streams.setdefault(source, len(streams)), record.frame, record.time, *person.box))
            vectors += vector
    ranks = {source: rank for rank, source in enumerate(sorted(streams))}
    stream_of = np.array([ranks[source] for source in streams])
    camera_of = np.unique([camera for camera, _ in ranks], return_inverse=True)[1]
    sets = []
    for embedder, (rows, vectors, length) in sorted(tables.items()):
        table = np.array(rows).reshape(-1, 7)
        stream = stream_of[table[:, 0].astype(int)]
        order = np.lexsort((table[:, 1], stream))
        table, stream, values = (
            table[order],
            stream[order],
            np.frombuffer(vectors, np.int8).reshape(-1, length),
        )
        frame, time, box = table[:, 1].astype(np.int64), table[:, 2], table[:, 3:]
        sets.append(Detections(embedder, camera_of[stream], stream, frame, time, box, values, order))
    return sets, heard
