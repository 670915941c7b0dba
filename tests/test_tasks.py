"""Regression, range detection and the scoring protocols, through whole searches with a real worker."""

import json

import numpy as np
import pytest

import tinypareto
from tests.experiments import ranges
from tinypareto.objectives.interval import repeated_interval


def test_range_detection_finds_people_in_int8_and_repeats_its_score(tmp_path):
    values = ranges(tmp_path, validation={"folds": 1, "repeats": 3}, search={"finalists": 1})
    run = tinypareto.run(values, out=tmp_path / "run", workers=1, quiet=True)
    best, repeated = run.front[0], run.record.repeated
    assert best.test["mean_iou"] > 0.7
    assert best.test["distance_error"] < 0.05
    assert best.test["mean_iou"] == pytest.approx(run.details(best.id).float_test["mean_iou"], abs=0.03)
    scores = [split["mean_iou"] for split in run.record.repeats[best.id].values()]
    assert len(set(scores)) == repeated.splits == 3
    assert repeated.interval[0] < repeated.mean["mean_iou"] == pytest.approx(np.mean(scores))


def test_each_group_is_the_test_set_of_a_search_that_never_saw_it(tmp_path):
    rng, day = np.random.default_rng(0), np.arange(300) // 100
    y = rng.integers(4, size=300)
    x = y[:, None] + rng.normal(0, 0.2, (300, 6))
    np.savez(tmp_path / "days.npz", x=x, y=np.where(day == 2, 3 - y, y), day=day)
    values = {
        "data": {"path": str(tmp_path / "days.npz"), "test": "each_group"},
        "task": "regression",
        "space": "linear",
        "device": "esp32",
        "budget": {"trials": 1},
    }
    sweep = tinypareto.run(values, out=tmp_path / "run", workers=1, quiet=True)
    for group, run in zip("012", sweep.runs.values(), strict=True):
        samples = run.samples()
        assert set(samples["groups"][samples["test"]]) == {group}
        assert group not in samples["groups"][samples["validation"]]
    front = json.loads((tmp_path / "run" / "front.json").read_text())
    assert all((tmp_path / "run" / model["artifacts"][0]).is_file() for model in front["models"])
    (scores,) = front["each_group"]
    errors = [group["test"]["mae"] for group in scores["groups"].values()]
    assert scores["mean"]["mae"] == pytest.approx(np.mean(errors))
    # The search without the reversed day validates well, and that day alone shows it wrong.
    assert sweep.each_group[0].models["2"].validation["mae"] < 0.2 < 1.5 < errors[2]


def test_the_interval_of_repeated_splits_is_nadeau_and_bengios():
    # Variance 0.01, times (1/3 + 0.2/0.8); t is 4.3027 with two degrees of freedom.
    assert repeated_interval([0.7, 0.8, 0.9], 0.2) == pytest.approx((0.8 - 0.32862, 0.8 + 0.32862), abs=1e-4)
