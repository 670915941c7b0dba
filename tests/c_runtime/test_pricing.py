import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.c_runtime.graphs import BASE, DETECTOR, int8, rare_graphs
from tests.c_runtime.machines import DEVICES
from tests.constraints.operator_samples import activation, integers, operator_sample
from tests.constraints.targets import reference
from tests.random_networks import random_architecture
from tinypareto.constraints.c_runtime.layers import SUPPORTED
from tinypareto.constraints.c_runtime.pricing import price_c
from tinypareto.constraints.device import load_device
from tinypareto.deploy.c_runtime.compiler import compile_c
from tinypareto.errors import UserError
from tinypareto.network.lowering import lower
from tinypareto.network.operators import OPERATORS

ESP32 = DEVICES["xtensa"]


@pytest.mark.parametrize("seed", range(30))
def test_shapes_alone_give_the_price_of_the_trained_network(seed):
    architecture, sparsity = random_architecture(seed), (0, 0.5, 0.8)[seed % 3]
    before, after = (
        price_c(lower(architecture), ESP32, sparsity),
        price_c(int8(architecture, sparsity), ESP32),
    )
    assert (before.arena_bytes, before.stack_bytes) == (after.arena_bytes, after.stack_bytes)
    assert (before.flash_bytes, before.instructions) == pytest.approx(
        (after.flash_bytes, after.instructions), 0.01
    )


def test_streaming_fits_what_whole_maps_do_not():
    assert price_c(lower(BASE), ESP32).ram_bytes <= int(reference("tflm_32bit")[0]["arena_32bit"]) / 2
    assert price_c(lower(DETECTOR), ESP32).ram_bytes <= 75 * 1024


def test_a_global_average_needs_no_whole_map():
    graph = rare_graphs()["global pool"]
    assert price_c(graph, ESP32).arena_bytes < graph.tensors[graph.operators[0].output].size / 2


@pytest.mark.parametrize("kind", sorted(OPERATORS.keys() - SUPPORTED))
def test_an_unsupported_operator_is_named(kind):
    for function in (price_c, compile_c):
        with pytest.raises(UserError, match=rf"layer 1 \({kind}\).*Use runtime tflm"):
            function(operator_sample(kind), ESP32)


@pytest.mark.parametrize(
    ("kind", "index", "tensor", "reason"),
    [
        ("MEAN", 1, integers([3]), "not a global average"),
        ("ADD", 1, activation((1, 12, 4, 3)), "differ in size"),
        ("CONCATENATION", 1, activation((1, 6, 4, 6), 0.5), "differ in scale"),
        ("SOFTMAX", 1, activation((1, 6, 4, 3)), "not 1/256"),
        ("MAX_POOL_2D", 0, activation((2, 6, 4, 3)), "batch size"),
    ],
)
def test_an_unsupported_form_is_explained(kind, index, tensor, reason):
    graph = operator_sample(kind)
    with pytest.raises(UserError, match=reason):
        price_c(replace(graph, tensors=(*graph.tensors[:index], tensor, *graph.tensors[index + 1 :])), ESP32)


def test_sums_that_could_overflow_are_refused():
    graph = operator_sample("FULLY_CONNECTED")
    source, kernel, bias, result = graph.tensors
    bias = replace(bias, data=integers([2**31 - 1] * bias.size).data)
    with pytest.raises(UserError, match="overflow"):
        compile_c(replace(graph, tensors=(source, kernel, bias, result)), ESP32)


def test_the_stick_is_refused():
    with pytest.raises(UserError, match="not for ncs2"):
        price_c(lower(BASE), load_device("ncs2", Path()))


def test_pricing_imports_no_templates():
    code = "import sys, tinypareto.constraints.c_runtime.pricing; print(*sys.modules)"
    assert "jinja2" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
