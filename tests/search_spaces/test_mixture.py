import csv

import numpy as np
import pytest

from tests.experiments import drive, experiment, plan_of
from tinypareto.reports.tables import write_trials
from tinypareto.runners.strategies.base import Point
from tinypareto.runners.strategies.features import Features
from tinypareto.settings.knobs import Choice

OTHERS = ("grid", "random", "tpe", "nsga2", "evolution")
STAGES = [{"blocks": [0, 1], "filters": [4, 8, 12]}]
SPACES = [
    {"family": "cnn", "filters": [4, 8], "stages": STAGES},
    {"family": "mlp", "units": [4, 8]},
    "linear",
]


def test_idle_knobs_are_neither_counted_nor_recorded(tmp_path):
    run = drive(experiment(tmp_path, space=SPACES), tmp_path / "run")
    assert (run.record.survey.size, run.record.survey.priced) == (2 * (1 + 3) + 2 + 1,) * 2
    assert run.record.exhausted
    assert {tuple(trial.params) for trial in run.trials} == {
        ("family",),
        ("family", "mlp.units"),
        ("family", "cnn.filters", "cnn.stage1.blocks"),
        ("family", "cnn.filters", "cnn.stage1.blocks", "cnn.stage1.filters"),
    }
    write_trials(run)
    with (run.path / "trials.csv").open() as file:
        assert next(csv.reader(file)).count("family") == 1


@pytest.mark.parametrize(
    "strategy", ["known_cost", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
)
def test_every_strategy_searches_and_resumes_a_large_mixture(tmp_path, strategy, monkeypatch):
    monkeypatch.setattr("tinypareto.runners.catalogue.SURVEYED", 40)
    wide = {"min": 1, "max": 60}
    spaces = [{"family": "cnn", "filters": wide, "stages": STAGES}, {"family": "mlp", "units": wide}]
    values = experiment(tmp_path, space=spaces, search={"strategy": strategy, "early_stopping": False})
    drive(values | {"budget": {"trials": 12}}, tmp_path / "run")
    run = drive(values | {"budget": {"trials": 15}}, tmp_path / "run")
    assert len({repr(trial.params) for trial in run.trials}) == 15
    assert {trial.params["family"] for trial in run.trials} == {"linear", "cnn", "mlp"}
    assert all(name.startswith(("family", t.params["family"])) for t in run.trials for name in t.params)


def test_the_size_of_a_space_too_large_to_list_is_estimated(tmp_path):
    spaces = [{"family": "mlp", "units": {"min": 1, "max": most}} for most in (500, 700)]
    overview = plan_of(experiment(tmp_path, space=spaces)).overview
    assert overview.family == "mlp#1 + mlp#2"
    assert overview.survey.estimated is True
    assert overview.survey.size == pytest.approx(1200, rel=0.1)


def test_an_idle_knob_moves_no_feature():
    knobs = {"depth": Choice((1, 2, 3)), "width": Choice((4, 8, 16))}
    sample = [Point({"depth": d, "width": 4 * d}, (d,), (d, d), 1) for d in (1, 2)]
    twins = [Point({"depth": 1, "width": w}, (1,), (1, 1), 1, frozenset({"width"})) for w in (4, 16)]
    first, second = Features(knobs, sample + twins).of(twins)
    assert np.array_equal(first, second)
    assert first[1] == 0
