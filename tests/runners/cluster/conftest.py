import os
import sys

import pytest

from tests.runners.cluster.nodes import started


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """No test sees the token or the cluster of whoever runs it."""
    if sys.platform != "linux":
        pytest.skip("these tests find processes in /proc")
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def nodes(monkeypatch):
    with started() as cluster:
        for name, value in cluster.environment.items():
            monkeypatch.setenv(name, value)
        yield cluster
