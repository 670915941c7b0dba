import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import tinypareto
from tests.reports.synthetic import Model, make_run
from tinypareto.reports.pick import recommend
from tinypareto.reports.uncertainty import standings, student_t
from tinypareto.store.folder import Run


def search(*arguments):
    """The command in a new process, which then lists on stderr the heavy libraries that it loaded."""
    program = (
        "import atexit, sys; from tinypareto.cli import main\n"
        "heavy = {'tensorflow', 'optuna', 'scipy', 'sklearn', 'matplotlib'}\n"
        "atexit.register(lambda: print(sorted(heavy & set(sys.modules)), file=sys.stderr)); main()"
    )
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True
    )


def right_except(samples, *wrong):
    right = np.ones(samples, bool)
    right[np.r_[wrong]] = False
    return right


def test_the_default_is_the_cheapest_that_ties_with_the_best(run):
    model, reason = recommend(Run.read(run))
    assert model.id == "m001"
    assert "m000" in reason
    assert "2.00 M MACs in place of 8.00 M" in reason


def test_the_first_cost_objective_says_what_is_cheapest(tmp_path):
    models = (Model(0.9, 9000, 90_000), Model(0.89, 1000, 50_000), Model(0.89, 5000, 10_000))
    assert tinypareto.pick(make_run(tmp_path / "a", models)).model.id == "m001"
    assert tinypareto.pick(make_run(tmp_path / "b", models, costs=("ram", "macs"))).model.id == "m002"


def test_pairing_finds_a_small_steady_gap_that_the_intervals_hide(tmp_path):
    best = right_except(1000, np.arange(0, 1000, 5))
    worse = best & right_except(1000, np.arange(1, 1000, 50))
    run = Run.read(make_run(tmp_path, (Model(best, 2000), Model(worse, 1000)), samples=1000))
    assert standings(run)["m001"].interval[1] > run.front[0].validation["accuracy"]
    assert recommend(run).model.id == "m000"


@pytest.mark.parametrize(("groups", "expected"), [(10, "m001"), (0, "m000")])
def test_a_gap_that_lies_in_one_group_is_noise(tmp_path, groups, expected):
    models = (Model(1.0, 2000), Model(right_except(1000, np.arange(20)), 1000))
    assert tinypareto.pick(make_run(tmp_path, models, samples=1000, groups=groups)).model.id == expected


