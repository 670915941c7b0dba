"""`kill -9` of the driver, at any moment."""

import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.experiments import experiment
from tinypareto.settings.document import to_yaml
from tinypareto.store.folder import Run

SEARCH = str(Path(sys.executable).with_name("search"))
# Where the kills fall: how many, the files whose change sets each off, and the longest delay in seconds.
PHASES = [
    (2, "none", 0),  # as the command starts
    (3, ".[!l]*", 0.05),  # as the folder is made
    (4, "study.db*", 0.5),
    (7, "checkpoints/*", 0.3),
    (3, "models/*", 0.005),  # as an export is written
    (1, "*report.html*", 0.005),
]


def stamps(folder, pattern):
    try:
        return {(path, path.stat().st_mtime_ns) for path in folder.glob(pattern)}
    except FileNotFoundError:
        return {"a draft came and went"}


@pytest.mark.slow
def test_twenty_kills_end_in_a_whole_run(tmp_path):
    space = {"family": "tycnn", "kernel": [1, 3], "blocks": 1, "filters": [2, 4, 8, 16]}
    values = experiment(tmp_path, space=space, training={"steps": 40}, validation={"folds": 2})
    (tmp_path / "x.yaml").write_text(to_yaml(values | {"search": {"rescore": False}}))
    out, rng, ended = tmp_path / "run", random.Random(0), {}
    line = [SEARCH, "run", tmp_path / "x.yaml", "--out", out, "--workers", "1"]

    for count, pattern, delay in PHASES:
        for _ in range(count):
            before = stamps(out, pattern)
            with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as driver:
                while delay and stamps(out, pattern) <= before and driver.poll() is None:
                    time.sleep(0.002)
                time.sleep(rng.uniform(0, delay or 1))
                driver.kill()
                assert driver.stderr.read() == b""
            assert driver.returncode == -9
            if (out / "run.json").exists():
                now = {trial.number: trial for trial in Run.read(out).trials if trial.state != "unfinished"}
                assert ended.items() <= now.items()
                ended = now

    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    run = Run.read(out)
    assert run.record.finished
    assert not run.record.failed_exports
    assert len({str(trial.params) for trial in run.trials}) == len(run.trials) == 9
    assert {trial.state for trial in run.trials} <= {"complete", "stopped"}
    assert all((out / name).stat().st_size for model in run.front for name in model.artifacts)
    assert (out / "report.html").exists()
    assert not list(out.rglob("*.draft"))
