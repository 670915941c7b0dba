from dataclasses import replace

import numpy as np
import pytest

from tests.constraints.targets import ESP32, PUBLIC_MODELS, S3, TARGETS, public_model
from tests.random_networks import SEEDS, random_architecture, random_trained
from tinypareto.constraints.arena import Arena
from tinypareto.constraints.planner import least_height, overlap
from tinypareto.constraints.pricing import price
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.runtimes import micro
from tinypareto.deploy.tflite_writer import optimize_tflite, pack, write_tflite
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite


def without_values(graph):
    return replace(
        graph, tensors=tuple(replace(t, scales=(), zero_points=(), data=None) for t in graph.tensors)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_priced_graph_is_the_shipped_graph(seed):
    architecture = random_architecture(seed)
    graph = quantize(random_trained(architecture, samples=1))
    shipped = read_tflite(write_tflite(graph, ESP32))
    assert shipped == graph
    assert without_values(shipped) == without_values(lower(architecture))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_plan_is_the_least_possible_on_its_chip_and_sound_on_all(seed):
    graph = lower(random_architecture(seed))
    arenas = [Arena(graph, kernels) for kernels in ("reference", "generic", "esp32s3")]
    for arena in arenas:
        plan = arena.better_plan()
        assert arena.head_bytes(plan) == least_height(arena.buffers)
        assert plan is None or arena.head_bytes(plan) < arena.head_bytes(None)
        assert not any(overlap(other.buffers, other.offsets(plan)) for other in arenas)


@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_optimizing_shrinks_a_file_and_keeps_its_outputs(shared, name):
    pytest.importorskip("tflite_micro")
    original = public_model(shared, name)
    graph = read_tflite(original)
    inputs = np.random.default_rng(0).integers(-128, 128, (4, *graph.input_shape), np.int8)
    for target in TARGETS.values():
        model = optimize_tflite(original, target)
        assert read_tflite(model) == graph
        assert len(model) < len(original)
        assert price(read_tflite(model), target).arena_bytes <= price(graph, target).arena_bytes
        assert np.array_equal(micro(model, read_tflite(model))(inputs), micro(original, graph)(inputs))
        assert optimize_tflite(model, target) == model


def test_our_plan_saves_a_quarter_of_the_wake_word_models_activations(shared, capfd):
    runtime = pytest.importorskip("tflite_micro").runtime
    original = public_model(shared, "vww_96_int8")
    for model, head in ((original, 73_728), (optimize_tflite(original, ESP32), 55_296)):
        runtime.Interpreter.from_bytes(model).print_allocations()
        assert f"Arena allocation head {head} bytes" in capfd.readouterr().err


def test_a_files_own_plan_is_priced_as_it_stands_and_bettered():
    graph = quantize(random_trained(random_architecture(1)))
    wasteful = pack(graph, [-1 if t.constant else 65536 * i for i, t in enumerate(graph.tensors)])
    assert price(read_tflite(wasteful), S3).arena_bytes > 65536 * graph.outputs[0]
    assert price(read_tflite(optimize_tflite(wasteful, S3)), S3).arena_bytes == price(graph, S3).arena_bytes


def test_weights_lie_on_16_byte_boundaries():
    graph = quantize(random_trained(random_architecture(1)))
    model = write_tflite(graph, S3)
    assert {model.index(t.data) % 16 for t in graph.tensors if t.constant and any(t.data)} == {0}
