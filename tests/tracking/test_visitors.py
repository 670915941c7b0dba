import json
import time
from base64 import b64decode
from itertools import combinations, product
from math import dist
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cosine

from tests.visits import NOON, lines, person, record
from tinypareto.api.counting import count
from tinypareto.errors import UserError
from tinypareto.reports.visitors import count_text
from tinypareto.tracking.visitors import clusters
from tinypareto.tracking.visitors.detections import gather
from tinypareto.tracking.visitors.records import parse_record
from tinypareto.tracking.visitors.tally import Rules, follow

ANN, BOB, CAT = np.eye(3)
APART = (0, 200, 400)  # pixels


@pytest.fixture
def counted(tmp_path, monkeypatch):
    def run(content, **options):
        text = content if isinstance(content, str) else lines(content)
        (tmp_path / "records.jsonl").write_bytes(text.encode())
        return count(tmp_path / "records.jsonl", **options).to_json()

    with monkeypatch.context() as patched:
        patched.setenv("TZ", "IST-5:30")
        time.tzset()
        yield run
    time.tzset()


def stay(vector, frames, **more):
    return [record(frame, [person(vector)], **more) for frame in frames]


def plain(records, link, join, merge, handover):
    """The method as docs/visitors.md words it. Tracklets and people, as sets of detections' numbers."""
    records = sorted(records, key=lambda r: (r["camera"], r["stream"], r["frame"]))
    seen = [r | p | {"source": (r["camera"], r["stream"])} for r in records for p in r["people"]]
    vectors = [np.frombuffer(b64decode(one["vector"]), np.int8).astype(float) for one in seen]
    apart = [[cosine(a, b) for a in vectors] for b in vectors]

    def distance(first, second):
        return np.mean([apart[a][b] for a in first for b in second])

    def follows(a, b, frames):
        a, b = seen[a], seen[b]
        near = dist(a["box"][:2], b["box"][:2]) <= 40 * (0.5 + 3 * abs(a["time"] - b["time"]))
        return a["source"] == b["source"] and 0 < b["frame"] - a["frame"] <= frames and near

    def clash(first, second):
        a, b = ([seen[index]["time"] for index in tracklet] for tracklet in (first, second))
        shared = min(max(a), max(b)) - max(min(a), min(b))
        return shared >= 0 if seen[first[0]]["camera"] == seen[second[0]]["camera"] else shared > handover

    chains, start = [], 0
    for new in (len(r["people"]) for r in records):
        fresh, start = range(start, start + new), start + new
        costs = [[apart[c[-1]][d] if follows(c[-1], d, 5) else link for d in fresh] for c in chains]
        costs = np.reshape(costs, (len(chains), new)).clip(max=link)
        matched = {c: r for r, c in zip(*linear_sum_assignment(costs), strict=True) if costs[r, c] < link}
        for column, detection in enumerate(fresh):
            chains[matched[column]].append(detection) if column in matched else chains.append([detection])
    tracklets, singles = [c for c in chains if len(c) > 1], [c[0] for c in chains if len(c) == 1]
    for gap, single, tracklet in sorted(
        (distance([single], tracklet), single, tracklet)
        for single, tracklet in product(singles, tracklets)
        if follows(tracklet[-1], single, 15) or follows(single, tracklet[0], 15)
    ):
        if (
            gap < join
            and single in singles
            and all(seen[d]["frame"] != seen[single]["frame"] for d in tracklet)
        ):
            tracklet.append(single)
            singles.remove(single)
    people = [[tracklet] for tracklet in tracklets]
    while True:
        pairs = [
            (min(distance(a, b) for a, b in product(first, second)), first, second)
            for first, second in combinations(people, 2)
            if not any(clash(a, b) for a, b in product(first, second))
        ]
        gap, first, second = min(pairs, default=(merge, None, None))
        if gap >= merge:
            return {frozenset(t) for t in tracklets}, {frozenset().union(*one) for one in people}
        first += second
        people.remove(second)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.floats(0.05, 0.9), st.floats(0.05, 1.2), st.sampled_from([1, 3, 10**6]))
def test_tracks_equal_a_plain_implementation(seed, link, merge, pairs_at_once):
    rng = np.random.default_rng(seed)
    looks, noise = rng.normal(size=(5, 12)), rng.uniform(0.2, 0.8)
    records = [
        record(
            frame,
            [
                person(look + noise * rng.normal(size=12), rng.uniform(0, 100))
                for look in rng.permutation(looks)[: rng.integers(4)]
            ],
            camera,
            stream=stream,
            time=start + frame / 4,
        )
        for camera, stream, start in [("a", "1", 0), ("a", "2", 9), ("b", "1", rng.uniform(0, 9))]
        for frame in rng.choice(36, 14, replace=False).tolist()
    ]
    (found,), _ = gather((parse_record(json.dumps(one), "") for one in records), 0, 1e10)
    with patch.multiple(clusters, MOST_PAIRS=pairs_at_once, BLOCK=40):
        tracks = follow(found, Rules(link=link, merge=merge, handover="0.3s"))
    ours = tuple(
        {frozenset(np.flatnonzero(labels == label).tolist()) for label in range(labels.max() + 1)}
        for labels in (tracks.tracklet, tracks.person)
    )
    assert ours == plain(records, link, round(1.5 * link, 6), merge, 0.3)


