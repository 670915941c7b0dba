"""A radar on a room's wall that finds how far away 0 to 3 still people are. Lengths are in metres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import Source
from tinypareto.data.settings import SimulatorSettings
from tinypareto.data.simulate.campaign import assign_sessions, draw_counts, labelled
from tinypareto.data.simulate.occupants import MAX_PEOPLE, Person, draw_people, move_people
from tinypareto.data.simulate.radar import Floats, Radar

RADAR = Radar(scans=201, bins=149)
BODY_STRENGTH = 1200.0  # of a chest, in ADC counts at 1 m
FARTHEST = 7.3  # that a body reaches; the last bin is at 7.6


@dataclass(frozen=True)
class Room:
    """One room with one mounting of the radar."""

    reach: float  # how far from the radar a body can be
    side_walls: Floats  # their distances from the radar's axis
    reflectances: Floats  # the share of an echo's amplitude that comes by way of each side wall
    clutter: NDArray[np.complex64]
    fan: float  # its distance
    curtain: float
    gain: float
    noise: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Room":
        length = rng.uniform(6, 9)
        reach = min(length - 0.2, FARTHEST)
        furniture = rng.uniform(0.6, length, 30)
        # The leak from one antenna into the other, the far wall, and the furniture.
        distances = np.r_[0.15, length, furniture]
        strengths = np.r_[150.0, BODY_STRENGTH * np.r_[25, rng.rayleigh(1.5, len(furniture))]]
        return cls(
            reach=reach,
            side_walls=rng.uniform(1.2, 3.0, 2),
            reflectances=rng.uniform(0.05, 0.2, 2),
            clutter=RADAR.echoes(distances, strengths, np.zeros((len(distances), 1))),
            fan=rng.uniform(1, reach),
            curtain=rng.uniform(1.5, reach),
            gain=rng.lognormal(0, 0.25),
            noise=6 * rng.lognormal(0, 0.2),
        )


def simulate(settings: SimulatorSettings) -> Source:
    rng = np.random.default_rng(settings.seed)
    rooms = [Room.draw(rng) for _ in range(settings.sessions)]
    sessions, counts = assign_sessions(settings), draw_counts(settings.recordings, rng)
    x = np.empty((settings.recordings, RADAR.scans, RADAR.bins, 2), np.int16)
    edges = np.full((settings.recordings, MAX_PEOPLE, 2), np.nan)
    people: list[Person] = []
    for index, session in enumerate(sessions):
        room = rooms[session]
        if settings.sequence and index and session == sessions[index - 1]:
            people = move_people(people, room.reach, rng)
        else:
            people = draw_people(counts[index], room.reach, rng)
        x[index], counts[index] = _record(room, people, rng), len(people)
        for place, person in enumerate(people):
            edges[index, place] = person.near, person.far
    return replace(labelled(x, counts, sessions), spans=edges / RADAR.bin_length + 0.5)


def _record(room: Room, people: Sequence[Person], rng: np.random.Generator) -> NDArray[np.int16]:
    # The radar's gain and phase jitter from scan to scan, so strong clutter never cancels in full.
    jitter = 1 + 1e-3 * rng.standard_normal((RADAR.scans, 2), np.float32).view(np.complex64)
    signal = room.clutter * jitter
    for person in people:
        signal += _with_ghosts(room, *person.reflectors(RADAR.times, rng))
    if rng.random() < 0.35:
        signal += _with_ghosts(room, *_fan(room.fan, rng))
    if rng.random() < 0.35:
        signal += _with_ghosts(room, *_curtain(room.curtain, rng))
    return RADAR.digitize(signal * np.float32(room.gain), room.noise, rng)


def _with_ghosts(room: Room, distances: Floats, strengths: Floats, motions: Floats) -> NDArray[np.complex64]:
    """The direct echoes, and those that go straight and come back by way of a side wall."""
    ghosts = (distances + np.hypot(distances, 2 * room.side_walls[:, None])) / 2
    shares = np.r_[1, room.reflectances]
    return RADAR.echoes(
        np.r_[distances, ghosts.ravel()],
        BODY_STRENGTH * np.outer(shares, strengths).ravel(),
        np.tile(motions, (len(shares), 1)),
    )


def _fan(distance: float, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Its blades pass far faster than the radar scans, so they show at any Doppler frequency."""
    angles = 2 * np.pi * rng.uniform(20, 60) * RADAR.times + rng.uniform(0, 2 * np.pi, (2, 1))
    return distance + np.array([0, 0.1]), rng.lognormal(-0.7, 0.35, 2), 5e-3 * np.sin(angles)


def _curtain(distance: float, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Its folds echo weakly, and swing in a draught about as slowly as a person breathes, but further."""
    angles = 2 * np.pi * rng.uniform(0.2, 0.6) * RADAR.times + rng.uniform(0, 2 * np.pi, (4, 1))
    swings = rng.uniform(3e-3, 12e-3, (4, 1)) * np.sin(angles)
    return distance + rng.uniform(-0.15, 0.15, 4), rng.lognormal(-1.6, 0.35, 4), swings
