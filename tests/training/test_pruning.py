import numpy as np
import pytest
import tensorflow as tf

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, Conv, Dense, DepthwiseConv, MaxPool, Softmax
from tinypareto.network.pruning import narrow
from tinypareto.training.effort import step_seconds
from tinypareto.training.forward import Forward
from tinypareto.training.parameters import Layout
from tinypareto.training.pruning import surviving
from tinypareto.training.recipe import Compression, Recipe
from tinypareto.training.trainer import Trainer

RESIDUAL = (
    Architecture.start((8, 8, 1))
    .then(Conv(16, (3, 3), batch_norm=True))
    .then(DepthwiseConv((3, 3)))
    .then(Conv(16, (1, 1), activation="none"))
    .then(Add("relu"), 1, 3)
    .then(MaxPool())
    .then(Dense(40, activation="relu"))
    .then(Dense(10))
    .then(Softmax())
)


def widths(architecture):
    return [node.shape[-1] for node in architecture.nodes]


def test_narrowing_spares_the_input_and_the_output():
    assert narrow(RESIDUAL, 0) == RESIDUAL
    assert widths(narrow(RESIDUAL, 0.25)) == [1, 12, 12, 12, 12, 12, 30, 10, 10]
    assert widths(narrow(RESIDUAL, 0.99)) == [1, 1, 1, 1, 1, 1, 1, 10, 10]
    assert step_seconds(narrow(RESIDUAL, 0.5), 32) < step_seconds(RESIDUAL, 32) < step_seconds(RESIDUAL, 64)
    tied = Architecture.start((4, 4, 8)).then(Conv(6, (3, 3))).then(Conv(8, (3, 3))).then(Add(), 2, 0)
    assert widths(narrow(tied.then(Dense(2)), 0.5)) == [8, 3, 8, 8, 2]


def test_removing_silent_channels_changes_no_output():
    random, wide, small = np.random.default_rng(0), Layout(RESIDUAL), Layout(narrow(RESIDUAL, 0.25))
    vector = random.normal(0, 0.3, sum(wide.sizes)).astype(np.float32)
    arrays, silent = wide.split(vector), [0, 5, 6, 15]
    for slot in [(1, "kernel"), (1, "scale"), (1, "bias"), (2, "bias"), (3, "kernel"), (3, "bias")]:
        arrays[slot][..., silent] = 0
    arrays[6, "kernel"][:, 3:13] = arrays[6, "bias"][3:13] = 0
    x = tf.constant(random.normal(size=(4, 8, 8, 1)), tf.float32)

    def outputs(layout, vector):
        return Forward(
            layout.architecture, {slot: tf.constant(a) for slot, a in layout.split(vector).items()}
        ).run(x)

    kept = vector[surviving(wide, small, (vector != 0).astype(np.float32))]
    np.testing.assert_allclose(outputs(small, kept), outputs(wide, vector), atol=1e-4)


def test_a_pruned_network_is_narrow_sparse_and_accurate_through_qat(digits, cross_entropy):
    examples, x, y = digits
    trainer = Trainer(
        RESIDUAL, Recipe(), Compression(channel_pruning=0.25, magnitude_pruning=0.5), cross_entropy
    )
    checkpoint = trainer.fit(examples, 300, seed=0)
    assert np.mean(trainer.predict(checkpoint, x).argmax(1) == y) > 0.93
    before, after = (
        trainer.calibrate(checkpoint, examples.x),
        trainer.tune_quantized(checkpoint, examples, 300, 0),
    )
    assert before.architecture == after.architecture == narrow(RESIDUAL, 0.25)
    for index, kernel in after.kernels.items():
        assert np.mean(kernel == 0) == pytest.approx(0.5, abs=0.01)
        assert np.array_equal(kernel == 0, before.kernels[index] == 0)
        assert not np.array_equal(kernel, before.kernels[index])


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_pruning_completes_however_short_the_training(steps, digits, cross_entropy):
    architecture = (
        Architecture.start((8, 8, 1)).then(Dense(20, batch_norm=True, activation="relu")).then(Dense(10))
    )
    trainer = Trainer(
        architecture, Recipe(), Compression(channel_pruning=0.5, magnitude_pruning=0.8), cross_entropy
    )
    kernel = trainer.calibrate(trainer.fit(digits[0], steps, seed=0), digits[1]).kernels[1]
    assert (kernel.shape, np.mean(kernel == 0)) == ((64, 10), 0.8)