@pytest.mark.parametrize(("samples", "groups"), [(400, 2), (400, 4), (20, 0), (20, 1)])
def test_weak_validation_never_recommends_a_far_worse_model(tmp_path, samples, groups):
    models = (Model(1.0, 2000), Model(right_except(samples, np.arange(samples // 10)), 1000))
    run = Run.read(make_run(tmp_path, models, samples=samples, groups=groups))
    assert not standings(run)["m001"].behind.significant
    assert recommend(run).model.id == "m000"


def test_margins_are_those_of_a_paired_t_test(tmp_path):
    rng = np.random.default_rng(1)
    best, other = rng.random(100) < 0.9, rng.random(100) < np.repeat([0.9, 0.2, 0.8, 0.5, 0.9], 20)
    for groups, units in ((0, 100), (5, 5)):
        path = make_run(
            tmp_path / str(groups), (Model(best, 2000), Model(other, 1000)), samples=100, groups=groups
        )
        found = standings(Run.read(path))["m001"].behind
        means = (right.reshape(units, -1).mean(axis=1) for right in (best, other))
        low, high = stats.ttest_rel(*means).confidence_interval()
        assert found.size == pytest.approx((low + high) / 2)
        assert found.margin == pytest.approx((high - low) / 2, rel=0.015)


def test_ties_are_found_below_the_best_too(tmp_path):
    models = (Model(0.95, 4000), Model(0.8, 3000), Model(0.79, 2000), Model(0.5, 1000))
    found = standings(Run.read(make_run(tmp_path, models)))
    assert [standing.ties for standing in found.values()] == [[], ["m002"], ["m001"], []]


def test_student_t_matches_scipy():
    freedoms = range(1, 100)
    assert [student_t(n) for n in freedoms] == pytest.approx(stats.t.ppf(0.975, freedoms), rel=0.015)


@pytest.mark.parametrize(
    ("limits", "expected", "words"),
    [
        ({"max_ram": "70KB"}, "m001", "best validation accuracy of the 3 models with at most 70.0 KB of RAM"),
        ({"max_ram": "40KB"}, "m001", "of the 2 models"),
        ({"max_ram": 40_959}, "m003", "only model"),
        ({"max_ram": "1MB"}, "m000", "best"),
        ({"max_flash": "10KB"}, "m002", "flash"),
        ({"max_macs": "500K"}, "m002", "MACs"),
        ({"max_latency": "25ms"}, "m002", "estimated latency"),
        ({"min_accuracy": 0.8}, "m002", "cheapest in MACs of the 3 models"),
        ({"min_accuracy": "89%"}, "m001", "at least 89%"),
        ({"min_accuracy": 0}, "m003", "cheapest"),
        ({"min_accuracy": "0.7", "max_ram": "50KB"}, "m001", "only model"),
    ],
)
def test_limits(run, limits, expected, words):
    model, reason = tinypareto.pick(run, **limits)
    assert model.id == expected
    assert words in reason


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"max_ram": "9KB"}, "nearest miss is m003, which needs 9.8 KB of RAM, 784 B too much"),
        ({"min_accuracy": "95%"}, "nearest miss is m000, which scores 90.0%, 5.0 points too low"),
        ({"min_accuracy": 0.85, "max_ram": "39KB"}, "nearest miss is m001"),
        ({"min_accuracy": 90}, "--min-accuracy: cannot read 90. Write a share such as 0.9 or 90%"),
        ({"min_accuracy": "nan"}, "--min-accuracy"),
        ({"max_ram": "lots"}, "--max-ram: cannot read 'lots'"),
        ({"max_macs": 0}, "--max-macs"),
        ({"max_latency": "50"}, "--max-latency: .* with its unit"),
    ],
)
def test_refusals(run, limits, message):
    with pytest.raises(tinypareto.UserError, match=message):
        tinypareto.pick(run, **limits)


def test_a_run_without_models_is_refused(tmp_path):
    with pytest.raises(tinypareto.UserError, match="no exported model yet"):
        tinypareto.pick(make_run(tmp_path, ()))


def test_test_scores_decide_nothing(run):
    def picks():
        choices = ({}, {"max_ram": "70KB"}, {"min_accuracy": 0.7})
        return [
            (model.id, reason) for model, reason in (tinypareto.pick(run, **limits) for limits in choices)
        ]

    before = picks()
    for test in ({"accuracy": 0.1, "interval": [0, 0.2]}, {}):
        for folder in run.glob("models/*"):
            manifest = json.loads((folder / "model.json").read_text())
            scores = {"accuracy": 1.0, "interval": [1, 1]} if test and folder.name == "m003" else test
            (folder / "model.json").write_text(json.dumps(manifest | {"test": scores}))
            validation = np.load(folder / "predictions.npz")["validation"]
            np.savez(folder / "predictions.npz", validation=validation)
        assert picks() == before


def test_json_is_an_entry_of_the_front_and_needs_no_heavy_library(run):
    done = search("pick", run, "--json")
    assert json.loads(done.stdout) == json.loads((run / "front.json").read_text())["models"][1]
    assert (done.returncode, done.stderr) == (0, "[]\n")


def test_the_command_quotes_the_export_and_exits_with_2_on_a_miss(tmp_path):
    run = make_run(tmp_path / "my run")
    assert (
        f"search export '{run}' m002 --out bundle-m002\n"
        in search("pick", run, "--min-accuracy", "80%").stdout
    )
    missed = search("pick", run, "--max-ram", "1KB", "--json")
    assert (missed.returncode, missed.stdout) == (2, "")
    assert "nearest miss is m003" in missed.stderr


def test_a_report_needs_neither_tensorflow_nor_optuna(run):
    done = search("report", run)
    assert (done.stdout, done.stderr.splitlines()[-1]) == (f"{run / 'report.html'}\n", "['matplotlib']")
