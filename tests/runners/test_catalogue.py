import pytest

from tests.experiments import experiment, plan_of
from tinypareto.errors import UserError

WIDE = {
    "family": "tycnn",
    "kernel": {"min": 1, "max": 9},
    "blocks": {"min": 1, "max": 2},
    "filters": {"min": 1, "max": 200},
    "convs_per_block": {"min": 1, "max": 8},
}


def test_an_impossible_limit_is_named_at_once(tmp_path):
    with pytest.raises(UserError, match=r"nearest needs .* of ram \(limit 1.0 KB\)") as caught:
        _ = plan_of(experiment(tmp_path, space=WIDE, constraints={"ram": "1KB"})).overview
    assert caught.value.key == ("constraints", "ram")


def test_the_few_points_that_fit_a_large_space_are_found(tmp_path):
    plan = plan_of(experiment(tmp_path, space=WIDE, constraints={"macs": 70}))
    assert plan.overview.survey.fitting == 0
    assert {priced.cost.macs for priced in plan.catalogue.starters} <= set(range(71))


def test_too_many_pools_are_invalid_and_the_rest_go_on(tmp_path):
    plan = plan_of(experiment(tmp_path, side=8, space={"family": "tycnn", "blocks": {"min": 1, "max": 6}}))
    assert [priced.params["blocks"] for priced in plan.catalogue.starters] == [1, 2]
    assert plan.overview.survey.invalid == 4


def test_a_space_with_no_valid_point_says_why(tmp_path):
    with pytest.raises(UserError, match="leaves nothing of a 1 x 1 map"):
        _ = plan_of(experiment(tmp_path, side=8, space={"family": "tycnn", "blocks": 6})).overview


def test_knobs_that_change_nothing_give_duplicates(tmp_path):
    space = {"family": "tycnn", "blocks": 1, "filter_growth": [1, 2, 4]}
    plan = plan_of(experiment(tmp_path, space=space))
    assert (len(plan.catalogue.starters), plan.overview.survey.duplicates) == (1, 2)


def test_the_sensors_rate_limits_the_latency(tmp_path):
    values = experiment(tmp_path)
    values["data"] |= {"axes": ["sample", "time", "channel"], "rate": 100}
    assert plan_of(values).overview.limits["latency"] == 120


def test_preprocessing_is_searched_and_priced(tmp_path):
    values = experiment(tmp_path, space={"family": "linear"})
    values["data"]["preprocess"] = [{"resize": {"size": [4, 6], "enabled": [False, True]}}]
    assert sorted(priced.cost.macs for priced in plan_of(values).catalogue.starters) == [48, 108, 432]


def test_one_value_of_a_preprocessing_knob_that_cannot_apply_spoils_no_other(tmp_path):
    values = experiment(tmp_path, space=None)
    values["data"] |= {"rate": 1, "preprocess": [{"range_doppler": {"fft": [8, 16]}}]}
    assert {priced.params["range_doppler.fft"] for priced in plan_of(values).catalogue.starters} == {16}
