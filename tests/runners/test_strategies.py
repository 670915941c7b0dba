"""The contract that every strategy keeps, and what is particular to each."""

import json
import math
import os
import signal
import subprocess
import sys
import time
import zlib
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from tinypareto.errors import SearchError
from tinypareto.runners.strategies.base import Observation, Point, Situation
from tinypareto.runners.strategies.keras_tuner_oracles import Hyperband, OracleStrategy
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.runners.strategies.surrogate import Surrogate
from tinypareto.settings.knobs import Choice, Range, all_values

SMALL = {"width": Choice((4, 8, 64, 16)), "pool": Choice((False, True)), "head": Choice(([], [8], [8, 4]))}
MIXED = {
    "width": Range(min=2, max=64, step=2),
    "pool": Choice((False, True)),
    "head": Choice(([], [8], [8, 4])),
    "activation": Choice(("relu", "relu6", None)),
    "dropout": Range(min=0.0, max=0.5),
    "rate": Range(min=1e-4, max=0.1, log=True),
    "batch": Range(min=8, max=256, step=1, log=True),
}
RUNGS = [1 / 9, 1 / 3, 2 / 3, 1.0]
# The Bayesian oracle takes a second or two for each proposal.
NAMES = [pytest.param(name, marks=pytest.mark.slow) if name == "bayesian" else name for name in STRATEGIES]
every_strategy = pytest.mark.parametrize("name", NAMES)


class World:
    """A search without networks. Wide ones are better, and the widest do not fit."""

    def __init__(
        self, knobs, costs=2, widest=40, rungs=RUNGS, seed=0, surveyed=80, fate=lambda number: "complete"
    ):
        self.knobs, self.costs, self.widest, self.rungs, self.seed = knobs, costs, widest, rungs, seed
        self.fate, self.trials, self.until = fate, [], {}
        if knobs == SMALL:
            self.surveyed = [
                dict(zip(knobs, row, strict=True)) for row in product(*map(all_values, knobs.values()))
            ]
        else:
            rng = np.random.default_rng(seed)
            self.surveyed = [
                {name: knob.at(rng.random()) for name, knob in knobs.items()} for _ in range(surveyed)
            ]

    def offer(self, params):
        assert params.keys() == self.knobs.keys()
        for name, knob in self.knobs.items():
            value = params[name]
            assert value in all_values(knob) if knob.size < math.inf else knob.min <= value <= knob.max
        if params["width"] > self.widest or any(trial.point.params == params for trial in self.trials):
            return None
        macs, flash = params["width"] ** 2 * (100 if params["pool"] else 400), 90 * params["width"]
        costs = (macs, flash + 50 * sum(params["head"]), macs**0.5, 4096)[: self.costs]
        return Point(params, costs, (macs, flash), 1 + macs / 1e5)

    def error(self, params):
        luck = zlib.crc32(json.dumps(params).encode()) / 2**32
        return 0.05 + 0.6 / params["width"] + 0.2 * params.get("dropout", 0) + 0.02 * luck

    def situation(self):
        options = [point for params in self.surveyed if (point := self.offer(params))]
        baselines = [((300,) * self.costs, 0.45)]
        return Situation(
            self.knobs, options, self.offer, tuple(self.trials), self.rungs, baselines, self.seed
        )

    def start(self, proposal):
        """Returns the trial's number, having checked that the proposal is a lawful one."""
        point = proposal.point
        number = next((n for n, t in enumerate(self.trials) if t.point == point), len(self.trials))
        if number == len(self.trials):
            assert point == self.offer(json.loads(json.dumps(point.params)))
            self.trials.append(Observation(point, "unfinished", [], None))
        else:
            assert self.trials[number].state == "paused"
            self.trials[number] = replace(self.trials[number], state="unfinished")
        self.until[number] = proposal.until
        assert len(self.trials[number].errors) < (proposal.until or len(self.rungs)) <= len(self.rungs)
        return number

    def finish(self, number):
        point, state, reached = (
            self.trials[number].point,
            self.fate(number),
            self.until[number] or len(self.rungs),
        )
        error = self.error(point.params)
        if state == "failed":
            reached, error = 0, 0.75
        elif state == "stopped" and not self.until[number]:
            reached = 1
        else:
            state = "complete" if reached == len(self.rungs) else "paused"
        errors = [error + 0.1 * (1 - share) for share in self.rungs[:reached]]
        self.trials[number] = Observation(point, state, errors, error)

    def run(self, strategy, trials=math.inf, workers=1):
        running = []
        while len(self.trials) < trials:
            situation = self.situation()
            if proposal := strategy.propose(situation):
                running.append(self.start(proposal))
            else:
                assert not situation.options
                if not running:
                    break
            if len(running) == workers or not proposal:
                self.finish(running.pop(len(self.trials) % len(running)))
        return [trial.point.params for trial in self.trials]


