"""The real driver and store, with stand-in workers that go wrong."""

import math
import shutil
import subprocess
import sys
import time
from collections import Counter

import pytest

from tests.experiments import StandIn, drive, experiment, plan_of
from tinypareto.errors import SearchError
from tinypareto.runners import crew, local
from tinypareto.runners.driver import search
from tinypareto.runners.jobs import Lost, Train, Trained
from tinypareto.store.folder import Run

WIDE = {"family": "tycnn", "kernel": [1, 3, 5], "blocks": 1, "filters": {"min": 2, "max": 20}}


class Faulty(StandIn):
    """`fault` gives a job's result, or "hang", or None to let it work."""

    def __init__(self, fault):
        super().__init__()
        self._fault = fault

    def _result(self, problem, job):
        if (result := self._fault(job)) == "hang":
            self._aborted.wait()
        return result or super()._result(problem, job)


def small(folder, trials=4, **changes):
    return experiment(folder, budget={"trials": trials}, validation={"folds": 1}, **changes)


def results(run):
    return [(trial.params, trial.state, trial.rungs) for trial in run.trials]


def errors(run):
    return {trial.number: trial.error for trial in run.trials if trial.state == "failed"}


def test_every_job_may_lose_two_workers_and_the_run_is_the_same(tmp_path):
    attempts = Counter()

    def twice(job):
        attempts[key := (job.trial.id, len(job.trial.rungs))] += 1
        return Lost("gone") if attempts[key] < 3 else None

    run = drive(small(tmp_path), tmp_path / "a", Faulty(twice))
    assert results(run) == results(drive(small(tmp_path), tmp_path / "b"))
    assert run.front
    assert set(attempts.values()) == {3}


@pytest.mark.parametrize(
    ("result", "attempts", "cause"),
    [
        (Lost("gone"), 3, "gone"),
        ("hang", 3, "the job hung"),
        (Trained({"accuracy": math.nan}), 1, "its accuracy was nan"),
    ],
)
def test_a_bad_trial_fails_alone(tmp_path, monkeypatch, result, attempts, cause):
    monkeypatch.setattr(crew, "TURN_SECONDS", 0.01)
    monkeypatch.setattr(crew, "GRACE_SECONDS", 0)
    monkeypatch.setattr(crew.Crew, "_limit", lambda _, shift: 0.02 if shift.job.trial.number == 2 else 60)
    worker = Faulty(lambda job: result if job.trial.number == 2 else None)
    run = drive(small(tmp_path), tmp_path / "run", worker)
    assert list(errors(run)) == [2]
    assert errors(run)[2].startswith(cause)
    assert sum(job.trial.number == 2 for job in worker.jobs) == attempts
    assert run.front


def test_a_machine_that_slept_makes_no_job_late(tmp_path, monkeypatch):
    monotonic, slept = time.monotonic, []
    monkeypatch.setattr(crew, "TURN_SECONDS", 0.01)
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 86400 * len(slept))
    worker = StandIn(seconds=0.05)
    run = drive(small(tmp_path, 1), tmp_path / "run", worker, watch=lambda *_: slept.append(1))
    assert len(worker.jobs) == len(run.trials[0].rungs) + 1


def test_the_baseline_may_fail(tmp_path):
    run = drive(small(tmp_path), tmp_path / "run", StandIn(fails=lambda job: job.trial.number == 0))
    assert errors(run) == {0: "it broke"}
    assert run.front


@pytest.mark.parametrize("trials", [2, 4, 30])
def test_the_baseline_does_not_hide_that_all_else_fails(tmp_path, trials):
    with pytest.raises(SearchError, match="The last: it broke"):
        drive(small(tmp_path, trials), tmp_path / "run", StandIn(fails=lambda job: job.trial.number > 0))
    assert len(Run.read(tmp_path / "run").trials) == min(trials, 9)


