"""Whole searches on clusters."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import wait
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

import tinypareto
from tests.experiments import experiment, plan_of
from tests.runners.cluster.nodes import actors, until
from tests.test_search import QUICK, SEARCH
from tinypareto.runners.cluster.pool import ClusterWorker, cluster_workers
from tinypareto.runners.crew import describe
from tinypareto.runners.driver import search
from tinypareto.runners.jobs import Lost, Train
from tinypareto.settings.document import to_yaml
from tinypareto.store.folder import Run


def fixed(folder, trials=7, **changes):
    """The same trials with the same scores, in whatever order the workers finish."""
    strategy = {"strategy": "grid", "early_stopping": False, "finalists": 1}
    return experiment(folder, **QUICK | {"search": strategy, "budget": {"trials": trials}} | changes)


def scores(run):
    return sorted((to_yaml(trial.params), trial.state, trial.rungs) for trial in run.trials)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return scores(tinypareto.run(fixed(folder), out=folder / "run", workers=1, quiet=True))


@pytest.mark.slow
def test_a_private_cluster_searches_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(tmp_path / "of another cluster"))
    environment, processes = dict(os.environ), psutil.Process().children(recursive=True)
    run = tinypareto.run(fixed(tmp_path, 2), out=tmp_path / "run", cluster="local", workers=1, quiet=True)
    assert [trial.state for trial in run.trials] == ["complete"] * 2
    assert run.front[0].test["accuracy"] > 0.4
    assert dict(os.environ) == environment
    assert psutil.Process().children(recursive=True) == processes
    assert not any(Path.home().glob("*ray*"))


@pytest.mark.slow
def test_a_killed_worker_and_a_lost_node_cost_no_trial(nodes, tmp_path, monkeypatch, undisturbed):
    given, submit, places = [], ClusterWorker.submit, {}

    def replace_second():
        nodes.kill(second)
        nodes.add()

    def submit_and_strike(worker, problem, job):
        """The victim is stopped before it gets the job and killed after, so the job is sure to be lost."""
        node, blow = blows[min(blows)] if blows and len(given) >= min(blows) else (None, None)
        if strikes := places.get(worker, False) == node:
            del blows[min(blows)]
            actors(node)[0].suspend()
        given.append((job, future := submit(worker, problem, job)))
        if strikes:
            blow()
            assert isinstance(future.result(60)[0], Lost)
            wait(other for _, other in given)  # or a slow worker might get no more jobs, and escape its blow
            until(lambda: len(pool()) == 2)
        return future

    monkeypatch.setattr(ClusterWorker, "submit", submit_and_strike)
    head = nodes.add()
    with cluster_workers(nodes.address, None) as pool:
        places[until(pool)[0]] = head
        second = nodes.add()
        places[until(lambda: pool()[1:])[0]] = second
        blows = {3: (head, lambda: actors(head)[0].kill()), 7: (second, replace_second)}  # after so many jobs
        run = search(plan_of(fixed(tmp_path)), tmp_path / "run", pool, time.monotonic(), lambda *_: None)
    lost = [isinstance(future.result()[0], Lost) for _, future in given]
    assert not blows
    assert sum(lost) == 2
    done = Counter(
        describe(job)
        for (job, _), gone in zip(given, lost, strict=True)
        if isinstance(job, Train) and not gone
    )
    assert list(done.values()) == [1] * 7 * 2
    assert scores(run) == undisturbed
    assert run.front


@pytest.mark.slow
def test_a_run_resumes_across_cluster_and_local_and_a_killed_driver_leaves_no_process(tmp_path, undisturbed):
    (tmp_path / "x.yaml").write_text(to_yaml(fixed(tmp_path)))
    out, line = tmp_path / "run", [SEARCH, "run", "x.yaml", "--out", "run", "--workers", "1"]
    for trials, where in (2, ["--cluster", "local"]), (4, []):
        with subprocess.Popen([*line, *where], cwd=tmp_path, stdout=subprocess.DEVNULL) as driver:
            until((out / "run.json").exists)
            until(lambda n=trials: sum(t.state == "complete" for t in Run.read(out).trials) >= n)
            family = psutil.Process(driver.pid).children(recursive=True)
            home = Path(family[0].cwd())
            driver.send_signal(signal.SIGKILL)
        until(lambda family=family: not any(map(alive, family)), seconds=30)
        assert not where or (len(family) > 3 and not home.exists())
    done = subprocess.run([*line, "--cluster", "local"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert scores(Run.read(out)) == undisturbed


@pytest.mark.slow
@pytest.mark.parametrize("where", [[], ["--cluster", "local"]], ids=["workers", "cluster"])
def test_a_run_names_no_address_but_loopback(tmp_path, where):
    """In a network namespace that has only loopback, where an attempt is seen and goes nowhere."""
    setup = 'ip link set lo up && hostname unlisted && exec "$@"'  # a look-up of this name would need DNS
    private = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-c", setup, "sh"]
    if not all(map(shutil.which, ("unshare", "ip", "strace"))) or subprocess.call([*private, "true"]):
        pytest.skip("needs strace and a network namespace")
    (tmp_path / "x.yaml").write_text(to_yaml(fixed(tmp_path, 2)))
    calls = "trace=connect,sendto,sendmsg,sendmmsg,bind,execve"
    trace = ["strace", "-f", "--seccomp-bpf", "-s", "0", "-e", calls, "-o", "trace"]
    line = [*private, *trace, SEARCH, "run", "x.yaml", "--workers", "1", *where]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
    seen = (tmp_path / "trace").read_text()
    assert seen.count("execve(") > 1
    # Netlink asks the kernel for its interfaces.
    assert set(re.findall(r"sa_family=(\w+)", seen)) <= {"AF_UNIX", "AF_NETLINK", "AF_INET", "AF_INET6"}
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"(?:::ffff:)?(.*?)"', seen)
    assert len(addresses) == seen.count("sa_family=AF_INET")
    assert not where or "127.0.0.1" in addresses
    assert [address for address in addresses if not ip_address(address).is_loopback] == []
    assert "htons(53)" not in seen  # a resolver on loopback would pass the question on