def troubled(number):
    return ("complete", "failed", "stopped", "complete")[number % 4]


@pytest.fixture(scope="module")
def strategy():
    """New strategies, whose oracles share a process so that TensorFlow loads once."""

    def new(name):
        if isinstance(made := STRATEGIES[name](), OracleStrategy):
            made.ask = shared.ask
        return made

    with closing(Hyperband()) as shared:
        yield new


@every_strategy
@pytest.mark.parametrize("workers", [1, 3])
def test_a_small_space_is_exhausted_and_then_nothing_is_proposed(strategy, name, workers):
    world = World(SMALL)
    assert len(world.run(strategy(name), workers=workers)) == 18
    assert "complete" in {trial.state for trial in world.trials}


@every_strategy
@pytest.mark.parametrize("costs", range(5))
def test_mixed_knobs_with_failed_stopped_and_running_trials(strategy, name, costs):
    world = World(MIXED, costs, fate=troubled)
    assert len({json.dumps(params) for params in world.run(strategy(name), 27, workers=3)}) == 27


@every_strategy
def test_trials_that_all_fail_do_not_end_the_proposals(strategy, name):
    assert len(World(MIXED, fate=lambda number: "failed").run(strategy(name), 24)) == 24


@every_strategy
def test_a_space_where_little_fits(strategy, name):
    world = World(MIXED | {"width": Range(min=2, max=2000, step=2)}, widest=2)
    world.surveyed = [params | {"width": 2} for params in world.surveyed]
    assert {params["width"] for params in world.run(strategy(name), 14)} == {2}


@every_strategy
def test_a_space_without_knobs_has_one_point(strategy, name):
    point = Point({}, (10,), (10, 10), 1)
    situation = Situation({}, [point], lambda params: point, [], [1.0], [], 0)
    assert strategy(name).propose(situation).point == point
    done = [Observation(point, "complete", [0.1], 0.1)]
    assert (
        strategy(name).propose(replace(situation, options=[], offer=lambda params: None, trials=done)) is None
    )


@every_strategy
def test_a_restart_changes_nothing_and_another_seed_does(strategy, name):
    whole = World(MIXED, fate=troubled)
    whole.run(strategy(name), 23)
    broken = deepcopy(whole)
    whole.run(strategy(name), 27)
    with closing(STRATEGIES[name]()) as fresh:
        broken.run(fresh, 27)
    assert broken.trials == whole.trials
    assert World(MIXED, seed=1).run(strategy(name), 5) != World(MIXED).run(strategy(name), 5)


@pytest.mark.parametrize("name", ["known_cost", "tpe", "nsga2", "evolution", NAMES[-1]])
def test_a_strategy_that_learns_leaves_the_harmful_knob_low(strategy, name):
    """Random draws average 0.25, and fall below 0.18 about once in 200 seeds."""
    knobs = {key: MIXED[key] for key in ("width", "pool", "head", "dropout")}
    late = World(knobs, costs=1, rungs=[1.0], surveyed=600).run(strategy(name), 60)[30:]
    assert np.mean([params["dropout"] for params in late]) < 0.18


