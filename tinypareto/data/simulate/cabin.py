"""A radar on a car's dashboard that counts 0 to 3 passengers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import Source
from tinypareto.data.settings import SimulatorSettings
from tinypareto.data.simulate.body import chest_motion, posture_shifts
from tinypareto.data.simulate.campaign import assign_sessions, draw_counts, labelled
from tinypareto.data.simulate.radar import Floats, Radar

RADAR = Radar(scans=200, bins=65)
SEATS = np.array([1.0, 1.4, 1.8, 2.2])  # metres from the radar
BODY_STRENGTH = 150.0  # ADC counts at 1 m


@dataclass(frozen=True)
class Session:
    """One car with one mounting of the radar."""

    seats: Floats
    detours: Floats  # the further metres of each seat's echo by way of the roof or a door
    clutter: NDArray[np.complex64]
    gain: float
    noise: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Session":
        fittings = rng.uniform(0.5, 3.3, 25)
        # The first reflector is the leak from one antenna into the other.
        distances, strengths = (
            np.r_[0.15, fittings],
            np.r_[150.0, rng.rayleigh(120, len(fittings)) * fittings],
        )
        return cls(
            seats=SEATS + rng.uniform(-0.2, 0.45) + rng.normal(0, 0.04, len(SEATS)),
            detours=rng.uniform(0.25, 0.7, len(SEATS)),
            clutter=RADAR.echoes(distances, strengths, np.zeros((len(distances), 1))),
            gain=rng.lognormal(0, 0.25),
            noise=6 * rng.lognormal(0, 0.2),
        )


def simulate(settings: SimulatorSettings) -> Source:
    rng = np.random.default_rng(settings.seed)
    sessions = [Session.draw(rng) for _ in range(settings.sessions)]
    session_of, counts = assign_sessions(settings), draw_counts(settings.recordings, rng)
    x = np.empty((settings.recordings, RADAR.scans, RADAR.bins, 2), np.int16)
    for recording, session, count in zip(x, session_of, counts, strict=True):
        recording[...] = _record(sessions[session], count, rng)
    return labelled(x, counts, session_of)


def _record(session: Session, passengers: int, rng: np.random.Generator) -> NDArray[np.int16]:
    signal = np.repeat(session.clutter, RADAR.scans, axis=0)
    for seat in rng.choice(len(SEATS), passengers, replace=False):
        signal += _passenger(session.seats[seat], session.detours[seat], rng)
    if rng.random() < 0.5:
        signal += _rattle(rng)
    return RADAR.digitize(signal * np.float32(session.gain), session.noise, rng)


def _passenger(seat: float, detour: float, rng: np.random.Generator) -> NDArray[np.complex64]:
    """The chest, the belly and the head, and the chest again by a longer path."""
    chest = seat + rng.normal(0, 0.04)
    distances = chest + np.array([0, rng.uniform(0.02, 0.1), rng.uniform(-0.1, 0.1), detour])
    strengths = BODY_STRENGTH * rng.lognormal(0, 0.35) * np.array([1, 0.4, 0.25, rng.uniform(0.1, 0.4)])
    motions = np.outer([1, 0.6, 0.1, 0.8], chest_motion(RADAR.times, rng)) + posture_shifts(RADAR.times, rng)
    return RADAR.echoes(distances, strengths, motions)


def _rattle(rng: np.random.Generator) -> NDArray[np.complex64]:
    """Something loose that swings faster than a person breathes, such as a belt or a key."""
    swing = rng.uniform(1e-3, 3e-3) * np.sin(2 * np.pi * rng.uniform(0.6, 1.4) * RADAR.times)
    return RADAR.echoes(rng.uniform(0.8, 2.8, 1), BODY_STRENGTH * rng.lognormal(0, 0.35, 1), swing[None])
