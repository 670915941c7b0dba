"""The real driver, strategies and store, with stand-in workers."""

import json
import time
from dataclasses import replace

import numpy as np
import optuna
import pytest

from tests.experiments import StandIn, bars, drive, experiment, plan_of
from tinypareto.errors import SearchError, UserError
from tinypareto.runners.jobs import Finalize, Trained
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.settings.document import Document, to_yaml
from tinypareto.store.folder import Run

LARGE = {
    "family": "tycnn",
    "kernel": [1, 3, 5],
    "blocks": [1, 2],
    "filters": {"min": 2, "max": 40},
    "dropout": {"min": 0, "max": 0.5},
}
ORACLES = ("hyperband", "bayesian")  # each search would load TensorFlow
every_strategy = pytest.mark.parametrize(
    "strategy", [pytest.param(name, marks=[pytest.mark.slow] * (name in ORACLES)) for name in STRATEGIES]
)


def summary(run):
    return [(trial.params, trial.state, trial.folds) for trial in run.trials], [
        model.id for model in run.front
    ]


@every_strategy
def test_a_space_of_twelve_points_trains_twelve_and_the_baseline_then_stops(tmp_path, strategy):
    run = drive(experiment(tmp_path, search={"strategy": strategy}), tmp_path / "run", StandIn(), StandIn())
    assert run.trials[0].params == {"family": "linear"}
    assert len({json.dumps(trial.params) for trial in run.trials[1:]}) == len(run.trials) - 1 == 12
    assert run.record.exhausted


@every_strategy
def test_oversized_candidates_are_never_trained_and_use_no_budget(tmp_path, strategy):
    values = experiment(tmp_path, space=LARGE, constraints={"macs": "4K"}, search={"strategy": strategy})
    run = drive(values | {"budget": {"trials": 12}}, tmp_path / "run")
    assert run.record.survey.fitting < 0.2 * run.record.survey.priced
    assert len(run.trials) == 12
    assert all(trial.cost.macs <= 4000 and trial.state != "failed" for trial in run.trials)


@every_strategy
def test_a_mix_of_stopped_and_failed_trials_does_not_upset_the_strategy(tmp_path, strategy):
    worker = StandIn(fails=lambda job: job.trial.number % 3 == 1)
    run = drive(experiment(tmp_path, space=LARGE, search={"strategy": strategy}), tmp_path / "run", worker)
    assert len(run.trials) == 30
    cut_short = "paused" if strategy == "hyperband" else "stopped"
    assert {trial.state for trial in run.trials} == {"complete", cut_short, "failed"}
    assert run.front


@every_strategy
@pytest.mark.parametrize("objectives", [["accuracy"], ["flash", "accuracy", "latency", "ram", "macs"]])
def test_any_number_of_cost_objectives_works(tmp_path, strategy, objectives):
    values = experiment(tmp_path, objectives=objectives, search={"strategy": strategy}, budget={"trials": 9})
    run = drive(values, tmp_path / "run")
    best = max(trial.validation["accuracy"] for trial in run.trials if trial.state == "complete")
    assert run.front[0].validation["accuracy"] == best
    assert (len(run.front) == 1) == (len(objectives) == 1)


def test_small_data_is_cross_validated(tmp_path):
    run = drive(experiment(tmp_path, search={"early_stopping": False}), tmp_path / "run")
    assert {len(trial.folds) for trial in run.trials} == {5}
    assert run.record.data.validation_samples == sum(run.record.data.development)


def test_a_trial_stops_only_behind_one_that_costs_no_more(tmp_path):
    run = drive(experiment(tmp_path, space=LARGE), tmp_path / "run")
    stopped = [trial for trial in run.trials if trial.state == "stopped"]
    assert stopped
    for trial in stopped:
        assert any(
            rival.validation["accuracy"] > trial.validation["accuracy"]
            and rival.cost.macs <= trial.cost.macs
            and rival.cost.ram_bytes <= trial.cost.ram_bytes
            for rival in run.trials
        )


def test_a_fault_that_every_trial_shares_ends_the_run_with_its_cause(tmp_path):
    with pytest.raises(SearchError, match=r"8 jobs in a row failed\. The last: it broke"):
        drive(experiment(tmp_path), tmp_path / "run", StandIn(fails=lambda job: True))
    mended = drive(experiment(tmp_path), tmp_path / "run")
    assert (len(mended.trials), {trial.state for trial in mended.trials} - {"stopped"}) == (13, {"complete"})


def test_a_runs_own_experiment_file_resumes_it_unless_it_was_edited(tmp_path):
    drive(values := experiment(tmp_path, budget={"trials": 3}), out := tmp_path / "run")
    own = Document.read(out / "experiment.yaml").values
    keys = [
        [priced.candidate.key for priced in plan_of(source).catalogue.starters] for source in (own, values)
    ]
    assert keys[0] == keys[1]
    assert len(drive(own | {"budget": {"trials": 4}}, out).trials) == 4
    (out / "experiment.yaml").write_text(to_yaml(edited := own | {"seed": 1}))
    with pytest.raises(UserError, match="seed was 0, is now 1"):
        drive(edited, out)