def test_many_bad_trials_in_a_row_do_not_end_a_run(tmp_path):
    worker = StandIn(fails=lambda job: 2 <= job.trial.number < 12)
    assert list(errors(drive(small(tmp_path, 13), tmp_path / "run", worker))) == list(range(2, 12))


def test_a_machine_that_breaks_in_mid_run_ends_it_and_no_trial_is_blamed(tmp_path):
    worker = StandIn(fails=lambda job: len(worker.jobs) > 7)
    with pytest.raises(SearchError, match="8 jobs in a row failed"):
        drive(small(tmp_path, 13), tmp_path / "run", worker)
    assert not errors(drive(small(tmp_path, 13), tmp_path / "run"))


def test_workers_come_and_go(tmp_path, monkeypatch):
    monkeypatch.setattr(crew, "TURN_SECONDS", 0.01)
    first, second = Faulty(lambda job: Lost("gone") if len(first.jobs) == 5 else None), StandIn()
    absences = iter([(), ()])

    def pool():
        return [first] if len(first.jobs) < 5 else next(absences, [second])

    run = search(plan_of(small(tmp_path)), tmp_path / "a", pool, time.monotonic(), lambda *_: None)
    assert results(run) == results(drive(small(tmp_path), tmp_path / "b"))
    assert second.jobs[0] == first.jobs[-1]


def test_a_pool_that_stays_empty_ends_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(crew, "ABSENCE_SECONDS", 0.1)
    with pytest.raises(SearchError, match="There has been no worker"):
        search(plan_of(small(tmp_path)), tmp_path / "run", tuple, time.monotonic(), lambda *_: None)


def test_batches_for_many_workers_repeat_no_trial_or_job_and_leave_few_checkpoints(tmp_path):
    workers = [StandIn() for _ in range(24)]
    run = drive(small(tmp_path, 50, space=WIDE), tmp_path / "run", *workers)
    jobs = [(job.trial.id, job.rung) for worker in workers for job in worker.jobs if isinstance(job, Train)]
    assert len({str(trial.params) for trial in run.trials}) == 50
    assert len(jobs) == len(set(jobs)) == sum(len(trial.rungs) for trial in run.trials)
    assert len(list(tmp_path.glob("run/checkpoints/*"))) < 25


def test_a_container_s_memory_limit_bounds_the_workers(tmp_path, monkeypatch):
    (tmp_path / "v2").write_text("max\n")
    (tmp_path / "v1").write_text(f"{3 * 1024**3}\n")
    monkeypatch.setattr(local, "MEMORY_LIMITS", (tmp_path / "v2", tmp_path / "v1"))
    monkeypatch.setattr(local, "cpu_count", lambda: 64)
    assert local._usual_count() == 2


FULL_DISK = """
import os, sys
from pathlib import Path
from tests.experiments import drive, experiment
from tinypareto.errors import SearchError

folder, causes = Path(sys.argv[1]), set()
values, disk = experiment(folder, budget={"trials": 4}, validation={"folds": 1}), folder / "disk"
whole = drive(values, folder / "whole")
for spare in (8, 100, 200, 300, 450, 600, 800, 1000):
    free = os.statvfs(disk)
    (disk / "ballast").write_bytes(bytes(free.f_bavail * free.f_frsize - 1024 * spare))
    try:
        drive(values, disk / str(spare))
    except SearchError as error:
        print(error)
    (disk / "ballast").unlink()
    run = drive(values, disk / str(spare))
    assert [t.rungs for t in run.trials] == [t.rungs for t in whole.trials]
    assert [m.id for m in run.front] == [m.id for m in whole.front]
"""


@pytest.mark.slow
def test_a_full_disk_gives_one_message_and_the_run_resumes(tmp_path):
    (tmp_path / "disk").mkdir()
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=16m none "$0/disk" && exec "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small disk")
    done = subprocess.run(
        [*mounted, sys.executable, "-c", FULL_DISK, tmp_path], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert all(line.startswith("Cannot write to") for line in done.stdout.splitlines())
    assert "No space left on device" in done.stdout
    assert "database or disk is full" in done.stdout
