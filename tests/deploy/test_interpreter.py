import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.constraints.operator_samples import operator_sample
from tests.constraints.targets import ESP32, PUBLIC_MODELS, public_model
from tests.random_networks import SEEDS, random_architecture, random_trained
from tinypareto.deploy import interpreter
from tinypareto.deploy.interpreter import quantize_input, run_int8
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.runtimes import litert
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense
from tinypareto.network.operators import OPERATORS
from tinypareto.network.tflite_reader import read_tflite


def noise(graph, count):
    return np.random.default_rng(0).integers(-128, 128, (count, *graph.input_shape), np.int8)


def in_tflite_micro(model, inputs):
    runtime = pytest.importorskip("tflite_micro").runtime.Interpreter.from_bytes(model, arena_size=2**21)
    outputs = []
    for sample in inputs:
        runtime.set_input(sample[None], 0)
        runtime.invoke()
        outputs.append(runtime.get_output(0)[0])
    return np.array(outputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_exact_outputs_are_tflite_micros_at_every_layer(seed):
    nodes = random_architecture(seed).nodes
    for length in range(2, len(nodes) + 1):
        graph = quantize(random_trained(Architecture(nodes[:length]), samples=2))
        if graph.operators:
            model, inputs = write_tflite(graph, ESP32), noise(graph, 10)
            assert np.array_equal(run_int8(model, inputs), in_tflite_micro(model, inputs))


@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_exact_outputs_of_public_models_with_and_without_the_wheel(shared, name, monkeypatch):
    model = public_model(shared, name)
    inputs = noise(read_tflite(model), 20)
    expected = in_tflite_micro(model, inputs)
    assert np.array_equal(run_int8(model, inputs), expected)
    monkeypatch.setattr(interpreter, "HAS_MICRO", False)
    assert np.array_equal(run_int8(model, inputs), expected)


@pytest.mark.parametrize("kind", sorted(OPERATORS.keys() - {"DEQUANTIZE", "SHAPE"}))
def test_exact_outputs_of_each_operator(kind):
    graph = operator_sample(kind)
    model, inputs = write_tflite(graph, ESP32), noise(graph, 20)
    assert np.array_equal(run_int8(model, inputs), in_tflite_micro(model, inputs))


@pytest.mark.parametrize("units", [1, 50])
def test_dense_layers_round_as_in_tflite_micro(units):
    graph = quantize(random_trained(Architecture.start((20,)).then(Dense(units)), samples=500))
    model, inputs = write_tflite(graph, ESP32), noise(graph, 3000) // 2
    assert np.array_equal(litert(graph)(inputs), in_tflite_micro(model, inputs))


def test_sums_too_large_for_float32_stay_exact():
    trained = random_trained(Architecture.start((60_000,)).then(Dense(2)))
    kernel = np.repeat(np.float32([[1, -1], [-1, 1]]), 30_000, axis=0)
    graph = quantize(replace(trained, kernels={1: kernel}, ranges={0: (0, 255), 1: (-128, 127)}))
    inputs = np.hstack([noise(graph, 8)[:, :30_000]] * 2)
    inputs[:, 0] //= 2
    model = write_tflite(graph, ESP32)
    assert np.array_equal(run_int8(model, inputs), in_tflite_micro(model, inputs))


def test_samples_beyond_one_block_and_none_at_all(monkeypatch):
    graph = quantize(random_trained(random_architecture(1)))
    model, inputs = write_tflite(graph, ESP32), noise(graph, 7)
    whole = run_int8(model, inputs)
    monkeypatch.setattr(interpreter, "_BLOCK_BYTES", 1)
    assert np.array_equal(run_int8(model, inputs), whole)
    assert run_int8(model, inputs[:0]).shape == (0, *graph.output_shape)


def test_inputs_round_to_the_nearest_step_and_saturate():
    graph = operator_sample("RELU")  # steps of 1/32 around 3
    assert quantize_input(graph, np.array([0, 0.02, -0.01, 1, 1e9, -np.inf])).tolist() == [
        3,
        4,
        3,
        35,
        127,
        -128,
    ]


def test_a_model_with_a_float_end_is_refused():
    graph = operator_sample("DEQUANTIZE")
    with pytest.raises(UserError, match="inference_output_type"):
        run_int8(write_tflite(graph, ESP32), noise(graph, 1))


def test_nothing_is_printed_and_tensorflow_is_not_imported(tmp_path):
    (tmp_path / "model").write_bytes(write_tflite(operator_sample("SOFTMAX", (1, 1, 4)), ESP32))
    code = (
        "import sys, numpy; from tinypareto.deploy.interpreter import run_float\n"
        "model = open(sys.argv[1], 'rb').read()\n"
        "run_float(model, numpy.ones((1, 1, 1, 4)))\n"
        "sys.exit('tensorflow' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "model"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
