"""A real worker process."""

import pytest

from tests.experiments import experiment, plan_of
from tinypareto.runners.jobs import Failed, Lost, Train, Trained
from tinypareto.runners.local import local_workers
from tinypareto.runners.rungs import Rung
from tinypareto.runners.work import wear
from tinypareto.store.records import Trial


def first_job(folder, **training):
    plan = plan_of(experiment(folder, training=training))
    priced = plan.catalogue.starters[0]
    trial = Trial(number=1, params=priced.params, cost=priced.cost)
    return plan.problem, Train(trial, priced.candidate, Rung(0, 1.0), None)


@pytest.mark.slow
def test_a_worker_serves_on_after_an_abort_and_a_loss_that_is_not_finite(tmp_path):
    with local_workers(1) as pool:
        (worker,) = pool()
        endless = worker.submit(*first_job(tmp_path, steps=100_000))
        worker.abort()
        assert isinstance(endless.result(60)[0], Lost)
        problem, job = first_job(tmp_path, steps=5)
        problem.dataset.x[:] = float("nan")
        failed, _ = worker.submit(problem, job).result()
        assert isinstance(failed, Failed)
        assert isinstance(worker.submit(*first_job(tmp_path, steps=5)).result()[0], Trained)


def test_a_job_that_runs_out_of_memory_is_lost_and_spends_its_process(tmp_path, monkeypatch):
    import tensorflow as tf

    from tinypareto.runners.work.execute import execute
    from tinypareto.runners.work.workbench import Workbench

    monkeypatch.setattr(Workbench, "fit", lambda *_, **__: tf.zeros([2**25, 2**25]) + 1)
    problem, job = first_job(tmp_path)
    result, _ = outcome = execute(Workbench(problem), job)
    assert isinstance(result, Lost)
    assert result.cause.startswith("out of memory: ResourceExhaustedError")
    assert wear.Wear().is_spent(outcome)


def test_a_process_is_spent_once_it_has_grown(monkeypatch):
    monkeypatch.setattr(wear, "LEAST_SECONDS", 0)
    worn, outcome = wear.Wear(), (Trained({}), 1.0)
    assert not any(worn.is_spent(outcome) for _ in range(2 * wear.WARM_JOBS))
    ballast = b"x" * 2 * wear.GROWTH_BYTES
    assert worn.is_spent(outcome)
    del ballast
