"""What cannot work is refused in one sentence."""

import shutil
import socket
import sys

import pytest

import tinypareto
from tests.experiments import experiment
from tests.runners.cluster.nodes import started
from tests.test_search import command
from tinypareto.errors import UserError
from tinypareto.runners.cluster.connection import DISCREET
from tinypareto.runners.cluster.request import Request
from tinypareto.settings.document import to_yaml


@pytest.fixture(scope="module")
def running():
    with started() as cluster:
        cluster.add()
        yield cluster


@pytest.fixture
def head(running, monkeypatch):
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    return running.address


@pytest.fixture
def refusal(tmp_path):
    def refusal(cluster, **options):
        with pytest.raises(UserError) as caught:
            tinypareto.run(experiment(tmp_path), out=tmp_path / "run", cluster=cluster, quiet=True, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.mark.parametrize(
    ("cluster", "options", "words"),
    [
        ("ray://127.0.0.1:10001", {}, "HOST:PORT"),
        ("head", {}, "HOST:PORT"),
        ("", {}, "HOST:PORT"),
        ("local", {"cpus_per_trial": 0}, "0 CPUs"),
        ("local", {"cpus_per_trial": float("nan")}, "nan CPUs"),
        ("local", {"gpus_per_trial": 2}, "2 GPUs"),
        (None, {"gpus_per_trial": 0.5}, "--cluster"),
    ],
)
def test_bad_options(refusal, cluster, options, words):
    assert words in refusal(cluster, **options)


def test_without_ray(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "tinypareto[ray]" in refusal("local")


@pytest.mark.parametrize(
    ("cpus", "gpus", "gigabytes", "room"),
    [(1, 0, 1, 3), (0.1, 0, 0.1, 30), (2, 0, 1, 1), (0.5, 0.5, 1, 2), (1, 0, 5, 1)],
)
def test_the_scarcest_resource_sets_the_room(cpus, gpus, gigabytes, room):
    assert Request("local", None, cpus, gpus, gigabytes).room({"CPU": 3, "GPU": 1, "memory": 8}) == room


def test_a_closed_port_exits_with_2_and_leaves_no_folder(tmp_path):
    (tmp_path / "x.yaml").write_text(to_yaml(experiment(tmp_path)))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        done = command("run", "x.yaml", "--cluster", address, folder=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith(f"Error: Cannot reach a cluster at {address}")
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_a_port_that_is_not_rays(refusal, head):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "Cannot join" in refusal(f"127.0.0.1:{server.getsockname()[1]}")


@pytest.mark.parametrize("token", [None, "0123456789abcdef"])
def test_a_missing_or_wrong_token(refusal, head, monkeypatch, token):
    monkeypatch.delenv("RAY_AUTH_TOKEN_PATH")
    if token:
        monkeypatch.setenv("RAY_AUTH_TOKEN", token)
    assert "missing or wrong" in refusal(head)


@pytest.mark.slow
def test_a_token_file_that_is_absent(refusal, head, monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(tmp_path / "absent"))
    assert "RAY_AUTH_TOKEN_PATH" in refusal(head)


def test_an_absent_gpu(refusal, head, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", head)  # as KubeRay does
    assert "No node has room for a trial of 1 CPU, 0.5 GPU" in refusal("auto", gpus_per_trial=0.5)


@pytest.mark.parametrize(
    "library",
    ["numpy", *(pytest.param(name, marks=pytest.mark.slow) for name in ("tinypareto", "tensorflow"))],
)
def test_a_library_of_another_version(refusal, head, monkeypatch, tmp_path, library):
    (info := tmp_path / "site" / f"{library}-0.0.7.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {library}\nVersion: 0.0.7\n")
    monkeypatch.syspath_prepend(info.parent)
    said = refusal(head)
    assert f"has {library} " in said
    assert "this machine has 0.0.7" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    "pretence",
    [
        "import ray; ray.__version__ = '2.0.7'",
        "import ray._private.utils as u, ray; u.compute_version_info = lambda: (ray.__version__, '2.0.7')",
    ],
    ids=["ray", "python"],
)
def test_another_ray_or_python(refusal, head, monkeypatch, tmp_path, pretence):
    (tmp_path / "sitecustomize.py").write_text(f"import os\nos.environ.update({DISCREET})\n{pretence}")
    monkeypatch.syspath_prepend(tmp_path)
    said = refusal(head)
    assert "Version mismatch" in said
    assert "2.0.7" in said


@pytest.mark.slow
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine has a GPU")
def test_a_gpu_that_tensorflow_cannot_use(refusal, nodes):
    nodes.add(gpus=1)
    assert "TensorFlow finds no GPU" in refusal(nodes.address, gpus_per_trial=0.5)
