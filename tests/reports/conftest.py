import pytest

from tests.reports.synthetic import make_run


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "runs" / "demo")
