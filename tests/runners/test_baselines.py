import pytest

import tinypareto
from tests.experiments import StandIn, drive, experiment, plan_of
from tinypareto.errors import UserError
from tinypareto.reports.baselines import named_baselines
from tinypareto.runners.jobs import Finalize
from tinypareto.settings.document import Document

SPACE = {"family": "tycnn", "kernel": [1, 3], "blocks": 1}
BASELINES = {
    "large": {"family": "resnet", "training": {"steps": 7}, "preprocess": [{"resize": {"size": 8}}]},
    "twin": SPACE | {"kernel": 3},
}


def values_in(folder, **changes):
    usual = {"space": SPACE, "baselines": BASELINES, "constraints": {"macs": "100K"}}
    return experiment(folder, **usual | changes)


def test_baselines_are_trained_and_exported_once_and_stay_off_the_front(tmp_path):
    values = values_in(tmp_path, training={"batch_size": 8})
    run = drive(values, tmp_path / "run", worker := StandIn())
    assert [trial.id for trial in run.trials] == ["m000", "b001", "b002", "m003", "m004"]
    assert all(model.id.startswith("m") for model in run.models)
    large, twin = named_baselines(run)
    assert (large.model.id, large.note, twin.model.id, twin.note) == (
        "b001",
        "over the limit on MACs",
        "b002",
        "",
    )
    candidate = next(job.candidate for job in worker.jobs if job.trial.id == "b001")
    assert (candidate.recipe.steps, candidate.recipe.batch_size) == (7, 8)
    assert candidate.architecture.input_shape == (8, 8, 1)

    drive(Document.read(run.path / "experiment.yaml").values, run.path, again := StandIn())
    assert not again.jobs


def test_a_baseline_that_fails_is_marked_and_the_search_goes_on(tmp_path):
    worker = StandIn(fails=lambda job: job.trial.id == "b001" and isinstance(job, Finalize))
    run = drive(values_in(tmp_path), tmp_path / "run", worker)
    assert named_baselines(run)[0].note.endswith("it failed")
    assert run.front


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"baselines": {"open": SPACE}}, "searched: kernel"),
        ({"training": {"steps": [5, 9]}}, "searched: training.steps"),
        ({"baselines": {"deep": {"family": "tycnn", "blocks": 9}}}, "leaves nothing"),
        ({"baselines": {"typo": "resnt"}}, "Did you mean 'resnet'"),
    ],
)
def test_a_baseline_is_one_valid_network(tmp_path, changes, message):
    with pytest.raises(UserError, match=message) as caught:
        plan_of(values_in(tmp_path, **changes)).overview  # noqa: B018
    assert caught.value.key[0] == "baselines"


@pytest.mark.slow
def test_a_real_search_reports_its_baseline(tmp_path, capsys):
    own = {"family": "custom", "layers": [{"conv": 4}, {"residual": [{"conv": {"filters": 6, "stride": 2}}]}]}
    values = values_in(
        tmp_path,
        space=[own, {"family": "ds_cnn", "filters": 4, "kernel": 3, "stages": [{"blocks": 1}]}],
        baselines={"<b>hand</b>": {"family": "resnet", "filters": 4}},
        training={"steps": 20},
        validation={"folds": 2},
    )
    run = tinypareto.run(values, out=tmp_path / "run", workers=1)
    ((name, _, model, _),) = named_baselines(run)
    assert not run.record.failed_exports
    assert f"{model.test['accuracy']:.1%}" in capsys.readouterr().out.partition("baseline ")[2]
    page = (run.path / "report.html").read_text()
    assert "&lt;b&gt;hand" in page
    assert name not in page
    assert tinypareto.pick(run.path).model.id != model.id


@pytest.mark.slow
def test_the_summary_gives_a_baseline_every_metric(tmp_path):
    values = values_in(tmp_path, task="regression", baselines={"twin": BASELINES["twin"]})
    run = tinypareto.run(values | {"training": {"steps": 20}}, out=tmp_path / "run", workers=1)
    ((_, _, model, _),) = named_baselines(run)
    (row,) = (row for row in (run.path / "report.md").read_text().splitlines() if row.startswith("| twin"))
    assert f"{model.validation['accuracy']:.1%} / {model.test['accuracy']:.1%}" in row
