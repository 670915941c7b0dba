"""The finalist's job, in this process."""

from dataclasses import replace

import numpy as np
import pytest

from tests.experiments import experiment, plan_of
from tinypareto.constraints.limits import Limits
from tinypareto.deploy.manifest import MODEL
from tinypareto.runners.jobs import Failed, Finalize
from tinypareto.store.folder import DETAILS
from tinypareto.store.records import Details, Trial
from tinypareto.training.runtime import start_tensorflow

SPACE = {"family": "tycnn", "kernel": 3, "blocks": 1, "filters": 16, "input_pool": False, "avg_pool": True}
QUICK = {"training": {"steps": 100}, "validation": {"folds": 1}}


def ship(values, limits=None):
    start_tensorflow()
    from tinypareto.runners.work.execute import execute
    from tinypareto.runners.work.workbench import Workbench

    plan = plan_of(values | QUICK)
    (priced,), problem = plan.catalogue.starters, plan.problem
    if limits:
        problem = replace(problem, experiment=replace(problem.experiment, limits=limits))
    job = Finalize(Trial(number=1, params={}, cost=priced.cost), priced.candidate, (None,), {})
    return execute(Workbench(problem), job)[0], priced.cost


def test_features_of_very_different_scales_lose_nothing_in_int8(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4))
    np.savez(tmp_path / "a.npz", x=x * [1e-4, 1, 1e3, 1e6] + [0, 0, 5e4, 0], y=x[:, 0] + x[:, 1] > 0)
    exported, _ = ship(experiment(tmp_path, data={"path": tmp_path / "a.npz"}, space={"family": "mlp"}))
    in_float = Details.model_validate_json(exported.files[DETAILS]).float_test["accuracy"]
    assert exported.manifest.test["accuracy"] >= max(in_float - 0.01, 0.95)


def test_pruning_is_priced_at_what_it_saves_in_the_file(tmp_path):
    sizes = {}
    for name, compression in {
        "none": {"quantization": "ptq"},
        "channels": {"channel_pruning": 0.5, "quantization": "qat"},
        "weights": {"magnitude_pruning": 0.5, "quantization": "qat"},
    }.items():
        exported, priced = ship(experiment(tmp_path, space=SPACE, compression=compression))
        assert (exported.manifest.cost, exported.manifest.quantization) == (
            priced,
            compression["quantization"],
        )
        sizes[name] = len(exported.files[MODEL])
    assert sizes["channels"] < 0.6 * sizes["none"]
    assert sizes["weights"] == sizes["none"]


@pytest.mark.parametrize("limit", ["ram", "flash"])
def test_a_file_that_breaks_a_limit_once_measured_is_not_exported(tmp_path, limit):
    result, _ = ship(experiment(tmp_path, space={"family": "linear"}), Limits(**{limit: 500}))
    assert result == Failed(f"VerificationError: the exported file breaks the limit on {limit}")