def test_random_is_uniform_whatever_the_options(strategy):
    world = World(MIXED, surveyed=20)
    world.surveyed = [params | {"pool": True} for params in world.surveyed]
    assert 35 < sum(params["pool"] for params in world.run(strategy("random"), 100)) < 65


def test_a_grid_takes_five_levels_of_a_continuous_knob_before_any_other_value(strategy):
    knobs = SMALL | {"dropout": MIXED["dropout"]}
    *cells, beyond = [params["dropout"] for params in World(knobs).run(strategy("grid"), 18 * 5 + 1)]
    assert sorted(cells) == sorted([0, 0.125, 0.25, 0.375, 0.5] * 18)
    assert beyond not in cells


def test_a_grid_too_large_to_list_varies_every_knob_from_the_start(strategy):
    knobs = MIXED | {f"extra{index}": Choice(tuple(range(10))) for index in range(30)}
    tried = World(knobs).run(strategy("grid"), 12)
    assert all(len({str(params[name]) for params in tried}) > 1 for name in knobs)


def test_evolution_changes_one_knob_of_an_earlier_trial(strategy):
    tried = World(MIXED).run(strategy("evolution"), 30)
    for number in range(10, 30):
        assert min(sum(tried[number][key] != old[key] for key in MIXED) for old in tried[:number]) == 1


def test_hyperband_takes_the_best_third_to_each_next_rung(strategy):
    world = World(MIXED, costs=0)
    world.run(strategy("hyperband"), 10)
    bracket = sorted(world.trials[:9], key=lambda trial: trial.error)
    assert [len(trial.errors) for trial in bracket] == [4, 2, 2, 1, 1, 1, 1, 1, 1]
    assert len(world.trials[9].errors) == 2


def test_hyperband_leaves_out_rounds_that_are_over_and_proposes_the_same(strategy):
    world, steady = World(MIXED), strategy("hyperband")
    world.run(steady, 40, workers=3)
    assert steady._settled >= 17
    assert steady.propose(world.situation()) == strategy("hyperband").propose(world.situation())


def test_a_batch_begins_with_the_single_proposal_and_spreads_over_the_costs(strategy):
    world = World(MIXED)
    world.run(known_cost := strategy("known_cost"), 12)
    batch = list(islice(known_cost.batch(world.situation()), 8))
    assert batch[0] == known_cost.propose(world.situation())
    assert len({proposal.point.size[0] for proposal in batch}) >= 4


def test_a_pending_point_may_be_added_after_the_fit():
    x = np.random.default_rng(0).random((30, 3))
    observed = x[:20], np.sin(4 * x[:20]).sum(axis=1), np.ones(20)
    (later := Surrogate(*observed, pending=x[20:22])).add_pending(x[22:25])
    np.testing.assert_allclose(later.predict(x), Surrogate(*observed, pending=x[20:25]).predict(x))


def test_an_oracle_s_fault_is_named(strategy):
    with pytest.raises(SearchError, match="hyperband oracle failed: ZeroDivisionError"):
        strategy("hyperband").propose(World(SMALL, rungs=[0]).situation())


@pytest.mark.slow
def test_the_oracle_s_process_dies_with_a_killed_driver_and_leaves_no_file(tmp_path):
    driver = """
import os, signal
from tinypareto.runners.strategies.registry import STRATEGIES
(strategy := STRATEGIES["hyperband"]()).ask("hyperband", trials=[], rungs=[1], more=True, seed=0)
os.kill(os.getpid(), signal.SIGKILL)
"""
    places = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    ended = subprocess.run([sys.executable, "-c", driver], cwd=tmp_path, env=os.environ | places, check=False)
    assert ended.returncode == -signal.SIGKILL
    for _ in range(600):  # the process removes its folder as its last act
        if not any(tmp_path.iterdir()):
            break
        time.sleep(0.05)
    assert not list(tmp_path.iterdir())


