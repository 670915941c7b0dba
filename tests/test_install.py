"""Each way of installing gives a command that works outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.experiments import experiment
from tinypareto.settings.document import to_yaml

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_search(tmp_path, source):
    def run(*line):
        subprocess.run(line, cwd=tmp_path, check=True)

    run(sys.executable, "-m", "venv", "venv")
    pip, package = tmp_path / "venv" / "bin" / "pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(pip, "wheel", "--quiet", "--no-deps", ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(pip, "install", "--quiet", "--no-compile", package)
    (tmp_path / "x.yaml").write_text(to_yaml(experiment(tmp_path, budget={"trials": 2})))
    run(pip.with_name("search"), "run", "x.yaml")
    assert json.loads((tmp_path / "runs" / "x" / "front.json").read_text())["models"]
    assert (tmp_path / "runs" / "x" / "report.html").is_file()
