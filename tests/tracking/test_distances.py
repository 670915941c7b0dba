"""Tracks, on invented sequences whose identities are known."""

from itertools import permutations

import numpy as np
import pytest

from tinypareto.data.simulate.occupants import draw_people, move_people
from tinypareto.tracking import distances
from tinypareto.tracking.assignment import assign
from tinypareto.tracking.distances import MAX_MISSED, track_ids


def follow(maps, **options):
    return track_ids(maps, [0] * len(maps), **options)


def test_assignment_saves_as_much_as_any_other():
    for costs in np.random.default_rng(0).uniform(0, 2, (100, 4, 3)):
        savings = (1 - costs).clip(0)
        best = max(savings[rows, range(3)].sum() for rows in permutations(range(4), 3))
        found = assign(costs, 1)
        assert sum(1 - costs[row, column] for column, row in found.items()) == pytest.approx(best)


def test_people_keep_their_ids_in_any_order_and_newcomers_get_new_ones():
    maps = [[], [1.0, 4.0], [4.2, 1.1], [4.1], [6.5, 4.3], [6.4]]
    assert follow(maps) == [[], [1, 2], [2, 1], [2], [3, 2], [3]]


@pytest.mark.parametrize(("missed", "track"), [(1, 1), (MAX_MISSED, 1), (MAX_MISSED + 1, 2)])
@pytest.mark.parametrize("speed", [0, 0.7])
def test_a_track_survives_a_few_missed_maps(missed, track, speed):
    maps = [[speed * time] for time in range(5)] + [[]] * missed + [[speed * (5 + missed)]]
    assert follow(maps)[-1] == [track]


@pytest.mark.parametrize("speed", [0.15, 0.4, 0.7])
def test_walkers_who_cross_keep_their_ids(speed):
    """The detector is 5 cm off, and gives one box for two people within 35 cm."""
    rng, kept = np.random.default_rng(0), 0
    for _ in range(100):
        times = np.arange(round(6 / speed))[:, None]
        places = [rng.uniform(0.5, 1.5), 7] + times * speed * rng.uniform(0.7, 1, 2) * [1, -1]
        places += rng.normal(0, 0.05, places.shape)
        maps = [[(a + b) / 2] if abs(a - b) < 0.35 else [a, b] for a, b in places]
        kept += follow(maps)[-1] == [1, 2]
    assert kept >= 95


def test_a_walker_may_turn_around():
    assert follow([[place] for place in (1, 1.7, 2.4, 3.1, 3.8, 3.1, 2.4, 1.7)]) == [[1]] * 8


def test_someone_who_left_does_not_take_over_a_neighbour():
    assert follow([[2.0, 2.5], [2.0, 2.5], [2.5], [2.2]])[-1] == [2]


def test_the_gate_bounds_a_step():
    maps = [[1.0], [2.4], [3.8]]
    assert (follow(maps), follow(maps, gate=1.5)) == ([[1], [2], [3]], [[1]] * 3)


def test_no_track_crosses_groups():
    assert track_ids([[2.0]] * 5, "aabba") == [[1], [1], [2], [2], [1]]


def test_the_simulators_people_are_followed_through_misses_entries_and_exits():
    rng, maps, truths = np.random.default_rng(0), [], []
    people = draw_people(2, 7, rng)
    for _ in range(2000):
        people = move_people(people, 7, rng)
        seen = [person for person in people if rng.random() > 0.1]
        maps.append([person.near + person.depth / 2 + rng.normal(0, 0.08) for person in seen])
        truths += [person.strength for person in seen]
    tracks, owners, faults = {}, {}, 0
    for person, track in zip(truths, np.concatenate(follow(maps)), strict=True):
        faults += tracks.get(person, track) != track or owners.get(track, person) != person
        tracks[person], owners[track] = track, person
    assert len(tracks) > 50 and faults < 0.01 * len(truths)


def test_the_work_for_a_map_does_not_grow_with_the_sequence(monkeypatch):
    sizes = []
    monkeypatch.setattr(distances, "assign", lambda costs, limit: sizes.append(costs.size) or {})
    assert follow([[2.0 * time] for time in range(500)])[-1] == [500]
    assert max(sizes) == MAX_MISSED + 1
