"""The same weights give the same outputs and gradients as Keras, on every path through the operators."""

import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from benchmarks.stock_keras import stock_model
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, AveragePool, Conv, Dense, DepthwiseConv, Dropout, MaxPool
from tinypareto.training import convolution
from tinypareto.training.convolution import _on_grids
from tinypareto.training.forward import Forward, stem_length
from tinypareto.training.parameters import Layout, fold, without_batch_norm
from tinypareto.training.spectral import spectral_convolution


def chain(shape, *layers):
    network = Architecture.start(shape)
    for layer in layers:
        network = network.then(layer)
    return network


def depthwise(size, dilation=1, **rest):
    return DepthwiseConv(
        (size, size), dilation=(dilation, dilation), **{"activation": "none", "bias": False, **rest}
    )


NETWORKS = {
    "wide margins": chain((17, 19, 2), Conv(8, (1, 1)), depthwise(7, 3), depthwise(15), Dense(3)),
    "spectral": chain((21, 30, 2), Conv(10, (3, 3)), Conv(17, (7, 7), dilation=(2, 2)), MaxPool(), Dense(3)),
    "norm": chain(
        (55, 51, 3),
        Conv(6, (3, 3), batch_norm=True),
        MaxPool(),
        Conv(8, (3, 3), batch_norm=True, activation="relu6"),
        MaxPool(),
        depthwise(3, batch_norm=True),
        Conv(5, (1, 1), batch_norm=True),
        depthwise(3, batch_norm=True),
        MaxPool(),
        Dense(7, batch_norm=True, activation="relu"),
        Dense(3),
    ),
    "separable": chain(
        (15, 18, 1),
        depthwise(5, 2),
        Conv(10, (1, 1)),
        depthwise(7, 2),
        depthwise(3),
        depthwise(5, bias=True, activation="relu"),
        MaxPool((3, 3)),
        depthwise(7, 2),
        AveragePool((5, 6)),
        Dense(3),
    ),
    "small maps": chain(
        (6, 10, 4),
        Conv(8, (7, 7), dilation=(2, 2)),
        MaxPool(),
        Conv(7, (7, 7)),
        MaxPool(),
        depthwise(5),
        Dense(3),
    ),
    "strides": chain(
        (20, 17, 2),
        Conv(5, (4, 3), stride=(2, 2)),
        DepthwiseConv((3, 3), stride=(2, 2)),
        Conv(4, (3, 3), dilation=(1, 2)),
        Conv(4, (2, 3), padding="valid"),
        AveragePool(),
    ),
    "signal": chain(
        (40, 1, 3),
        AveragePool((2, 1)),
        Conv(8, (5, 1), dilation=(2, 1)),
        DepthwiseConv((5, 1), dilation=(3, 1)),
        MaxPool((2, 1)),
        Conv(4, (3, 1), stride=(2, 1), padding="valid"),
        Dense(2),
    ),
    "residual": chain((8, 8, 4), Conv(6, (3, 3)), Conv(6, (3, 3), activation="none"))
    .then(Add("relu"), 1, 2)
    .then(MaxPool())
    .then(Dense(3)),
    "vector": chain((30,), Dense(9, activation="relu6"), Dropout(0), Dense(2)),
}


def keras_variables(model, layout):
    found = {}
    for index, role in layout.shapes:
        if role != "kernel" and layout.architecture.nodes[index].layer.batch_norm:
            found[index, role] = model.get_layer(f"norm_{index}").weights[role == "bias"]
        else:
            found[index, role] = model.get_layer(f"weights_{index}").weights[role == "bias"]
    return found


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=5e-4 * max(1, np.abs(theirs).max()))


