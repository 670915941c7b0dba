"""A cluster of several nodes on loopback, in a process of its own, which takes its orders on stdin."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tinypareto.runners.cluster.connection import NO_TPU, isolate

QUICK_TO_MOURN = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}


class Nodes:
    def __init__(self, process, home):
        self._process, self._home = process, home
        self.address = None

    @property
    def environment(self):
        """What a user of this cluster has."""
        return {"RAY_AUTH_TOKEN_PATH": f"{self._home}/.ray/auth_token", "RAY_TMPDIR": self._home}

    def add(self, cpus=1, gpus=0):
        """The process id of the node's raylet. The first node is the head."""
        self.address, raylet = self._order("add", cpus, gpus)
        return raylet

    def kill(self, raylet):
        self._order("kill", raylet)

    def _order(self, *order):
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextmanager
def started():
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home,
        subprocess.Popen(
            [sys.executable, "-P", __file__, home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        yield Nodes(process, home)


def actors(pid):
    """The workers of the node with this raylet."""
    return [child for child in psutil.Process(pid).children() if "ray::Actor" in "".join(child.cmdline())]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def main(home):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    isolate(home)
    from ray.cluster_utils import Cluster

    cluster, nodes = Cluster(), {}
    for line in sys.stdin:
        match json.loads(line):
            case ["add", cpus, gpus]:
                head = {} if nodes else {"include_dashboard": False, "_system_config": QUICK_TO_MOURN}
                node = cluster.add_node(
                    num_cpus=cpus,
                    num_gpus=gpus,
                    memory=8 * 1024**3,
                    resources=NO_TPU,
                    node_ip_address="127.0.0.1",
                    **head,
                )
                raylet = node.all_processes["raylet"][0].process.pid
                nodes[raylet], answer = node, (cluster.address, raylet)
            case ["kill", raylet]:
                answer = nodes.pop(raylet).kill_all_processes(check_alive=False, wait=True)
        print(json.dumps(answer), file=answers, flush=True)
    for node in reversed(nodes.values()):
        node.kill_all_processes(check_alive=False, wait=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
