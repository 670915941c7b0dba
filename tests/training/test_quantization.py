"""Calibration and QAT, judged by the exported file on the device's kernels."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tinypareto.constraints.device import load_device
from tinypareto.constraints.target import Target
from tinypareto.deploy.interpreter import run_float
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, AveragePool, Conv, Dense, DepthwiseConv, MaxPool, Softmax
from tinypareto.search_spaces.tycnn import TyCnn
from tinypareto.training.calibration import choose_ranges, tightened
from tinypareto.training.parameters import Layout
from tinypareto.training.qat import FakeQuantization
from tinypareto.training.recipe import Compression, Recipe
from tinypareto.training.trainer import Trainer


def int8_outputs(trained, x):
    return run_float(write_tflite(quantize(trained), Target(load_device("esp32", Path()))), x)


@pytest.mark.parametrize(
    "knobs", [{"dilation": 2}, {"depthwise": True, "batch_norm": True, "avg_pool": True, "pooling": False}]
)
def test_int8_stays_within_a_point_of_float(knobs, digits, cross_entropy):
    examples, x, y = digits
    network = TyCnn(kernel=3, blocks=2, filters=16, input_pool=False, **knobs).body((8, 8, 1)).then(Dense(10))
    trainer = Trainer(network.then(Softmax()), Recipe(), Compression(), cross_entropy)
    checkpoint = trainer.fit(examples, 400, seed=0)
    accuracy = np.mean(trainer.predict(checkpoint, x).argmax(1) == y)
    assert accuracy > 0.9
    wild = examples.x[:500].copy()
    wild[7] *= 1000
    for trained in (
        trainer.calibrate(checkpoint, examples.x),
        trainer.calibrate(checkpoint, wild),
        trainer.tune_quantized(checkpoint, examples, 400, seed=0),
    ):
        assert np.mean(int8_outputs(trained, x).argmax(1) == y) > accuracy - 0.01


def test_qat_rounds_as_the_exported_file_does(digits, cross_entropy):
    examples, x, _ = digits
    network = (
        Architecture.start((8, 8, 1)).then(Conv(6, (3, 3))).then(DepthwiseConv((3, 3), activation="none"))
    )
    network = network.then(Add("relu6"), 1, 2).then(MaxPool()).then(AveragePool((3, 3))).then(Dense(10))
    trainer = Trainer(network, Recipe(), Compression(), cross_entropy)
    checkpoint = trainer.fit(examples, 100, seed=0)
    trained, layout = trainer.calibrate(checkpoint, examples.x), Layout(network)
    quantization = FakeQuantization(layout)
    quantization.set_ranges(trained.ranges)
    arrays = {slot: tf.constant(array) for slot, array in layout.split(checkpoint.parameters).items()}
    simulated = quantization.forward(arrays, None).run(tf.constant(x)).numpy()
    real = int8_outputs(trained, x)
    assert np.abs(simulated - real).mean() < np.abs(trainer.predict(checkpoint, x) - real).mean() / 3


def test_ranges_drop_what_cannot_matter_and_keep_what_is_rare():
    network = (
        Architecture.start((2,))
        .then(Dense(2, activation="relu"))
        .then(Dense(2))
        .then(Dense(3))
        .then(Softmax())
    )
    x = np.ones((200, 2), np.float32)
    x[0] = [-1, 500]
    rare = np.zeros((200, 2), np.float32)
    rare[0] = 7
    logits = np.tile(np.float32([[90, 2, -300], [1, 3, -80]]), (100, 1))
    ranges = choose_ranges(network, [{0: x, 1: rare, 2: 0 * x, 3: logits, 4: logits}])
    assert ranges == {0: (-1, 1.5), 1: (0, 7), 2: (0, 1), 3: (-3, 8)}


def test_tightening_clips_hidden_peaks_while_that_pays_and_never_the_output():
    network = Architecture.start((2,)).then(Dense(2, activation="relu")).then(Dense(3)).then(Softmax())
    wanted = {0: 3.6, 1: 10, 2: 1}

    def error(ranges):
        return 1 + sum(abs(ranges[index][1] - high) for index, high in wanted.items())

    ranges = tightened(network, {0: (-5, 10), 1: (0, 10), 2: (-10, 10)}, error)
    assert ranges == {0: pytest.approx((-1.8, 3.6)), 1: (0, 10), 2: (-10, 10)}
