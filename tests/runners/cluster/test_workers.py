"""The adapter's side of the contract with the driver, on real nodes."""

import pickle
import time
from dataclasses import replace

import pytest

from tests.experiments import StandIn, drive, experiment, plan_of
from tests.runners.cluster.nodes import actors, until
from tinypareto.errors import SearchError
from tinypareto.runners.cluster.pool import Cluster, cluster_workers
from tinypareto.runners.jobs import Lost, Trained
from tinypareto.runners.local import local_workers


def first_job(folder, steps):
    values = experiment(folder, training={"steps": steps}, budget={"trials": 2})
    drive(values, folder / f"run{steps}", recorder := StandIn())
    return plan_of(values).problem, next(job for job in recorder.jobs if job.trial.number == 1)


@pytest.mark.slow
def test_a_result_is_a_local_workers_to_the_bit_also_after_an_abort(tmp_path):
    (problem, job), endless = first_job(tmp_path, 40), first_job(tmp_path, 100_000)
    with local_workers(1) as pool:
        expected, _ = pool()[0].submit(problem, job).result()
    with cluster_workers("local", 1) as pool:
        (worker,) = until(pool)
        future = worker.submit(*endless)
        time.sleep(1)
        worker.abort()
        assert isinstance(future.result(5)[0], Lost)
        found, _ = worker.submit(problem, job).result(120)
        assert pool() == [worker]
    assert isinstance(found, Trained)
    assert found == expected


@pytest.mark.slow
def test_workers_come_and_go_with_their_nodes_and_share_the_data(nodes, tmp_path, monkeypatch):
    sizes, send = [], Cluster._send
    monkeypatch.setattr(
        Cluster,
        "_send",
        lambda self, message: (sizes.append(len(pickle.dumps(message, 5))), send(self, message)),
    )
    problem, job = first_job(tmp_path, 40)
    head = nodes.add(cpus=0)
    with cluster_workers(nodes.address, None, cpus=0.5) as pool:
        assert not pool()
        node = nodes.add()
        until(lambda: len(pool()) == 2)
        # As in a sweep: equal data, loaded anew, in another problem.
        other = replace(pickle.loads(pickle.dumps(problem)), experiment=replace(problem.experiment, seed=1))
        for each in problem, other:
            futures = [worker.submit(each, job) for worker in pool()]
            assert all(isinstance(future.result(60)[0], Trained) for future in futures)
        assert sum(size > problem.dataset.x.nbytes for size in sizes) == 1

        actors(node)[0].kill()  # an idle one
        until(lambda: len(pool()) == 1)
        until(lambda: len(pool()) == 2)

        future = pool()[0].submit(*first_job(tmp_path, 100_000))
        nodes.kill(node)
        assert isinstance(future.result(60)[0], Lost)
        assert not pool()

        nodes.kill(head)
        with pytest.raises(SearchError, match="resume"):
            until(pool)
