import shutil

import numpy as np
import pytest

from tests.c_runtime.graphs import BASE, DETECTOR, int8, noise, prefix, random_graph, rare_graphs
from tests.c_runtime.machines import (
    COMPILERS,
    DEVICES,
    EMULATORS,
    build_counter,
    emulated,
    on_host,
    run,
    write_sources,
)
from tests.constraints.operator_samples import activation
from tests.constraints.targets import PUBLIC_MODELS, public_model, reference
from tinypareto.constraints.c_runtime.pricing import price_c
from tinypareto.deploy.tflite_writer import pack
from tinypareto.network.opgraph import Operator, OpGraph
from tinypareto.network.tflite_reader import read_tflite

RARE = rare_graphs()
TFLM = {row["model"]: row for row in reference("tflm_32bit")}
MODELS = sorted({*PUBLIC_MODELS, *TFLM})
slow = pytest.mark.slow


def in_tflite_micro(graph, inputs, model=None):
    interpreter = pytest.importorskip("tflite_micro").runtime.Interpreter
    runtime = interpreter.from_bytes(model or pack(graph, None), arena_size=2**21)
    outputs = []
    for sample in inputs:
        runtime.set_input(sample.reshape(graph.input.shape), 0)
        runtime.invoke()
        outputs.append(runtime.get_output(0).reshape(graph.output_shape))
    return np.array(outputs)


def assert_exact(graph, processor, folder, model=None, count=4):
    inputs = noise(graph, count)
    inputs[1] //= 8  # seldom saturates
    assert np.array_equal(on_host(graph, inputs, processor, folder), in_tflite_micro(graph, inputs, model))


@pytest.fixture(params=DEVICES)
def emulate(request, tmp_path):
    """Runs a graph, and holds its outputs to tflite-micro and its costs to the predictions."""
    processor = request.param
    if not (shutil.which(COMPILERS[processor][0]) and shutil.which(EMULATORS[processor][0])):
        pytest.skip(f"no compiler or no qemu-user for {processor}")
    counter = build_counter(tmp_path)

    def measure(graph, level="-O2"):
        inputs, cost = noise(graph, 2), price_c(graph, DEVICES[processor])
        measured = emulated(graph, inputs, processor, tmp_path, counter, level)
        assert np.array_equal(measured.outputs, in_tflite_micro(graph, inputs))
        assert (cost.arena_bytes, cost.weight_bytes) == (measured.arena_bytes, measured.weight_bytes)
        assert measured.stack_bytes <= cost.stack_bytes
        assert cost.instructions == pytest.approx(measured.instructions, rel=0.1)
        return measured

    measure.processor = processor
    return measure


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[slow] * (seed >= 8)) for seed in range(200)])
def test_random_networks_equal_tflite_micro(seed, tmp_path):
    assert_exact(random_graph(seed), ("rv32", "xtensa")[seed // 2 % 2], tmp_path)


@pytest.mark.parametrize("name", RARE)
def test_rare_forms_equal_tflite_micro(name, tmp_path):
    assert_exact(RARE[name], "xtensa", tmp_path)


@pytest.mark.parametrize("scale", [1e-4, 0.05, 0.7, 40.0])
def test_softmax_equals_tflite_micro_at_any_scale(scale, tmp_path):
    tensors = (activation((1, 500, 7), scale), activation((1, 500, 7), 1 / 256, -128))
    assert_exact(
        OpGraph(tensors, (Operator("SOFTMAX", 2, (0,), 1, {"beta": 1.0}),), (0,), (1,)), "rv32", tmp_path
    )


@slow
@pytest.mark.parametrize("name", MODELS)
def test_public_models_and_their_inner_layers_equal_tflite_micro(shared, name, tmp_path):
    model = public_model(shared, name)
    graph = read_tflite(model)
    assert_exact(graph, "xtensa", tmp_path, model)
    assert_exact(prefix(graph, max(2, len(graph.operators) - 4)), "rv32", tmp_path, count=2)


def test_cpp_can_fill_the_input_piece_by_piece(tmp_path):
    graph = RARE["global pool"]
    write_sources(graph, "xtensa", tmp_path)
    (tmp_path / "main.cc").write_text(
        '#include <cstdio>\n#include "model.h"\nint main() { for (int run = 0; run < 2; run++) {'
        " for (int i = 0; i < MODEL_INPUT_SIZE; i++) model_input()[i] = int8_t(std::getchar());"
        " model_invoke(); std::fwrite(model_output(), MODEL_OUTPUT_SIZE, 1, stdout); } }"
    )
    run(["gcc", "-c", "model.c", "model_weights.c"], tmp_path)
    run(["g++", "-Wall", "-Werror", "main.cc", "model.o", "model_weights.o"], tmp_path)
    inputs = noise(graph, 2)
    assert run(["./a.out"], tmp_path, inputs).stdout == in_tflite_micro(graph, inputs).tobytes()


@slow
@pytest.mark.parametrize("seed", range(12))
def test_random_networks_on_an_emulator_at_each_frameworks_optimization(emulate, seed):
    emulate(random_graph(seed), ("-O2", "-Os", "-Og")[seed // 4])


@slow
@pytest.mark.parametrize("name", TFLM)
def test_costs_against_tflite_micro(shared, emulate, name):
    measured = emulate(read_tflite(public_model(shared, name)))
    assert measured.code_bytes < 45 * 1024
    if name in ("base", "person_detect"):
        assert measured.arena_bytes + measured.stack_bytes <= int(TFLM[name]["arena_32bit"]) / 2
    if emulate.processor == "rv32":
        share = 1 / 8 if name == "base_dilation_2" else 1 / 2
        assert measured.instructions <= share * int(TFLM[name]["rv32_instructions_esp_nn"])


@slow
def test_the_detector_runs_in_75_kb(emulate):
    measured = emulate(int8(DETECTOR))
    assert measured.arena_bytes + measured.stack_bytes <= 75 * 1024


@slow
def test_pruning_three_quarters_saves_a_third(emulate):
    whole, pruned = emulate(int8(BASE)), emulate(int8(BASE, 0.75))
    assert pruned.instructions <= 2 / 3 * whole.instructions
    assert pruned.weight_bytes + pruned.code_bytes <= 2 / 3 * (whole.weight_bytes + whole.code_bytes)
