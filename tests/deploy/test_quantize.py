from dataclasses import replace

import numpy as np
import pytest

from tests.constraints.targets import ESP32
from tests.random_networks import (
    SEEDS,
    calibrated,
    float_activations,
    random_architecture,
    random_inputs,
    random_trained,
)
from tinypareto.deploy.interpreter import quantize_input, run_float
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.deploy.verify import verify
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, Conv, Dense, DepthwiseConv, Softmax

NETWORK = (
    Architecture.start((6, 6, 2))
    .then(Conv(4, (3, 3)))
    .then(DepthwiseConv((3, 3), activation="relu6"))
    .then(Add(), 1, 2)
    .then(Dense(5))
)


def relative_error(trained, x):
    """The root mean square error, as a share of the output's range. The file is verified on the way."""
    graph = quantize(trained)
    model = write_tflite(graph, ESP32)
    verify(model, quantize_input(graph, x), ESP32)
    error = run_float(model, x) - float_activations(trained, x)[-1]
    return np.sqrt(np.mean(error.astype(float) ** 2)) / (255 * graph.output.scale)


@pytest.mark.parametrize("seed", SEEDS)
def test_int8_follows_the_float_network(seed):
    architecture = random_architecture(seed)
    trained, x = random_trained(architecture, samples=16), random_inputs(architecture, 16)
    assert relative_error(trained, x) < 0.04


def changed(node, kernel=1.0, bias=1.0, network=NETWORK, input_scale=1.0):
    trained, x = random_trained(network), random_inputs(network, 8) * np.float32(input_scale)
    kernels = {**trained.kernels, node: trained.kernels[node] * np.float32(kernel)}
    biases = {**trained.biases, node: trained.biases[node] * np.float32(bias)}
    return calibrated(network, kernels, biases, x), x


CASES = {
    "a dead channel": changed(1, kernel=[0, 1, 1, 1], bias=[0, 1, 1, 1]),
    "a channel that is all bias": changed(1, kernel=[0, 1, 1, 1], bias=[-9, 9, 1, 1]),
    "a faint channel whose bias would overflow": changed(
        4, kernel=[1e-12, 1, 1, 1, 1], bias=[30, 1, 1, 1, 1]
    ),
    "channels of very different scales": changed(1, kernel=[1e-4, 1e-2, 1, 10]),
    "a dead layer": changed(4, kernel=0, bias=0),
    "a tiny input": changed(1, kernel=1e9, input_scale=1e-9),
    "a huge input": changed(1, kernel=1e-9, input_scale=1e9),
    "vanishing logits": changed(4, kernel=1e-20, bias=1e-20, network=NETWORK.then(Softmax())),
    "huge logits": changed(4, kernel=1e6, bias=1e6, network=NETWORK.then(Softmax())),
}


@pytest.mark.parametrize("case", CASES)
def test_extreme_weights_survive(case):
    assert relative_error(*CASES[case]) < 0.02


@pytest.mark.parametrize("node", [1, 2, 3, 4])
def test_a_range_far_too_narrow_saturates_and_does_not_wrap(node):
    network = Architecture(NETWORK.nodes[: node + 1])
    trained, x = random_trained(network), random_inputs(network, 8)
    graph = quantize(replace(trained, ranges={**trained.ranges, node: (0.0, 1e-30)}))
    outputs = run_float(write_tflite(graph, ESP32), x)
    assert outputs[float_activations(trained, x)[-1] > 0.3].min() > 0


def test_ranges_are_widened_to_hold_zero():
    trained = random_trained(NETWORK)
    graph = quantize(replace(trained, ranges={**trained.ranges, 0: (2.0, 5.1)}))
    assert (graph.input.scale, graph.input.zero_point) == (pytest.approx(0.02), -128)


def test_a_diverged_network_is_refused():
    with pytest.raises(ValueError, match="not finite"):
        quantize(changed(4, kernel=np.nan)[0])
