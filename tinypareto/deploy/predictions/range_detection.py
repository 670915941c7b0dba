"""The people of each map, with their distances and tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tinypareto.deploy.predictions.base import Figure, Outputs, Predictions, Row
from tinypareto.objectives.range_detection.decoder import DUPLICATE_IOU, RangeDecoder
from tinypareto.objectives.task import Array
from tinypareto.tracking.distances import GATE, track_ids

_PROBES, _TRIED = 2, 64


class Person(NamedTuple):
    track: int
    distance_m: float  # to the middle of the box
    near_bin: float
    far_bin: float
    score: float


@dataclass(frozen=True, eq=False)
class RangePredictions(Predictions):
    people: list[list[Person]]  # of each map, the likeliest first
    groups: Array | None

    tracked = True

    @classmethod
    def of(cls, decoder: RangeDecoder, outputs: Outputs) -> Self:
        boxes = decoder.decode(outputs.values)
        figures = np.dstack([decoder.metres(boxes[..., 1:]), boxes[..., 1:], boxes[..., 0]])
        maps = [found[kept].tolist() for found, kept in zip(figures, decoder.reported(boxes), strict=True)]
        tracks = track_ids(
            ([person[0] for person in found] for found in maps),
            np.zeros(len(maps)) if outputs.groups is None else outputs.groups,
            outputs.gate or GATE,
        )
        people = [
            [Person(track, *person) for track, person in zip(ids, found, strict=True)]
            for ids, found in zip(tracks, maps, strict=True)
        ]
        return cls(outputs.names, outputs.simulated, people, outputs.groups)

    def to_json(self) -> dict[str, Any]:
        predictions = [
            place | {"people": [person._asdict() for person in people]} for place, people in self._maps()
        ]
        return {"simulated": self.simulated, "predictions": predictions}

    def table(self) -> Iterator[Sequence[Any]]:
        """A row a person, and one for a map with nobody."""
        yield [*next(self._maps())[0], "people", *Person._fields]
        for place, people in self._maps():
            yield from ([*place.values(), len(people), *person] for person in people)
            if not people:
                yield [*place.values(), 0, *[None] * len(Person._fields)]

    def shown(self) -> Iterator[list[Row]]:
        for place, people in self._maps():
            rows = [
                {
                    "track": Figure(person.track),
                    "distance": Figure(f"{person.distance_m:.2f} m"),
                    "range bins": Figure(f"{person.near_bin:.1f} to {person.far_bin:.1f}"),
                    "score": Figure(f"{person.score:.2f}"),
                }
                for person in sorted(people)
            ] or [{"track": Figure(), "distance": Figure("nobody")}]
            yield [place | rows[0], *rows[1:]]

    def summary(self) -> str:
        tracks = [person.track for people in self.people for person in people]
        empty = sum(not people for people in self.people)
        return f"boxes: {len(tracks):,}, tracks: {len(set(tracks)):,}, maps with nobody: {empty:,}"

    @classmethod
    def probes(cls, decoder: RangeDecoder, levels: Array) -> Array:
        """Of some random outputs, those in which the most boxes pass the threshold and are suppressed."""
        tried = np.random.default_rng(0).integers(len(levels), size=(_TRIED, decoder.size))
        passed = (levels[tried[:, ::3]] >= decoder.threshold).sum(axis=1)
        reported = decoder.reported(decoder.decode(levels[tried])).sum(axis=1)
        return tried[np.lexsort((-reported, reported - passed))[:_PROBES]]

    @classmethod
    def constants(cls, decoder: RangeDecoder, levels: Array) -> dict[str, Any]:
        return {"duplicate_iou": DUPLICATE_IOU}

    def _maps(self) -> Iterator[tuple[Row, list[Person]]]:
        for index, people in enumerate(self.people):
            group = {} if self.groups is None else {"group": str(self.groups[index])}
            yield {"sample": str(self.names[index])} | group, people