def front_loss(strategy, trials, seed):
    """Over every budget of MACs, the mean excess of the best error found over the best possible."""
    world = World(MIXED, costs=1, seed=seed)
    world.run(strategy, trials)
    found = [(trial.point.costs[0], trial.error) for trial in world.trials]
    return np.mean(
        [
            min((error for macs, error in found if macs <= 100 * width**2), default=0.5) - 0.05 - 0.6 / width
            for width in (2, 4, 8, 16, 32, 40)
        ]
    )


def test_known_cost_beats_random_search_with_a_quarter_of_its_trials(strategy):
    losses = [
        [front_loss(strategy(name), trials, seed) for seed in range(6)]
        for name, trials in (("known_cost", 20), ("random", 80))
    ]
    assert np.mean(losses[0]) < np.mean(losses[1])


def test_known_cost_gives_workers_different_parts_of_the_front(strategy):
    world = World(MIXED, costs=1)
    world.run(strategy("known_cost"), 8)
    numbers = [world.start(strategy("known_cost").propose(world.situation())) for _ in range(4)]
    assert len({world.trials[number].point.costs for number in numbers}) >= 3


def test_known_cost_leaves_alone_the_budgets_that_a_baseline_wins(strategy):
    world = World(MIXED, costs=1)
    for _ in range(16):
        situation = replace(world.situation(), baselines=[((400,), 0.1)])
        world.finish(world.start(strategy("known_cost").propose(situation)))
    assert np.median([trial.point.params["width"] for trial in world.trials[6:]]) > 12


def test_known_cost_copes_with_a_long_history_of_perfect_scores(strategy):
    world = World(MIXED)
    world.run(strategy("random"), 250)
    world.trials = [replace(trial, errors=[0.0] * 4, error=0.0) for trial in world.trials]
    assert world.start(strategy("known_cost").propose(world.situation())) == 250


def hills(count, seed):
    """Two of five columns interact, one is linear, and two do nothing."""
    x = np.random.default_rng(seed).uniform(-0.5, 0.5, (count, 5))
    return x, np.sin(4 * x[:, 0]) * np.cos(4 * x[:, 1]) + x[:, 2]


def test_the_surrogate_beats_scikit_learn_s_plain_process_and_knows_its_error():
    (x, y), (new, truth) = hills(70, 0), hills(400, 1)
    y = y + np.random.default_rng(2).normal(0, 0.05, len(y))
    mean, deviation = Surrogate(x, y, np.ones(len(y)), x[:0]).predict(new)
    kernel = 1 * Matern(nu=2.5) + WhiteKernel(0.05**2 / y.var(), "fixed")
    reference = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y).predict(new)
    assert np.std(mean - truth) < np.std(reference - truth)
    assert 0.5 < np.std((mean - truth) / deviation) < 1.5


def test_the_surrogate_discounts_a_collapse_and_a_doubtful_trial():
    x, y = hills(60, 0)
    first, doubts = np.arange(60) == 0, np.ones(60)

    def pull(shift, doubts):
        return abs(Surrogate(x, y + shift * first, doubts, x[:0]).predict(x[:1])[0][0] - y[0])

    assert pull(3, doubts) < 0.3
    assert pull(-0.5, doubts + 9 * first) < 0.75 * pull(-0.5, doubts)


def test_a_pending_point_narrows_the_surrogate_and_leaves_its_mean():
    (x, y), (new, _) = hills(15, 0), hills(1, 1)
    idle, busy = (Surrogate(x, y, np.ones(15), pending).predict(new) for pending in (new[:0], new))
    assert busy[0] == pytest.approx(idle[0])
    assert busy[1] < 0.9 * idle[1]