def test_a_model_whose_export_fails_leaves_the_front_and_the_next_best_takes_its_place(tmp_path):
    best = drive(experiment(tmp_path), tmp_path / "a").front[0].id
    worker = StandIn(fails=lambda job: isinstance(job, Finalize) and job.trial.id == best)
    run = drive(experiment(tmp_path), tmp_path / "b", worker)
    assert run.record.failed_exports == {best: "it broke"}
    others = [t.validation["accuracy"] for t in run.trials if t.state == "complete" and t.id != best]
    assert run.front[0].validation["accuracy"] == max(others)


@pytest.mark.parametrize("jobs", [3, 17, 40])
def test_an_interrupted_run_repeats_only_the_job_in_flight_and_ends_the_same(tmp_path, jobs):
    values, whole, broken = experiment(tmp_path, space=LARGE, budget={"trials": 14}), StandIn(), StandIn()

    def interrupt(run, activity):
        if activity and len(broken.jobs) == jobs:
            raise KeyboardInterrupt

    expected = drive(values, tmp_path / "whole", whole)
    with pytest.raises(KeyboardInterrupt):
        drive(values, tmp_path / "broken", broken, watch=interrupt)
    assert summary(drive(values, tmp_path / "broken", broken)) == summary(expected)
    assert len(broken.jobs) == len(whole.jobs) + 1


def test_a_larger_budget_extends_a_run_and_the_same_one_does_nothing(tmp_path):
    first = drive(experiment(tmp_path, budget={"trials": 5}), tmp_path / "run")
    drive(experiment(tmp_path, budget={"trials": 5}), tmp_path / "run", idle := StandIn())
    second = drive(experiment(tmp_path, budget={"trials": 8}), tmp_path / "run")
    assert not idle.jobs
    assert (second.trials[:5], len(second.trials)) == (first.trials, 8)
    assert Run.read(tmp_path / "run").trials == second.trials


def test_a_budget_too_short_for_anything_still_gives_a_model(tmp_path):
    run = drive(experiment(tmp_path, budget="1ms"), tmp_path / "run", worker := StandIn())
    assert [model.params for model in run.front] == [{"family": "linear"}]
    assert {job.trial.number for job in worker.jobs} == {0}


def test_a_time_budget_ends_an_endless_space_with_its_best_model_exported(tmp_path):
    started = time.monotonic()
    run = drive(experiment(tmp_path, space=LARGE, budget="8s"), tmp_path / "run", StandIn(seconds=0.02))
    assert run.record.finished
    assert 0 < run.record.seconds <= time.monotonic() - started
    assert run.front[0].validation == max(
        (t.validation for t in run.trials if t.state == "complete"), key=str
    )


def test_optuna_reads_the_study(tmp_path):
    run = drive(experiment(tmp_path, space=LARGE, budget={"trials": 10}), tmp_path / "run")
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/run/study.db")
    assert [trial.params for trial in study.trials[1:]] == [trial.params for trial in run.trials[1:]]
    assert {f"m{trial.number:03d}" for trial in study.best_trials} >= {model.id for model in run.front}
    assert all(trial.state.is_finished() for trial in study.trials)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_changed_experiment_or_data_is_named_and_nothing_is_overwritten(tmp_path):
    values = experiment(tmp_path, budget={"trials": 3})
    drive(values, out := tmp_path / "run")
    before = contents(out)
    with pytest.raises(UserError, match=r"space.kernel was \[1, 3, 5\], is now 3"):
        drive(values | {"space": values["space"] | {"kernel": 3}}, out)
    x, y = bars()
    np.savez(values["data"]["path"], x=x, y=np.roll(y, 1))
    with pytest.raises(UserError, match="the data's labels differ"):
        drive(values, out)
    assert contents(out) == before


def test_data_may_move(tmp_path):
    drive(experiment(tmp_path, budget={"trials": 2}), tmp_path / "run")
    (tmp_path / "moved").mkdir()
    (tmp_path / "bars12.npz").rename(tmp_path / "moved" / "bars12.npz")
    assert len(drive(experiment(tmp_path / "moved", budget={"trials": 3}), tmp_path / "run").trials) == 3


def test_a_folder_of_other_files_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds other files"):
        drive(experiment(tmp_path), tmp_path)


def test_a_second_driver_is_refused(tmp_path):
    values, refusals = experiment(tmp_path, budget={"trials": 1}), []

    def intrude(run, activity):
        if not refusals:
            with pytest.raises(UserError, match="Another search is running") as caught:
                drive(values, tmp_path / "run")
            refusals.append(caught)

    assert drive(values, tmp_path / "run", watch=intrude).front
    assert refusals


def test_near_twins_of_the_best_wait_for_the_rest_of_the_front(tmp_path):
    class Plateau(StandIn):
        """Large networks all score about 90%, and each export loses half a point."""

        def _result(self, problem, job):
            if isinstance(job, Finalize):
                lower = {name: score - 0.005 for name, score in job.trial.validation.items()}
                return super()._result(
                    problem, replace(job, trial=job.trial.model_copy(update={"validation": lower}))
                )
            macs = job.trial.cost.macs
            return Trained({"accuracy": 0.9 + macs * 1e-9 if macs > 5000 else 0.5 + macs * 1e-5})

    drive(experiment(tmp_path, search={"early_stopping": False}), tmp_path / "run", worker := Plateau())
    exports = [job.trial.validation["accuracy"] for job in worker.jobs if isinstance(job, Finalize)]
    lost_to_twins = [score for score in exports[1:] if score > exports[0] - 0.005]
    assert exports[0] == max(exports)
    assert lost_to_twins and exports[1] < 0.9