def check_against_keras(architecture):
    random, layout, model = np.random.default_rng(0), Layout(architecture), stock_model(architecture)
    variables = keras_variables(model, layout)
    for (index, role), variable in variables.items():
        spread = 1.4 / np.sqrt(layout.fan_in(index)) if role == "kernel" else 1  # scales of both signs
        variable.assign(random.normal(0, spread, variable.shape))
    x = tf.constant(random.normal(size=(16, *architecture.input_shape)), tf.float32)
    upstream = tf.constant(random.normal(size=(16, *architecture.output_shape)), tf.float32)
    with tf.GradientTape() as tape:
        expected = model(x, training=True)

    @tf.function(autograph=False)
    def ours(x, arrays):
        forward = Forward(architecture, dict(zip(layout.shapes, arrays, strict=True)))
        outputs = forward.run(x)
        return outputs, tf.gradients(outputs, arrays, upstream), forward.moments

    outputs, gradients, moments = ours(x, [tf.constant(variable) for variable in variables.values()])
    assert_close(outputs, expected)
    for gradient, wanted in zip(
        gradients, tape.gradient(expected, list(variables.values()), upstream), strict=True
    ):
        assert_close(gradient, wanted)

    # Folded with this batch's moments, the network repeats this batch's outputs.
    moments = np.concatenate([[], *moments])
    vector = fold(layout, layout.join({slot: value.numpy() for slot, value in variables.items()}), moments)
    folded = Layout(without_batch_norm(architecture))
    arrays = {slot: tf.constant(array) for slot, array in folded.split(vector).items()}
    assert_close(Forward(folded.architecture, arrays).run(x), expected)


@pytest.mark.parametrize("name", NETWORKS)
def test_outputs_and_gradients_equal_keras(name):
    check_against_keras(NETWORKS[name])


@pytest.mark.parametrize("name", ["separable", "small maps", "signal"])
def test_the_path_for_other_hardware_equals_keras(name, monkeypatch):
    monkeypatch.setattr(convolution, "on_onednn", lambda: False)
    check_against_keras(NETWORKS[name])


@pytest.mark.parametrize(
    ("size", "taps", "dilation"),
    [((9, 12), (5, 5), 1), ((8, 7), (7, 3), 2), ((30, 1), (9, 1), 3), ((1, 6), (1, 3), 1)],
)
def test_the_spectral_convolution_equals_the_direct_one(size, taps, dilation):
    random = np.random.default_rng(0)
    x, kernel = (
        tf.constant(random.normal(size=shape), tf.float32) for shape in ((2, *size, 3), (*taps, 3, 4))
    )

    @tf.function(autograph=False)
    def both(x, kernel):
        direct = tf.nn.convolution(x, kernel, padding="SAME", dilations=dilation)
        return [
            (y, *tf.gradients(y**2, [x, kernel]))
            for y in (_on_grids(x, dilation, lambda grids: spectral_convolution(grids, kernel)), direct)
        ]

    for pair in zip(*both(x, kernel), strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("kind", [Conv, DepthwiseConv])
@pytest.mark.parametrize(("stride", "dilation"), [((2, 1), (1, 1)), ((2, 2), (2, 2))])
def test_strides_that_keras_refuses_pick_from_the_unstrided_output(kind, stride, dilation):
    random = np.random.default_rng(0)
    x = tf.constant(random.normal(size=(2, 9, 7, 3)), tf.float32)
    kernel = tf.constant(random.normal(size=(3, 3, 3, 1)), tf.float32)
    layer = kind(*([1] if kind is Conv else []), (3, 3), stride, dilation)
    operator = tf.nn.conv2d if kind is Conv else tf.nn.depthwise_conv2d
    every = operator(x, kernel, (1, 1, 1, 1), "SAME", dilations=dilation)
    assert_close(convolution.convolve(x, kernel, layer), every[:, :: stride[0], :: stride[1]])


def test_dropout_follows_its_key_and_keeps_the_mean():
    architecture, x = chain((5000,), Dropout(0.3), Dropout(0.3)), tf.ones((4, 5000))

    def dropped(step):
        return Forward(architecture, {}, tf.constant([step, 0], tf.int64)).run(x).numpy()

    assert np.array_equal(dropped(0), dropped(0))
    assert not np.array_equal(dropped(0), dropped(1))
    assert np.mean(dropped(0) != 0) == pytest.approx(0.7**2, abs=0.02)
    assert dropped(0).mean() == pytest.approx(1, abs=0.03)
    assert np.array_equal(Forward(architecture, {}).run(x), x)


def test_the_stem_ends_where_a_branch_starts():
    pools = chain((8, 8, 1), MaxPool(), AveragePool())
    assert stem_length(pools.then(Dense(2))) == 2
    assert stem_length(pools.then(AveragePool(), 1).then(Add(), 2, 3).then(Dense(2))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("setting", [{"TF_ENABLE_ONEDNN_OPTS": "0"}, {"ONEDNN_MAX_CPU_ISA": "AVX2"}])
def test_all_of_this_holds_on_other_processors(setting):
    command = [sys.executable, "-m", "pytest", "-q", __file__, __file__.replace("_forward", "_convolution")]
    result = subprocess.run(command, env=os.environ | setting, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
