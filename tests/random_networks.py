"""Seeded random networks, and a plain float computation of them that shares no code with the product."""

import numpy as np
import pytest

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import (
    Add,
    AveragePool,
    Conv,
    Dense,
    DepthwiseConv,
    Dropout,
    InvalidArchitectureError,
    MaxPool,
    Softmax,
    Weighted,
    kernel_shape,
)
from tinypareto.network.trained import TrainedNetwork

ACTIVATIONS = ("relu", "relu", "relu6", "none")
# To parametrize a test with: a dozen seeds in the default suite, and 200 with the slow tests.
SEEDS = [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 12)) for seed in range(200)]


def random_architecture(seed):
    """One in five is dense only. The rest mix dilation, strides, depthwise layers, pools and branches."""
    rng = np.random.default_rng(seed)
    if seed % 5 == 0:
        network = Architecture.start((_between(rng, 1, 300),))
    else:
        channels = _pick(rng, (1, 1, 2, 3, 8))
        network = Architecture.start((_between(rng, 4, 40), _pick(rng, (1, 8, 13, 24, 33)), channels))
        for _ in range(_between(rng, 1, 7)):
            try:
                network = _pick(rng, (_conv, _conv, _depthwise, _pool, _residual))(network, rng)
            except InvalidArchitectureError:
                continue
        if rng.random() < 0.3:
            network = network.then(AveragePool(network.output_shape[:2]))
    for _ in range(_between(rng, 0, 3 if seed % 5 == 0 else 1)):
        network = network.then(Dense(_between(rng, 1, 130), activation=_pick(rng, ACTIVATIONS)))
    if rng.random() < 0.3:
        network = network.then(Dropout(0.3))
    network = network.then(Dense(_between(rng, 1, 12)))
    return network.then(Softmax()) if rng.random() < 0.5 else network


def random_inputs(architecture, count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, *architecture.input_shape)).astype(np.float32)


def random_trained(architecture, seed=0, samples=8):
    """Random weights, with the ranges that they give on `random_inputs(architecture, samples, seed)`."""
    rng = np.random.default_rng(seed + 1)
    kernels, biases = {}, {}
    for index, node in enumerate(architecture.nodes):
        if isinstance(node.layer, Weighted):
            shape, channels = kernel_shape(node.layer, architecture.source_shape(node)), node.shape[-1]
            kernels[index] = rng.normal(0, (2 * channels / np.prod(shape)) ** 0.5, shape).astype(np.float32)
            biases[index] = (rng.normal(0, 0.2, channels) * getattr(node.layer, "bias", 1)).astype(np.float32)
    return calibrated(architecture, kernels, biases, random_inputs(architecture, samples, seed))


def calibrated(architecture, kernels, biases, x):
    values = float_activations(TrainedNetwork(architecture, kernels, biases, {}), x)
    ranges = {
        index: (float(values[index].min()), float(values[index].max()))
        for index, node in enumerate(architecture.nodes)
        if index == 0 or isinstance(node.layer, Weighted | Add)
    }
    return TrainedNetwork(architecture, kernels, biases, ranges)


def float_activations(trained, x):
    """The value of every node."""
    values = [x]
    for index, node in enumerate(trained.architecture.nodes[1:], 1):
        layer, y = node.layer, values[node.inputs[0]]
        if isinstance(layer, Dense):
            y = y.reshape(len(y), -1) @ trained.kernels[index] + trained.biases[index]
        elif isinstance(layer, Conv | DepthwiseConv):
            y = _convolve(y, trained.kernels[index], layer, node.shape) + trained.biases[index]
        elif isinstance(layer, MaxPool | AveragePool):
            (height, width, channels), (rows, columns) = node.shape, layer.size
            y = y[:, : height * rows, : width * columns].reshape(-1, height, rows, width, columns, channels)
            y = y.max(axis=(2, 4)) if isinstance(layer, MaxPool) else y.mean(axis=(2, 4))
        elif isinstance(layer, Add):
            y = y + values[node.inputs[1]]
        elif isinstance(layer, Softmax):
            y = np.exp(y - y.max(axis=-1, keepdims=True))
            y = y / y.sum(axis=-1, keepdims=True)
        if getattr(layer, "activation", "none") != "none":
            y = np.clip(y, 0, 6 if layer.activation == "relu6" else None)
        values.append(y)
    return values


def _convolve(x, kernel, layer, shape):
    reach = [(shape[a] - 1) * layer.stride[a] + (layer.kernel[a] - 1) * layer.dilation[a] + 1 for a in (0, 1)]
    missing = [max(0, reach[a] - x.shape[a + 1]) for a in (0, 1)]
    x = np.pad(x, [(0, 0), *[(total // 2, total - total // 2) for total in missing], (0, 0)])
    y = np.zeros((len(x), *shape), np.float32)
    for row, column in np.ndindex(layer.kernel):
        moved = x[
            :, row * layer.dilation[0] :: layer.stride[0], column * layer.dilation[1] :: layer.stride[1]
        ]
        moved, tap = moved[:, : shape[0], : shape[1]], kernel[row, column]
        y += moved @ tap if isinstance(layer, Conv) else moved * tap[:, 0]
    return y


def _between(rng, least, most):
    return int(rng.integers(least, most + 1))


def _pick(rng, choices):
    return choices[rng.integers(len(choices))]


def _window(rng):
    step = _pick(rng, ("plain", "plain", "stride", "dilation"))
    return {
        "kernel": _pick(rng, ((1, 1), (3, 3), (3, 3), (5, 5), (7, 7), (5, 1), (2, 4))),
        "padding": _pick(rng, ("same", "same", "valid")),
        "activation": _pick(rng, ACTIVATIONS),
    } | ({} if step == "plain" else {step: _pick(rng, ((2, 2), (2, 2), (2, 1), (3, 3)))})


def _filters(rng):
    return _pick(rng, (8, 16, 24, 32, _between(rng, 1, 24), _between(rng, 1, 24), _between(rng, 1, 24)))


def _conv(network, rng):
    return network.then(Conv(_filters(rng), **_window(rng)))


def _depthwise(network, rng):
    return network.then(DepthwiseConv(**_window(rng), bias=rng.random() < 0.5))


def _pool(network, rng):
    return network.then(_pick(rng, (MaxPool, MaxPool, AveragePool))(_pick(rng, ((2, 2), (2, 1), (3, 3)))))


def _residual(network, rng):
    """A plain or inverted block, whose shortcut is a projection where the shape changes."""
    skip, shape = network.last, network.output_shape
    filters, stride = _pick(rng, ((shape[2], (1, 1)), (shape[2], (1, 1)), (_filters(rng), (2, 2))))
    if rng.random() < 0.5:
        network = network.then(Conv(_filters(rng), (1, 1))).then(DepthwiseConv((3, 3), stride))
    else:
        network = network.then(Conv(_filters(rng), (3, 3), stride))
    network = network.then(Conv(filters, _pick(rng, ((1, 1), (3, 3))), activation="none"))
    branch = network.last
    if network.output_shape != shape:
        network = network.then(Conv(filters, (1, 1), stride, activation="none"), skip)
        skip = network.last
    return network.then(Add(_pick(rng, ACTIVATIONS)), branch, skip)
