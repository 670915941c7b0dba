import faulthandler
import os
import signal

import pytest

from tests.constraints.operator_samples import operator_sample
from tests.constraints.targets import ESP32, PUBLIC_MODELS, S3, public_model, reference
from tests.random_networks import SEEDS, random_architecture, random_trained
from tinypareto.constraints.arena import Arena
from tinypareto.constraints.pricing import price
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import optimize_tflite, write_tflite
from tinypareto.network.lifetimes import live_bytes
from tinypareto.network.lowering import lower
from tinypareto.network.operators import OPERATORS
from tinypareto.network.tflite_reader import read_tflite


def loads(model, arena_bytes):
    """In a process of its own, since an arena that is too small can crash the runtime."""
    runtime = pytest.importorskip("tflite_micro").runtime
    if not (child := os.fork()):
        try:
            faulthandler.disable()
            signal.alarm(10)
            runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def assert_smallest_that_loads(model, arena_bytes, within):
    assert loads(model, arena_bytes)
    assert not loads(model, arena_bytes - within - 16)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_arena_priced_before_training_is_the_smallest_that_loads(seed):
    architecture, target = random_architecture(seed), (ESP32, S3)[seed % 2]
    model = write_tflite(quantize(random_trained(architecture, samples=1)), target)
    assert_smallest_that_loads(model, price(lower(architecture), target).host_arena_bytes, within=16)


@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_public_models_load_in_their_arena_and_no_smaller(shared, name):
    original = public_model(shared, name)
    for model in (original, optimize_tflite(original, ESP32)):
        assert_smallest_that_loads(model, price(read_tflite(model), ESP32).host_arena_bytes, within=16)


@pytest.mark.parametrize("kind", OPERATORS)
def test_each_operator_loads_in_its_arena(kind):
    # Loading sets the size for the smallest; persistent data does for many copies on a larger map.
    for graph in (operator_sample(kind, (2, 2, 1)), operator_sample(kind, (16, 16, 4), copies=9)):
        model = write_tflite(graph, ESP32)
        assert_smallest_that_loads(model, price(read_tflite(model), ESP32).host_arena_bytes, within=128)


@pytest.mark.parametrize("row", reference("tflm_arena"), ids=lambda row: row["model"])
def test_the_runtimes_plan_is_replayed_exactly(shared, row):
    graph = read_tflite(public_model(shared, row["model"].removesuffix(".tflite")))
    assert Arena(graph, "reference").head_bytes(None) == int(row["host_planned_head"])
    assert max(live_bytes(graph)) == int(row["largest_live_tensors"])
    assert price(graph, ESP32).macs == int(row["macs"])


@pytest.mark.parametrize("row", reference("tflm_32bit"), ids=lambda row: row["model"])
def test_the_chips_arenas_are_the_measured_ones_rounded_up_to_16(shared, row):
    graph = read_tflite(public_model(shared, row["model"]))
    assert price(graph, ESP32).host_arena_bytes == int(row["arena_host"])
    assert 0 <= price(graph, ESP32).arena_bytes - int(row["arena_32bit"]) < 16
    assert 0 <= price(graph, S3).arena_bytes - int(row["arena_32bit_with_s3_scratch"]) < 16
