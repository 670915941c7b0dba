"""Tracks of people of whom only the distance is known. Lengths are in metres, and times in maps."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from tinypareto.tracking.assignment import assign

GATE = 1.0  # a walk of 1.4 m/s at two maps a second, and the detector's error
MAX_MISSED = 5  # maps in a row; two people who pass each other give one box for about that long
MISS_COST = 0.15  # in squared gates: the track of someone who left must not take over their neighbour
LEAST_GAIN = 0.15  # the newest step's share of the velocity


@dataclass
class _Track:
    id: int
    distance: float  # when last seen
    velocity: float = 0
    sightings: int = 1
    missed: int = 0

    def cost(self, distance: float, gate: float) -> float:
        """The gate also lies around the last sighting, for someone who stops or turns."""
        surprise = abs(distance - self.distance - self.velocity * (self.missed + 1))
        if min(surprise, abs(distance - self.distance)) > gate:
            return np.inf
        return min(surprise / gate, 1) ** 2 + MISS_COST * self.missed

    def see(self, distance: float) -> None:
        """The velocity starts as a mean that includes standing still, since one step may be noise."""
        self.sightings += 1
        step = (distance - self.distance) / (self.missed + 1)
        self.velocity += max(1 / self.sightings, LEAST_GAIN) * (step - self.velocity)
        self.distance, self.missed = distance, 0


class _Sequence:
    def __init__(self, gate: float, ids: Iterator[int]) -> None:
        self._gate, self._ids = gate, ids
        self._tracks: list[_Track] = []

    def follow(self, distances: Sequence[float]) -> list[int]:
        tracks = self._tracks
        costs = np.array([[track.cost(found, self._gate) for found in distances] for track in tracks])
        rows = assign(costs, 1 + MISS_COST * (MAX_MISSED + 1)) if costs.size else {}
        for column, row in rows.items():
            tracks[row].see(distances[column])
        missed = [track for row, track in enumerate(tracks) if row not in rows.values()]
        for track in missed:
            track.missed += 1
        seen = [
            tracks[rows[column]] if column in rows else _Track(next(self._ids), distance)
            for column, distance in enumerate(distances)
        ]
        self._tracks = seen + [track for track in missed if track.missed <= MAX_MISSED]
        return [track.id for track in seen]


def track_ids(
    maps: Iterable[Sequence[float]], groups: Iterable[Hashable], gate: float = GATE
) -> list[list[int]]:
    """An id, from 1, for each distance of each map. Each group is a sequence, and no two share an id."""
    ids = count(1)
    sequences: dict[Hashable, _Sequence] = defaultdict(lambda: _Sequence(gate, ids))
    return [sequences[group].follow(distances) for distances, group in zip(maps, groups, strict=True)]
