import numpy as np
import pytest

from tests.experiments import drive, experiment
from tinypareto.constraints.device import load_device
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.experiment.spaces import parse_space
from tinypareto.network.layers import Dense
from tinypareto.network.lowering import lower
from tinypareto.runners.plan import Plan
from tinypareto.search_spaces.defaults import default_space
from tinypareto.settings.document import Document


@pytest.mark.parametrize(
    ("shape", "device", "limits", "families"),
    [
        ((420,), "esp32", {}, "mlp"),
        ((128, 1, 6), "esp32", {"macs": "20K"}, "cnn"),
        ((16000, 1, 1), "esp32", {}, "cnn"),
        ((49, 10, 1), "esp32", {}, "tycnn + ds_cnn"),
        ((64, 64, 3), "esp32", {}, "tycnn + cnn"),
        ((96, 96, 3), "ncs2", {}, "tycnn + cnn + mobilenet_v1 + mobilenet_v2"),
    ],
)
def test_the_default_suits_the_input_and_much_of_it_fits(shape, device, limits, families):
    target, rng = Target(load_device(device, None)), np.random.default_rng(0)
    limits = Limits.parse(limits).on(target.device)
    space = parse_space(default_space(shape, "classification", limits))
    assert space.name == families
    points = ({name: knob.at(rng.random()) for name, knob in space.knobs.items()} for _ in range(40))
    usable = (point for point in points if point.get("family") != "tycnn")  # its pools may leave nothing
    costs = [price(lower(space.resolve(point).body(shape).then(Dense(6))), target) for point in usable]
    assert np.mean([not limits.broken(cost) for cost in costs]) > 0.2


def test_a_run_keeps_the_space_that_it_got(tmp_path):
    run = drive(experiment(tmp_path, budget={"trials": 2}), tmp_path / "run")
    plan = Plan.make(parse_experiment(Document(experiment(tmp_path, space=None))), run.path)
    assert plan.problem.experiment.written()["space"] == run.record.experiment["space"]
