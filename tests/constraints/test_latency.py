import json

import numpy as np
import pytest

from benchmarks.pricing_fit import fit, s3_speedups, total
from tests.constraints.operator_samples import operator_sample
from tests.constraints.targets import C3, ESP32, TARGETS, public_model, reference
from tinypareto.constraints.latency import INSTRUCTIONS_FILE, S3_SPEEDUPS, operator_ms
from tinypareto.constraints.pricing import price
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv
from tinypareto.network.lowering import lower
from tinypareto.network.operators import OPERATORS
from tinypareto.network.tflite_reader import read_tflite


def test_the_shipped_counts_are_the_fit_to_single_operators_alone():
    fitted, errors = fit()
    shipped = json.loads(INSTRUCTIONS_FILE.read_text())
    assert shipped == {kernel: pytest.approx(counts, abs=0.02) for kernel, counts in fitted.items()}
    assert s3_speedups() == S3_SPEEDUPS
    ours = ("conv_2d", "pointwise", "pool_2d", "fully_connected", "softmax", "esp_nn_add")
    assert max(np.max(found) for kernel, found in errors.items() if kernel.endswith(ours)) < 0.15


@pytest.mark.parametrize("row", reference("tflm_32bit"), ids=lambda row: row["model"])
def test_models_left_out_of_the_fit_are_predicted(shared, row):
    graph = read_tflite(public_model(shared, row["model"]))
    assert total(graph, esp_nn=True) == pytest.approx(int(row["rv32_instructions_esp_nn"]), rel=0.01)
    assert total(graph, esp_nn=False) == pytest.approx(
        int(row["rv32_instructions_reference_kernels"]), rel=0.01
    )


@pytest.mark.parametrize("name", TARGETS)
def test_each_chip_is_calibrated_on_its_published_timings(shared, name):
    (row,) = (r for r in reference("esp_nn_models") if r["chip"].lower() == name and "person" in r["model"])
    graph, device = read_tflite(public_model(shared, "person_detect")), TARGETS[name].device
    assert price(graph, TARGETS[name]).latency_ms == pytest.approx(int(row["ms_with_esp_nn"]), rel=0.002)
    cycles = total(graph, esp_nn=False) * device.reference_cycles_per_instruction
    assert cycles / device.mhz / 1000 == pytest.approx(int(row["ms_without_esp_nn"]), rel=0.002)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_dilation_takes_the_slow_path(target):
    plain, dilated = (
        price(lower(Architecture.start((26, 43, 12)).then(Conv(12, (7, 7), dilation=(d, d)))), target)
        for d in (1, 2)
    )
    assert plain.macs == dilated.macs
    assert dilated.latency_ms > 5 * plain.latency_ms


@pytest.mark.parametrize("kind", OPERATORS)
def test_no_operator_is_free(kind):
    graph = operator_sample(kind)
    assert all(operator_ms(graph, graph.operators[0], target.device) > 0 for target in TARGETS.values())


def test_preprocessing_is_far_slower_without_an_fpu():
    graph = lower(Architecture.start((4, 4, 1)).then(Conv(1, (1, 1))))
    esp32, c3 = (
        price(graph, t, preprocess_flops=10**6).latency_ms - price(graph, t).latency_ms for t in (ESP32, C3)
    )
    assert c3 > 10 * esp32 > 10 * 1e6 / 240e3
