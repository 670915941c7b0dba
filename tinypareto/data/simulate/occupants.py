"""The people in a room: where they are, and what of them echoes. Lengths are in metres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tinypareto.data.simulate.body import chest_motion, posture_shifts
from tinypareto.data.simulate.radar import Floats

MAX_PEOPLE = 3
NEAREST = 0.6  # that a body comes to the radar
GAP = 0.05  # between two bodies, which puts their centres at least 0.5 apart
# Standing, sitting and lying: the least and the most depth along the beam, and how far each part sways.
POSTURES = ((0.45, 0.55, 3e-3), (0.55, 0.75, 1.5e-3), (0.75, 0.9, 1e-3))
PART_SPACING = 0.09
MAX_SHIFT = 0.3  # between two recordings of a sequence
TURNOVER = 0.06  # the chance then that someone enters, and also that someone leaves


@dataclass(frozen=True, order=True)
class Person:
    near: float
    depth: float
    sway: float
    strength: float  # of the chest's echo, against an average person's

    @classmethod
    def draw(cls, reach: float, rng: np.random.Generator) -> "Person":
        least, most, sway = POSTURES[rng.integers(len(POSTURES))]
        depth = rng.uniform(least, most)
        return cls(rng.uniform(NEAREST, reach - depth), depth, sway, rng.lognormal(0, 0.35))

    @property
    def far(self) -> float:
        return self.near + self.depth

    def reflectors(self, times: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """The distance, strength and motion of each part. One lies on each edge, and one is the chest."""
        count = round(self.depth / PART_SPACING) + 1
        places = (np.arange(count) + np.r_[0, rng.uniform(-0.4, 0.4, count - 2), 0]) / (count - 1)
        chest = rng.integers(1, count - 1)
        strengths = rng.lognormal(-1, 0.4, count)
        strengths[chest] = 1
        breathing = np.outer(0.6 ** abs(np.arange(count) - chest), chest_motion(times, rng))
        rates, phases = rng.uniform(0.05, 0.4, (count, 1)), rng.uniform(0, 2 * np.pi, (count, 1))
        swaying = self.sway * np.sin(2 * np.pi * rates * times + phases)
        motions = breathing + swaying + posture_shifts(times, rng)
        return self.near + self.depth * places, self.strength * strengths, motions


def draw_people(count: int, reach: float, rng: np.random.Generator) -> list[Person]:
    """Nearest first."""
    while True:
        if _fit(people := sorted(Person.draw(reach, rng) for _ in range(count)), reach):
            return people


def move_people(people: Sequence[Person], reach: float, rng: np.random.Generator) -> list[Person]:
    """Those of the next recording, nearest first. Nobody enters at the moment that another leaves."""
    event = rng.random()
    if event < TURNOVER and people:
        leaving = rng.integers(len(people))
        people = [person for index, person in enumerate(people) if index != leaving]
    entering = event > 1 - TURNOVER and len(people) < MAX_PEOPLE
    while True:
        moved = [replace(person, near=person.near + rng.uniform(-MAX_SHIFT, MAX_SHIFT)) for person in people]
        if _fit(moved := sorted(moved + ([Person.draw(reach, rng)] if entering else [])), reach):
            return moved


def _fit(people: Sequence[Person], reach: float) -> bool:
    inside = all(person.near >= NEAREST and person.far <= reach for person in people)
    return inside and all(first.far + GAP <= second.near for first, second in pairwise(people))