def test_the_report_has_visits_local_hours_and_silences(counted):
    records = (
        stay(ANN, range(11)) + stay(ANN, range(4000, 4006)) + stay(BOB, range(1798, 1802), camera="hall")
    )
    result = counted([*records, record(100, [person(CAT)])])
    assert result["visitors"] == 2
    assert [(visit["visitor"], visit["seconds"]) for visit in result["visits"]] == [(1, 10), (1, 5), (2, 3)]
    assert result["per_hour"] == {"2026-05-31T17:00:00+05:30": 2, "2026-05-31T18:00:00+05:30": 2}
    assert [camera["silences"] for camera in result["cameras"]] == [
        [{"from": "2026-05-31T17:31:40+05:30", "to": "2026-05-31T18:36:40+05:30"}],
        [{"from": "2026-05-31T18:00:01+05:30", "to": None}],
    ]
    assert result["embedders"][0]["singles_ignored"] == 1
    console = Console(record=True, width=100)
    console.print(count_text(result))
    assert "silent from 2026-05-31 18:00 on" in console.export_text()
    assert counted(records, since="2026-05-31T18:30")["visitors"] == 1
    assert counted(records, until="2026-05-31T12:10Z")["visits"][0]["seconds"] == 10


def test_nobody_is_in_two_places_for_longer_than_a_handover(counted):
    door = stay(ANN, range(10))
    assert counted(door + stay(ANN, range(8, 20), camera="hall"))["visitors"] == 1
    twins = door + stay(ANN, range(2, 20), camera="hall") + stay(ANN, range(100, 110))
    assert counted(twins)["visitors"] == 2
    assert counted(twins, handover="1h")["visitors"] == 1


def test_vectors_of_two_embedders_are_never_compared(counted):
    result = counted(stay(ANN, range(5)) + stay(ANN, range(5, 10), embedder="other"))
    assert result["visitors"] == 2 and "cannot be compared" in result["notes"][0]


@pytest.mark.parametrize(("shared", "low", "high"), [(0, 0.3, 0.7), (3, 0.02, 0.08)])
def test_the_threshold_is_read_from_the_valley(counted, shared, low, high):
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(4, 512)) + shared * rng.normal(size=512)
    result = counted(record(n, map(person, looks + 0.3 * rng.normal(size=looks.shape))) for n in range(60))
    thresholds = result["embedders"][0]["thresholds"]
    assert thresholds["source"] == "valley" and low <= thresholds["link"] <= high
    assert result["visitors"] == 4


def test_with_no_valley_the_threshold_stays_below_strangers(counted):
    alone = counted(stay(ANN, range(200)))["embedders"][0]["thresholds"]
    assert (alone["link"], alone["source"]) == (0.4, "no valley")
    blurs = np.random.default_rng(0).normal(2, 1, size=(100, 3, 64))
    blurred = counted(record(n, map(person, blur, APART)) for n, blur in enumerate(blurs))["embedders"][0]
    assert blurred["thresholds"]["source"] == "no valley" and 0.1 < blurred["thresholds"]["link"] < 0.2


def test_looks_that_drift_in_view_may_differ_as_much_on_a_return(counted):
    def looks(frame):
        turn = 0.04 * (frame % 28)
        return np.cos(turn) * np.eye(6)[:3] * 0.8 + np.sin(turn) * np.eye(6)[3:] + 0.3

    frames = [*range(20), *range(30, 50)]
    records = [record(n, map(person, looks(n), APART)) for n in frames]
    result = counted(records, link=0.02)
    assert (result["embedders"][0]["tracklets"], result["visitors"]) == (6, 3)
    assert counted(records, link=0.02, merge=0.02)["visitors"] == 6


def test_heartbeats_or_singles_alone_are_no_visitors(counted):
    assert counted([record(0)])["visitors"] == counted(stay(ANN, [0]))["visitors"] == 0
    assert counted(stay(ANN, [0]))["visits"] == []


def test_a_file_may_be_untidy(counted):
    text = lines(stay(ANN, range(5)) + stay(BOB, range(5, 9)))
    backwards = "".join(reversed(text.splitlines(keepends=True)))
    for variant in ("\ufeff" + text, text.replace("\n", "\r\n \r\n"), text.strip(), text * 2, backwards):
        assert counted(variant) == counted(text)
    assert counted(text + text[:50]) == counted(text) | {
        "notes": ["Line 10 is unfinished, and was left out."]
    }


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no records"),
        ("frame,id", {}, "Line 1 .* is not JSON"),
        ('{"form\n' + lines([record(0)]), {}, "Line 1 .* is not JSON"),
        ([record(0), record(1, time=NOON * 1000)], {}, "Line 2 .*time"),
        ([record(0, time=float("nan"))], {}, "time"),
        ([record(0, image="...")], {}, "the key 'image'"),
        ([record(0, [person(ANN) | {"vector": "AAAA"}])], {}, "not all zero"),
        ([record(0, [person(ANN) | {"vector": "a b"}])], {}, "base64"),
        ([record(0, [person(ANN) | {"box": [9, 9, 5, 5]}])], {}, "no area"),
        ([record(0, [person(ANN), person([1, 2])])], {}, "2 values"),
        ([record(0)], {"link": 3}, "--link"),
        ([record(0)], {"silence": "5"}, "--silence"),
        ([record(0)], {"since": "today"}, "Cannot read the time"),
    ],
)
def test_bad_input_gets_one_clear_error(counted, content, options, message):
    with pytest.raises(UserError, match=message):
        counted(content, **options)
