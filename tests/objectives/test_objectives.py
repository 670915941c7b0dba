import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.utils.class_weight import compute_sample_weight

from tinypareto.objectives.classification.decoder import ClassDecoder
from tinypareto.objectives.classification.task import Classification
from tinypareto.objectives.interval import interval, scores_with_interval, wilson
from tinypareto.objectives.pareto import non_dominated, spread

DECODER = ClassDecoder(classes=("a", "b", "c"))
points = arrays(float, st.tuples(st.integers(1, 25), st.integers(1, 4)), elements=st.integers(1, 6))


@given(points)
def test_the_front_is_what_comparing_every_pair_gives(points):
    beaten = [any((other <= row).all() and (other < row).any() for other in points) for row in points]
    expected = sorted({tuple(row) for row in points[np.logical_not(beaten)]})
    assert [tuple(points[index]) for index in non_dominated(points)] == expected


@given(points, st.integers(1, 5))
def test_a_spread_is_part_of_the_front_and_starts_with_the_best(points, count):
    chosen, front = spread(points, count), non_dominated(points)
    assert chosen[0] == front[0]
    assert len(set(chosen) & set(front)) == len(chosen) == min(count, len(front))


def test_a_spread_skips_a_near_twin():
    assert spread(np.array([[0.1, 1000], [0.101, 999], [0.2, 10]]), 2) == [0, 2]


def test_scores_and_weights_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, predicted = rng.choice(3, 200, p=[0.7, 0.2, 0.1]), rng.integers(3, size=200)
    assert DECODER.score(predicted, y) == pytest.approx(
        {"accuracy": accuracy_score(y, predicted), "balanced_accuracy": balanced_accuracy_score(y, predicted)}
    )
    targets, weights = Classification().encode(y, DECODER)
    np.testing.assert_allclose(weights, compute_sample_weight("balanced", y), rtol=1e-6)
    np.testing.assert_allclose(targets.sum(axis=1), 1, rtol=1e-6)


def test_given_class_weights_go_by_name():
    _, weights = Classification.parse({"class_weights": {1: 3}}).encode(
        np.array([0, 1]), ClassDecoder(classes=("0", "1"))
    )
    assert weights.tolist() == [0.5, 1.5]


@pytest.mark.parametrize(("right", "samples"), [(0, 10), (86, 96), (50, 50)])
def test_wilson_equals_scipys(right, samples):
    expected = binomtest(right, samples).proportion_ci(method="wilson")
    assert wilson(right / samples, samples) == pytest.approx(tuple(expected), abs=1e-6)


def test_groups_that_differ_widen_the_interval():
    groups = np.arange(1000) // 100
    right = groups < 7
    by_sample, by_group = (
        interval(lambda rows: right[rows].mean(), 1000, g, 1000, 1000) for g in (None, groups)
    )
    assert np.ptp(by_sample) < 0.07
    assert np.ptp(by_group) > 0.4


def test_a_rare_class_widens_the_interval_of_balanced_accuracy():
    y = np.repeat([0, 1], [495, 5])
    assert scores_with_interval(DECODER, "accuracy", y, y, None)["interval"][0] > 0.99
    assert scores_with_interval(DECODER, "balanced_accuracy", y, y, None)["interval"][0] < 0.85
