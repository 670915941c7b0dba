"""Regression and range detection, in every report."""

import csv
import json
from io import StringIO

import numpy as np
import pytest
from rich.console import Console
from scipy import stats
from sklearn.metrics import confusion_matrix, mean_absolute_error

import tinypareto
from tests.reports.invented import CLASSES, COUNTS, PEOPLE, VALUES
from tests.reports.synthetic import Model, make_run
from tinypareto.experiment.settings import Budget
from tinypareto.objectives.tasks import TASKS
from tinypareto.reports.cautions import cautions
from tinypareto.reports.history import hypervolume_history, knob_effects
from tinypareto.reports.previews import previews
from tinypareto.reports.progress import Progress
from tinypareto.reports.run_view import run_views
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.reports.terminal import overview_text, result_text
from tinypareto.reports.uncertainty import standings
from tinypareto.store.folder import Run
from tinypareto.store.records import Repeated


def printed(*parts):
    Console(file=(text := StringIO()), width=80).print(*parts)
    return " ".join(text.getvalue().split())


def details(path):
    view = run_views([Run.read(path)])[0]
    return view.models[0], view.task.details(view.models[0], view.models)


def test_every_task_has_a_view():
    assert TASK_VIEWS.keys() == TASKS.keys()


@pytest.mark.parametrize(
    ("kind", "words", "captions"),
    [
        (COUNTS, ["the median", "0.220", "89.0% / 89.2%"], ["value 0", "value 1", "value 2"]),
        (VALUES, ["the median", "22.0"], ["value 1000", "value 1100", "value 1200"]),
        (
            PEOPLE,
            ["one fixed box", "mean IoU", "0.100 m / 0.100 m"],
            ["nobody", "1 person, in raw bins 10-20", "2 people, in raw bins 10-20, 40-50"],
        ),
    ],
)
def test_reports_speak_the_language_of_the_task(tmp_path, kind, words, captions):
    run = Run.read(make_run(tmp_path, kind=kind))
    page = tinypareto.report(tmp_path).read_text().split("<script")[0]
    terminal = printed(overview_text(run.record, knobs=False), result_text(run))
    for text in (terminal, (tmp_path / "report.md").read_text()):
        assert [word for word in words if word not in text] == []
    assert "…" not in terminal
    assert "majority" not in (page + terminal).lower()
    assert [preview.label for preview in previews(run)] == captions
    with (tmp_path / "trials.csv").open() as file:
        first = next(csv.DictReader(file))
    assert {name: float(first[f"validation_{name}"]) for name in run.trials[0].validation} == run.trials[
        0
    ].validation


def test_repeated_splits_come_with_their_caveat(tmp_path):
    repeated = Repeated(model="m000", splits=7, mean={"mae": 0.25, "accuracy": 0.8}, interval=(0.21, 0.29))
    run = Run.read(make_run(tmp_path, kind=COUNTS, repeated=repeated))
    page = tinypareto.report(tmp_path).read_text()
    for text in (printed(result_text(run)), page, (tmp_path / "report.md").read_text()):
        for words in ("7 splits", "0.250 mean absolute error", "0.210 to 0.290", "sealed test stays"):
            assert words in text


def test_live_progress_lists_the_lowest_error_first(tmp_path):
    console = Console(file=(text := StringIO()), force_terminal=True, width=80)
    with (progress := Progress(console, Budget(trials=9))).shown():
        progress.update(Run.read(make_run(tmp_path, kind=VALUES, trials=0)), ["training"])
    assert 0 < text.getvalue().index(" 20.0 ") < text.getvalue().index(" 80.0 ")


@pytest.mark.parametrize(
    ("kind", "bounds", "expected", "words"),
    [
        (VALUES, {}, "m001", "scores 2.00 worse"),
        (VALUES, {"max_ram": "70KB"}, "m001", "best validation mean absolute error"),
        (VALUES, {"max_error": 40}, "m002", "mean absolute error of at most 40"),
        (COUNTS, {"max_error": "0.39"}, "m001", "of the 2 models"),
        (COUNTS, {"min_accuracy": "80%"}, "m002", "rounded accuracy of at least 80%"),
        (COUNTS, {"min_accuracy": 0.5, "max_error": 0.2}, "m000", "only model"),
        (PEOPLE, {"min_score": 0.6}, "m002", "mean IoU of at least 60%"),
        (CLASSES, {"min_score": "89%"}, "m001", "accuracy of at least 89%"),
    ],
)
def test_picks(tmp_path, kind, bounds, expected, words):
    models = (Model(0.9, 8000, 80_000), Model(0.89, 2000), Model(0.8, 500), Model(0.4, 100))
    model, reason = tinypareto.pick(make_run(tmp_path, models, kind=kind, trials=0), **bounds)
    assert (model.id, words in reason) == (expected, True), reason


