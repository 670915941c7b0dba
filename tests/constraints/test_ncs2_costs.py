"""The NCS2's costs, against the thesis's measurements."""

import json
from pathlib import Path

import numpy as np
import pytest

import tinypareto
from benchmarks import ncs2_fit
from tinypareto import UserError
from tinypareto.constraints.device import load_device, parse_device
from tinypareto.constraints.ncs2_latency import CONSTANTS
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target

COUNTING = Path(__file__).parents[2] / "examples" / "counting.yaml"


def test_leave_one_out_errors_and_the_constants_are_the_fits():
    constants, errors = ncs2_fit.fit_all()
    assert errors["reid"] <= 0.06 and errors["detector"] <= 0.10
    assert max(errors["system_stick"], errors["system_host"]) <= 0.15
    assert json.loads(CONSTANTS.read_text()) == pytest.approx(constants, rel=0.01)


@pytest.mark.parametrize("mhz", ncs2_fit.CLOCKS)
def test_pricing_follows_the_table_at_each_clock(mhz):
    target = Target(parse_device({"base": "ncs2", "host_mhz": mhz}, "pi", ()))
    rates = [
        price(ncs2_fit.graph_of(ncs2_fit.detector(row)), target, boxes=True).latency_ms
        * float(row[f"fps_host_{mhz}mhz"])
        for row in ncs2_fit.rows("detector")
    ]
    assert np.mean(abs(np.array(rates) / 1000 - 1)) < 0.06


def test_a_runtime_must_suit_the_device():
    with pytest.raises(UserError, match="no runtime of ncs2"):
        Target(load_device("ncs2", Path()), "tflm")


def test_each_limit_excludes_candidates_of_the_counting_example():
    survey = tinypareto.check(COUNTING, overrides={"device": "ncs2", "constraints.latency": "6ms"}).survey
    assert survey.fitting and all(survey.excluded[name] for name in ("ram", "flash", "macs", "latency"))
