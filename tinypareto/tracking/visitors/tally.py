"""Who was there, when and for how long; and which cameras said nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tinypareto.settings.base import Settings
from tinypareto.settings.units import Seconds
from tinypareto.tracking.visitors.clusters import cluster
from tinypareto.tracking.visitors.detections import Array, Detections
from tinypareto.tracking.visitors.threshold import drift, read_distances
from tinypareto.tracking.visitors.tracklets import ALONE, Tracklets, join_singles, link

Distance = Annotated[float, Field(gt=0, le=2)]
JOIN_RATIO = 1.5
ABSENCE = 1800  # seconds unseen that end a visit


class Rules(Settings):
    link: Distance | None = None
    join: Distance | None = None
    merge: Distance | None = None
    handover: Seconds = Field("2s")  # type: ignore[assignment]
    silence: Seconds = Field("3min")  # type: ignore[assignment]


@dataclass(frozen=True)
class Tracks:
    """Each detection's tracklet and person, or ALONE."""

    found: Detections
    tracklet: Array
    person: Array
    thresholds: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        return {
            "embedder": self.found.embedder,
            "detections": len(self.tracklet),
            "tracklets": int(self.tracklet.max()) + 1,
            "singles_ignored": int((self.tracklet == ALONE).sum()),
            "visitors": int(self.person.max()) + 1,
            "thresholds": self.thresholds,
        }

    def sightings(self) -> list[Array]:
        """Each person's times, in order."""
        order = np.lexsort((self.found.time, self.person))
        return np.split(
            self.found.time[order], self.person[order].searchsorted(range(self.person.max() + 1))
        )[1:]


def follow(found: Detections, rules: Rules) -> Tracks:
    valley, ceiling = read_distances(found)
    near = rules.link or valley or ceiling
    source = "given" if rules.link else "valley" if valley else "no valley"
    join = rules.join or round(JOIN_RATIO * near, 6)
    labels = join_singles(found, link(found, near), join)
    tracklets = Tracklets.of(found, labels)
    merge = rules.merge or max(near, min(drift(found, tracklets), ceiling))
    people = cluster(found, tracklets, merge, rules.handover)
    thresholds = {"link": near, "join": join, "merge": merge, "source": source}
    return Tracks(found, labels, np.append(people, ALONE).astype(int)[labels], thresholds)


@dataclass(frozen=True)
class Count:
    tracks: list[Tracks]  # one for each embedder
    cameras: list[dict[str, Any]]
    notes: list[str]

    @property
    def visitors(self) -> int:
        return sum(tracks.summary()["visitors"] for tracks in self.tracks)

    def to_json(self) -> dict[str, Any]:
        people = sorted((times for tracks in self.tracks for times in tracks.sightings()), key=lambda t: t[0])
        hours = Counter(hour for times in people for hour in _hours(times))
        return {
            "visitors": self.visitors,
            "visits": [
                {"visitor": number, "start": _stamp(visit[0]), "seconds": round(visit[-1] - visit[0], 3)}
                for number, times in enumerate(people, 1)
                for visit in np.split(times, np.flatnonzero(np.diff(times) > ABSENCE) + 1)
            ],
            "per_hour": {_stamp(hour): visitors for hour, visitors in sorted(hours.items())},
            "cameras": self.cameras,
            "embedders": [tracks.summary() for tracks in self.tracks],
            "notes": self.notes,
        }


def camera_reports(heard: dict[str, list[float]], since: float, end: float, most: float) -> Iterator[Any]:
    """A silence is over `most` seconds with no record. One that lasts until `end` has no end of its own."""
    for camera, unsorted in sorted(heard.items()):
        times = np.sort(unsorted)
        gaps = np.flatnonzero((np.diff(times) > most) & (times[1:] > since))
        silences = [{"from": _stamp(times[gap]), "to": _stamp(times[gap + 1])} for gap in gaps]
        lasting = [{"from": _stamp(times[-1]), "to": None}] * int(end - times[-1] > most)
        yield {"camera": camera, "last_heard": _stamp(times[-1]), "silences": [*silences, *lasting]}


def _hours(times: Array) -> set[float]:
    """The starts of the local hours. Every time zone's offset is a whole number of quarter hours."""
    quarters = np.unique(times // 900 * 900).tolist()
    return {quarter - 60 * _local(quarter).minute for quarter in quarters}


def _local(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC).astimezone()


def _stamp(time: float) -> str:
    return _local(time).isoformat(timespec="seconds")