@pytest.mark.parametrize(
    ("kind", "bounds", "message"),
    [
        (VALUES, {"max_error": 15}, "nearest miss is m000, which scores 20.0, 5.00 too high"),
        (VALUES, {"max_error": 0}, "nearest miss is m000"),
        (VALUES, {"max_error": "5%"}, "--max-error: cannot read '5%'"),
        (VALUES, {"max_error": -1e-07}, "--max-error: cannot read"),
        (VALUES, {"min_accuracy": 0.5}, "--min-accuracy does not suit .* Use --max-error"),
        (COUNTS, {"min_score": 0.5}, "Use --min-accuracy or --max-error"),
        (PEOPLE, {"min_accuracy": 0.5}, "scores mean IoU. Use --min-score"),
        (CLASSES, {"max_error": 0.5}, "Use --min-accuracy or --min-score"),
    ],
)
def test_refusals(tmp_path, kind, bounds, message):
    with pytest.raises(tinypareto.UserError, match=message):
        tinypareto.pick(make_run(tmp_path, kind=kind, trials=0), **bounds)


def test_the_interval_of_an_error_is_that_of_a_t_test(tmp_path):
    right = np.arange(100) % 4 > 0
    run = Run.read(make_run(tmp_path, (Model(right, 1000),), kind=VALUES, samples=100, groups=0))
    expected = stats.ttest_1samp(200.0 * ~right, 0).confidence_interval()
    assert standings(run)["m000"].interval == pytest.approx(expected, rel=0.005)


def test_cautions_know_that_lower_is_better(tmp_path):
    assert cautions(Run.read(make_run(tmp_path, kind=VALUES))) == [
        "The linear baseline breaks a limit, so it was not trained."
    ]
    folder = tmp_path / "models" / "m000"
    for name, key, change in (
        ("details.json", "float_validation", {"mae": 15}),
        ("model.json", "test", {"mae": 35, "interval": [30, 40]}),
    ):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | {key: change}))
    said = " ".join(cautions(Run.read(tmp_path)))
    assert "20.0 in validation but 35.0 in the test" in said
    assert "worse than float for m000 (5.00)" in said
    useless = Run.read(make_run(tmp_path / "useless", (Model(0.67, 1000),), kind=VALUES))
    assert "66.0 in validation and the median 66.8" in cautions(useless)[0]


def test_history_knows_that_lower_is_better(tmp_path):
    assert knob_effects(Run.read(make_run(tmp_path / "a", (), kind=VALUES, trials=60)))[0].best == "7"
    run = Run.read(make_run(tmp_path / "b", (Model(0.8, 1000), Model(0.9, 1000)), kind=VALUES, trials=0))
    volumes = [volume for _, volume in hypervolume_history(run)]
    assert volumes == pytest.approx([1 - 40 / 66.75, 1 - 20 / 66.75, 1 - 20 / 66.75])


def test_the_view_of_counts_matches_scikit_learn(tmp_path):
    view, found = details(make_run(tmp_path, kind=COUNTS))
    y, predicted = view.labels("validation"), view.predictions["validation"]
    assert (
        found["confusions"]["validation"].counts
        == confusion_matrix(y.clip(0, 2), predicted.clip(0, 2)).tolist()
    )
    assert [abs(miss.label - miss.predicted) for miss in found["misses"]] == [2] * 8
    errors = [
        mean_absolute_error(*pair) for pair in zip(np.split(y, 10), np.split(predicted, 10), strict=True)
    ]
    assert [group.score for group in view.groups["validation"]] == pytest.approx(sorted(errors)[::-1])


def test_the_view_of_a_detector_counts_by_hand(tmp_path):
    # It is wrong about a sample of nobody, one of one person and one of two, out of ten of each.
    _, found = details(make_run(tmp_path, (Model(np.arange(30) > 2, 1000),), kind=PEOPLE, samples=30))
    tenth = pytest.approx(0.1)
    assert found["tallies"]["People"] == [("0", 0, 0, 1, None), ("1", 9, 1, 1, tenth), ("2", 18, 2, 1, tenth)]
    assert [tally[1:4] for tally in found["tallies"]["Distance"]] == [
        (18, 2, 0),
        (9, 1, 0),
        (0, 0, 0),
        (0, 0, 3),
    ]
    assert found["scenes"][0] == ("two/2.png", pytest.approx([1.5, 4.5]), pytest.approx([8.5]))
