from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import RangeTime
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.settings import SimulatorSettings
from tinypareto.data.simulate.room import RADAR, Room, simulate


def simulated(**settings):
    return simulate(SimulatorSettings.parse({"name": "uwb_room"} | settings))


def metres(source):
    return (source.spans - 0.5) * RADAR.bin_length


@pytest.fixture(scope="module")
def rooms():
    return simulated(recordings=200, sessions=40)


@pytest.fixture(scope="module")
def sequences():
    return simulated(recordings=200, sessions=5, sequence=True)


def test_the_recordings(rooms):
    assert (rooms.x.shape, rooms.x.dtype) == ((200, 201, 149, 2), np.int16)
    assert (set(rooms.labels), len(set(rooms.groups))) == (set("0123"), 40)
    assert abs(rooms.x).max() < 32767


@pytest.mark.parametrize("name", ["rooms", "sequences"])
def test_spans_are_people_nearest_first(request, name):
    source = request.getfixturevalue(name)
    near, far = np.moveaxis(metres(source), -1, 0)
    assert np.array_equal(~np.isnan(near), np.arange(3) < source.labels.astype(int)[:, None])
    assert np.nanmin(near) >= 0.6 and np.nanmax(far) <= 7.3
    assert np.nanmin(far - near) >= 0.45 and np.nanmax(far - near) <= 0.9
    assert np.nanmin(near[:, 1:] - far[:, :-1]) > 0


def test_only_its_own_seed_decides():
    first, again, other = (simulated(recordings=20, sessions=2, seed=seed).x for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def moving(source):
    """The log amplitude of what moves in each range bin."""
    pipeline = Pipeline(SampleSpec.of(source.x, source.axes), (RangeTime(scans_per_column=201),))
    return pipeline.prepare(source.x)[:, :, 0, 0]


def test_in_a_bare_quiet_room_the_echoes_fall_off_from_the_edges_of_a_span(monkeypatch):
    """The log of a Gaussian pulse of one bin's width falls by the distance from its peak in each bin."""
    room = Room.draw(np.random.default_rng(0))
    bare = replace(room, noise=0, gain=30, clutter=0 * room.clutter, reflectances=np.zeros(2))
    monkeypatch.setattr(Room, "draw", lambda rng: bare)
    source = simulated(recordings=60)
    alone = source.labels == "1"
    levels, edges = moving(source)[alone], source.spans[alone, 0]
    borders = np.rint(edges).astype(int) + np.array([-2, 2])
    slopes = np.take_along_axis(levels, borders, 1) - np.take_along_axis(levels, borders - 1, 1)
    assert np.median(borders + slopes - edges, axis=0) == pytest.approx([0, 0], abs=0.15)


def test_people_stand_out_even_far_away_but_a_threshold_does_not_find_them(rooms):
    levels = moving(rooms)
    over_noise = levels - np.quantile(levels, 0.2, axis=1, keepdims=True)
    near, far = np.moveaxis(rooms.spans, -1, 0)[..., None]
    centres = np.arange(RADAR.bins) + 0.5
    inside = ((near <= centres) & (centres < far)).any(axis=1)
    for bins in (slice(None), slice(115, None)):
        assert 0.9 < roc_auc_score(inside[:, bins].ravel(), over_noise[:, bins].ravel()) < 0.99


def test_people_in_a_sequence_stay_and_shift(sequences):
    centres, counts = metres(sequences).mean(axis=-1), sequences.labels.astype(int)
    following = sequences.groups[1:] == sequences.groups[:-1]
    assert set(np.diff(counts)[following]) == {-1, 0, 1}
    same = following & (np.diff(counts) == 0)
    assert same.mean() > 0.8
    assert 0.2 < np.nanmax(abs(np.diff(centres, axis=0)[same])) <= 0.3
