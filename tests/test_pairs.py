"""`search pair`, on runs that are made up from the networks of the thesis."""

import json
from itertools import product
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import tinypareto
from benchmarks.ncs2_fit import Network, graph_of
from tinypareto import UserError
from tinypareto.api import pairing
from tinypareto.cli import app
from tinypareto.constraints.device import parse_device
from tinypareto.constraints.pricing import price, price_layers
from tinypareto.constraints.target import Target
from tinypareto.reports.pairs import all_pairs

SLOW_PI = Target(parse_device({"base": "ncs2", "host_mhz": 600}, "pi", ()))


def run_of(task, head, scores):
    graphs = {
        f"{side}x{depth}": graph_of(Network("mobilenet_v2", head, side, depth)) for side, depth in scores
    }
    shared = {"device": SLOW_PI.device, "metric": "map"}
    return SimpleNamespace(
        record=SimpleNamespace(task=task, runtime="openvino"),
        models=[
            SimpleNamespace(
                id=name, validation={"map": score}, cost=price(graph, SLOW_PI, boxes=bool(head)), **shared
            )
            for (name, graph), score in zip(graphs.items(), scores.values(), strict=True)
        ],
        details=lambda name: SimpleNamespace(layers=price_layers(graphs[name], SLOW_PI)),
    )


@pytest.fixture
def runs(monkeypatch):
    found = {
        "boxes": run_of("detection", "ssd", {(100, 1.0): 0.54, (200, 1.0): 0.5, (300, 1.0): 0.65}),
        "people": run_of("reidentification", None, {(128, 0.75): 0.71, (160, 1.4): 0.74}),
    }
    monkeypatch.setattr(pairing.Run, "read", lambda path: found[path.name])
    return found


def test_frame_rates_follow_the_measured_system(runs):
    rates = {(p.detector.id, p.embedder.id, p.embedder_on): p.fps for p in all_pairs(*runs.values(), 5)}
    measured = {("160x1.4", "stick"): 3.0, ("160x1.4", "host"): 0.5, ("128x0.75", "host"): 1.2}
    for key, fps in measured.items():
        assert rates["300x1.0", *key] == pytest.approx(fps, rel=0.15)


def test_the_front_is_the_unbeaten_pairs_that_are_fast_enough(runs):
    def point(pair):
        return pair.fps, pair.detector.validation, pair.embedder.validation

    quick = [point(pair) for pair in all_pairs(*runs.values(), 3) if pair.fps >= 4.5]
    beaten = {a for a, b in product(quick, quick) if a != b and all(map(float.__le__, a, b))}
    front = tinypareto.pair("boxes", "people", min_fps=4.5, people=3).front
    assert beaten and [point(pair) for pair in front] == sorted(set(quick) - beaten, reverse=True)


def test_the_command_prints_a_table_or_json(runs):
    table, printed = (CliRunner().invoke(app, ["pair", *runs, *flag]).stdout for flag in ([], ["--json"]))
    assert "1.5 fps with 5" in table and json.loads(printed)["front"][0]["detector"]["id"] in table


def test_refusals_say_what_to_change(runs):
    with pytest.raises(UserError, match="detector's run first"):
        tinypareto.pair("people", "boxes")
    with pytest.raises(UserError, match="the fastest gives"):
        tinypareto.pair("boxes", "people", min_fps=100)
