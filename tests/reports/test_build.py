import csv
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

import tinypareto
from tests.reports.synthetic import Model, make_run
from tinypareto.reports.cautions import cautions
from tinypareto.reports.history import hypervolume_history, knob_effects
from tinypareto.reports.previews import previews
from tinypareto.reports.run_view import differences, run_views
from tinypareto.reports.tasks.classification import confusion, worst_errors
from tinypareto.reports.wording import without_folders
from tinypareto.settings.knobs import Choice
from tinypareto.store.folder import STUDY, Run
from tinypareto.store.study import Study

REPORTS = {"report.html", "report.md", "front.svg", "front.png", "trials.csv"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def view_of(path):
    return run_views([Run.read(path)])[0]


def test_a_report_adds_its_files_and_changes_no_other(run):
    before = contents(run)
    assert tinypareto.report(run) == run / "report.html"
    after = contents(run)
    assert {path.name for path in after.keys() - before.keys()} == REPORTS
    assert before.items() <= after.items()
    assert Image.open(run / "front.png").width > 1000
    assert ElementTree.parse(run / "front.svg").getroot().tag.endswith("svg")
    summary = (run / "report.md").read_text()
    assert "| **m001** | 89.0% | 89.2% (82.3% to 93.6%) | 40.0 KB | 22.5 KB | 2.00 M | 100 ms |" in summary
    assert "\n    search export runs/demo m001 --out bundle-m001\n" in summary
    assert "simulated" in summary
    assert "estimate" in summary


def test_no_report_holds_a_path_of_this_machine(tmp_path):
    run = make_run(tmp_path / "run", failures=[f"OSError: cannot read '{tmp_path}/my data/x.npz'"])
    tinypareto.report(run)
    for name in ("report.html", "report.md", "front.svg"):
        assert tmp_path.name not in (run / name).read_text()
    assert "cannot read 'x.npz'" in (run / "report.md").read_text()


def test_only_absolute_paths_are_shortened():
    assert without_folders(r"no C:\Users\ann\a.npy, nor /home/ann/b.npy") == "no a.npy, nor b.npy"
    assert without_folders(kept := 'I/Q in cats/1/a.png, 1 / 2, </b></i> a"b*/c/') == kept


def test_names_stay_text_in_the_summary_and_the_table(tmp_path):
    name, cause = r"<script>*a* $\x$ [b](c) | _d_", "=1+1\n# `e` <img src=x>"
    run = make_run(tmp_path / "a`b\n<i>", name=name, failures=[cause])
    tinypareto.report(run)
    html = MarkdownIt().enable("table").render((run / "report.md").read_text())
    assert not set(re.findall(r"<(\w+)", html)) & {"script", "em", "a", "i"}
    assert (html.count("<img"), html.count("<h1"), html.count("<code")) == (1, 1, 1)
    assert name.replace("<", "&lt;").replace(">", "&gt;") in html
    with (run / "trials.csv").open(newline="") as file:
        assert list(csv.DictReader(file))[-1]["error"] == f"'{cause}"


def test_several_runs_leave_their_own_reports_alone(run, tmp_path, monkeypatch):
    other = make_run(tmp_path / "runs" / "other")
    before = contents(tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    assert tinypareto.report(run, other) == Path("comparison/report.html")
    assert "# Pareto front of demo vs other" in Path("comparison/report.md").read_text()
    for runs in ((run, other), (other,)):
        with pytest.raises(tinypareto.UserError, match="a report of its own"):
            tinypareto.report(*runs, out=run)
    with pytest.raises(tinypareto.UserError, match="Cannot write to"):
        tinypareto.report(run, out="comparison/report.md")
    tinypareto.report(run, out="copy")
    assert {path.name for path in Path("copy").iterdir()} == REPORTS
    assert contents(tmp_path / "runs") == before


def test_runs_that_differ_say_so(run, tmp_path):
    def said(name, **changes):
        return " ".join(
            differences(run_views([Run.read(run), Run.read(make_run(tmp_path / name, **changes))]))
        )

    assert said("same") == ""
    assert "different data" in said("data", seed=1)
    assert "split the data differently" in said("split", samples=300)
    assert "demo: accuracy; metric: balanced accuracy" in said("metric", metric="balanced_accuracy")


def test_confusions_and_group_scores_match_scikit_learn(tmp_path):
    view = view_of(make_run(tmp_path, metric="balanced_accuracy")).models[2]
    for split in ("validation", "test"):
        y, predicted, groups = (
            view.labels(split),
            view.predictions[split],
            view.samples["groups"][view.samples[split]],
        )
        assert confusion(view.model.classes, y, predicted).counts == confusion_matrix(y, predicted).tolist()
        expected = {
            name: balanced_accuracy_score(y[groups == name], predicted[groups == name])
            for name in set(groups)
        }
        assert {group.name: group.score for group in view.groups[split]} == pytest.approx(expected)
        assert view.groups[split][0].score == pytest.approx(min(expected.values()))


def test_the_worst_error_is_the_one_that_all_models_make(tmp_path):
    rows = np.arange(400)
    models = (Model(~np.isin(rows, [5, 301]), 2000), Model(~np.isin(rows, [6, 7, 301]), 1000))
    front = view_of(make_run(tmp_path, models)).models
    assert worst_errors(front[0], front) == [
        ("one/301.png", "one", "two", 2),
        ("two/5.png", "two", "empty", 1),
    ]


def test_of_many_classes_the_confused_ones_are_shown(tmp_path):
    classes, right = tuple(f"c{index}" for index in range(200)), np.arange(400) % 200 != 150
    view = view_of(make_run(tmp_path, (Model(right, 1000),), classes=classes)).models[0]
    matrix = confusion(classes, view.labels("validation"), view.predictions["validation"])
    assert matrix.classes[-2:] == ["c150", "c151"]
    assert matrix.counts[-2][-2:] == [0, 2]


def test_the_knob_that_sets_the_score_comes_first(tmp_path):
    first, *others = knob_effects(Run.read(make_run(tmp_path, (), trials=300)))
    assert (first.knob, first.best) == ("kernel", "7")
    assert first.share == pytest.approx(0.0096 / (0.0096 + 0.0016), abs=0.04)
    assert [effect.share < 0.03 for effect in others] == [True, True]


def test_hypervolume_is_the_area_under_the_front(tmp_path):
    models = (Model(0.9, 10**6), Model(0.4, 10**6), Model(0.6, 10**4))
    run = Run.read(make_run(tmp_path, models, trials=0, costs=("macs",)))
    times, volumes = zip(*hypervolume_history(run), strict=True)
    assert times == (1, 3, run.record.seconds)
    # A fifth of the budgets are above the costliest trial; in the others the majority class stands in.
    assert volumes == pytest.approx([0.2 * 0.9 + 0.8 * 0.335, *[0.2 * 0.9 + 0.8 * 0.6] * 2], abs=0.005)


@pytest.mark.parametrize("shape", [(8, 8, 3), (600, 9, 2), (50, 1, 9), (1, 1, 30), (1, 1, 1)])
def test_any_shape_of_sample_has_a_preview(tmp_path, shape):
    found = previews(Run.read(make_run(tmp_path, (), trials=0, shape=shape)))
    assert [preview.label for preview in found] == ["empty", "one", "two"]
    assert all(100 < len(preview.source) < 30_000 for preview in found)


@pytest.mark.parametrize(
    ("models", "words"),
    [((Model(1.0, 2000), Model(0.995, 1000)), "saturated"), ((Model(0.34, 1000),), "learned little")],
)
def test_cautions(run, tmp_path, models, words):
    assert words in " ".join(cautions(Run.read(make_run(tmp_path / "odd", models, trials=0))))
    assert words not in " ".join(cautions(Run.read(run)))


def test_readers_do_not_disturb_a_search(tmp_path):
    made = Run.read(make_run(tmp_path, (), trials=3))
    (tmp_path / STUDY).unlink()
    count = "SELECT count(*) FROM trials"
    with (
        closing(Study(tmp_path / STUDY, made.record, {"kernel": Choice((3, 5, 7))})) as study,
        closing(sqlite3.connect(tmp_path / STUDY)) as dashboard,
    ):
        dashboard.execute("BEGIN")
        dashboard.execute(count).fetchall()
        for trial in made.trials:
            study.add(trial.model_copy(update={"state": "unfinished", "folds": (), "validation": {}}))
            if trial.number == 1:
                assert "2 trials (1 complete, 1 unfinished)" in tinypareto.report(tmp_path).read_text()
            study.update(trial)
        assert dashboard.execute(count).fetchall() == [(0,)], "the read transaction was open throughout"
    assert Run.read(tmp_path).trials == made.trials
