import time

import pytest

from tests.experiments import StandIn, experiment
from tinypareto.errors import UserError
from tinypareto.runners.driver import search
from tinypareto.runners.jobs import Train
from tinypareto.runners.members import parts_of
from tinypareto.runners.plan import Plan
from tinypareto.runners.sweep import run_sweep
from tinypareto.settings.document import Document, to_yaml

SPACE = {"family": "tycnn", "kernel": 3, "blocks": 1, "filters": [4, 8]}


def swept(folder, block, worker, fixed=(), fails_in=None):
    def one(own, path, pool, started):
        if path.name == fails_in:
            raise KeyboardInterrupt
        search(Plan.make(own), path, pool, started, lambda run, activity: None)

    parts = parts_of(Document(experiment(folder, space=SPACE, sweep=block, budget={"trials": 3})), fixed)
    return run_sweep("bars", parts, folder / "out", lambda: [worker], time.monotonic(), one)


def trainings(worker):
    return [(job.candidate.key, job.rung) for job in worker.jobs if isinstance(job, Train)]


def test_devices_share_their_trainings_and_seeds_do_not(tmp_path):
    sweep = swept(tmp_path, {"seed": [0, 1], "device": ["esp32", "esp32-s3"]}, worker := StandIn())
    assert [(run.record.seed, run.record.device) for run in sweep.runs.values()] == [
        (0, "esp32"),
        (0, "esp32-s3"),
        (1, "esp32"),
        (1, "esp32-s3"),
    ]
    assert all(len(run.trials) == 3 and run.front for run in sweep.runs.values())
    assert len(trainings(worker)) == 2 * len(set(trainings(worker)))
    assert not (sweep.path / "trainings").exists()


def test_an_interrupted_sweep_goes_on_and_takes_more_values_but_drops_none(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        swept(tmp_path, {"device": ["esp32", "esp32-c3"]}, StandIn(), fails_in="device=esp32-c3")
    first = (tmp_path / "out/device=esp32/run.json").read_bytes()
    sweep = swept(tmp_path, {"device": ["esp32", "esp32-c3", "esp32-s3"]}, worker := StandIn())
    assert (len(sweep.runs), trainings(worker)) == (3, [])
    assert (tmp_path / "out/device=esp32/run.json").read_bytes() == first
    with pytest.raises(UserError, match="holds the run device=esp32-c3"):
        swept(tmp_path, {"device": ["esp32"]}, StandIn())


def test_any_values_get_folders_of_their_own_and_a_fixed_key_is_not_swept(tmp_path):
    block = {"data.y": ["a b", "a_b", "A_b", "../a", "é"], "seed": [1, 2]}
    parts = parts_of(Document(experiment(tmp_path, sweep=block, seed=7)), ["seed"])
    assert len({part.member.folder.lower() for part in parts}) == len(parts) == 5
    assert {part.experiment.seed for part in parts} == {7}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"device": ["esp32", "esp33"]}, r"line 1.*esp33"),
        ({"sed": [0, 1]}, r"line 1.*unknown key 'sed'"),
        ({"seed": 3}, "list the values of 'seed'"),
        ({"seed": [1, 1]}, "listed twice"),
        ({"seed": list(range(201))}, "past the limit of 200"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(tmp_path, block, message):
    (tmp_path / "a.yaml").write_text(f"sweep: {block}\n" + to_yaml(experiment(tmp_path)))
    with pytest.raises(UserError, match=message):
        parts_of(Document.read(tmp_path / "a.yaml"), ())
