import numpy as np
import pytest
from sklearn.metrics import accuracy_score, mean_absolute_error

from tests.experiments import plan_of
from tinypareto.errors import UserError


def plan_with(tmp_path, y, data=None, groups=None, **changes):
    arrays = {} if groups is None else {"subject": groups}
    np.savez(tmp_path / "a.npz", x=np.random.default_rng(0).normal(size=(len(y), 4)), y=y, **arrays)
    data = {"path": str(tmp_path / "a.npz")} | (data or {})
    return plan_of({"data": data, "task": "regression", "device": "esp32"} | changes)


def decoder_of(plan):
    return plan.baseline.candidate.decoder(plan.problem.dataset, plan.problem.splits.development)


def test_counts_are_rounded_and_only_then_merged(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=200)
    predicted = y + rng.normal(0, 0.6, 200)
    rounded = np.rint(predicted).clip(0, 3)
    assert decoder_of(plan_with(tmp_path, y)).score(predicted, y) == pytest.approx(
        {"mae": mean_absolute_error(y, predicted), "accuracy": accuracy_score(y, rounded)}
    )
    merged = plan_with(tmp_path, y, {"classes": {"empty": 0, "one": 1, "several": [2, 3]}})
    assert merged.problem.dataset.y.max() == 3
    assert decoder_of(merged).score(predicted, y) == pytest.approx(
        {
            "mae": mean_absolute_error(y, predicted),
            "accuracy": accuracy_score(y.clip(0, 2), rounded.clip(0, 2)),
        }
    )


def test_a_count_that_the_model_cannot_give_is_never_right(tmp_path):
    assert decoder_of(plan_with(tmp_path, np.arange(90) % 3)).score(np.r_[2.0], np.r_[5.0])["accuracy"] == 0


def test_values_of_any_scale_are_trained_at_unit_scale_and_decoded_again(tmp_path):
    y = 101_325 + np.random.default_rng(0).normal(0, 40, 100)
    plan = plan_with(tmp_path, y)
    decoder = decoder_of(plan)
    targets, _ = plan.baseline.candidate.task.encode(y, decoder)
    assert 0.8 < targets.std() < 1.2
    assert decoder.score(decoder.decode(targets), y) == {"mae": pytest.approx(0, abs=1e-4)}
    assert plan.overview.error(plan.overview.data.majority_validation["mae"]) == 1


def test_rare_values_and_one_value_a_subject_still_split(tmp_path):
    subjects = np.arange(120) // 10
    splits = plan_with(tmp_path, 20 + 3 * subjects, groups=subjects).problem.splits
    assert splits.method == "5 folds of whole groups"
    assert not set(subjects[splits.test]) & set(subjects[splits.development])


@pytest.mark.parametrize(
    ("y", "changes", "message"),
    [
        (np.array(["a", "b"] * 20), {}, "Regression needs numbers"),
        (np.ones(40), {}, "nothing to learn"),
        (np.arange(40) / 7, {"objectives": ["accuracy"]}, "no counts"),
        (np.arange(40) / 7, {"task": "classification"}, "or 'task: regression'"),
    ],
)
def test_unsuitable_labels_are_refused(tmp_path, y, changes, message):
    with pytest.raises(UserError, match=message):
        plan_with(tmp_path, y, **changes)
