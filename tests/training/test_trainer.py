import gc
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from sklearn.linear_model import LogisticRegression

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense, Softmax
from tinypareto.objectives.criterion import Criterion
from tinypareto.search_spaces.tycnn import TyCnn
from tinypareto.training.checkpoint import Checkpoint
from tinypareto.training.recipe import Compression, Recipe
from tinypareto.training.trainer import DivergedError, Examples, Trainer

SMALL = (
    TyCnn(kernel=3, blocks=2, filters=10, input_pool=False, batch_norm=True)
    .body((8, 8, 1))
    .then(Dense(10))
    .then(Softmax())
)


def linear(features, classes):
    return Architecture.start((features,)).then(Dense(classes)).then(Softmax())


def one_hot(x, y, weights=1):
    return Examples(
        x.astype(np.float32), np.eye(y.max() + 1, dtype=np.float32)[y], weights * np.ones(len(y), "f")
    )


def squared_error(outputs, targets):
    return tf.reduce_sum((outputs - targets) ** 2, -1)


def test_batch_norm_is_ready_after_a_short_training(digits, cross_entropy):
    examples, x, y = digits
    trainer = Trainer(SMALL, Recipe(), Compression(), cross_entropy)
    checkpoint = trainer.fit(examples, 100, seed=0)
    probabilities = trainer.predict(checkpoint, x)
    assert np.mean(probabilities.argmax(1) == y) > 0.88
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-5)
    # Without dropout, and with the right statistics, the loss can only be lower than it was in training.
    loss = -np.mean(np.log(np.sum(trainer.predict(checkpoint, examples.x) * examples.targets, 1)))
    assert len(checkpoint.curve) == 20
    assert loss < checkpoint.curve[-1] < checkpoint.curve[0] / 2


def test_one_trace_serves_every_fold_and_a_seed_repeats(digits, cross_entropy):
    examples, traces = digits[0], []

    def loss(logits, targets):
        traces.append(1)
        return cross_entropy.loss(logits, targets)

    recipe = Recipe(augment=("flip", "shift"))
    trainer = Trainer(SMALL, recipe, Compression(), Criterion(loss))
    few = Examples(examples.x[:5], examples.targets[:5], examples.weights[:5])
    assert np.isfinite(trainer.fit(few, 1, seed=0).parameters).all()
    first, other = trainer.fit(examples, 30, seed=1), trainer.fit(examples, 30, seed=2)
    assert len(traces) == 1
    again = Trainer(SMALL, recipe, Compression(), Criterion(loss)).fit(examples, 30, seed=1)
    restored = Checkpoint.from_bytes(again.to_bytes())
    assert np.array_equal(restored.parameters, first.parameters)
    assert restored.curve == first.curve != other.curve


def test_a_wide_linear_model_is_level_with_logistic_regression(cross_entropy):
    random = np.random.default_rng(0)
    y = random.integers(4, size=1400)
    shared_noise = random.normal(size=(1400, 10)) @ random.normal(size=(10, 4000)) / 5
    x = (
        0.1 * random.normal(size=(4, 4000))[y] * random.random((1400, 1))
        + shared_noise
        + random.normal(size=(1400, 4000))
    )
    x = ((x - x[:400].mean(0)) / x[:400].std(0)).astype(np.float32)
    rival = LogisticRegression(max_iter=500).fit(x[:400], y[:400]).score(x[400:], y[400:])
    trainer = Trainer(linear(4000, 4), Recipe(), Compression(), cross_entropy)
    checkpoint = trainer.fit(one_hot(x[:400], y[:400]), Recipe().steps_for(400), seed=0)
    assert 0.5 < rival < 0.95
    assert np.mean(trainer.predict(checkpoint, x[400:]).argmax(1) == y[400:]) > rival - 0.02


def test_sample_weights_set_the_odds(cross_entropy):
    y = np.arange(64) % 2
    trainer = Trainer(linear(1, 2), Recipe(), Compression(), cross_entropy)
    checkpoint = trainer.fit(one_hot(np.zeros((64, 1)), y, np.float32([100, 300])[y]), 500, seed=0)
    assert trainer.predict(checkpoint, np.zeros((1, 1), np.float32))[0] == pytest.approx(
        [0.25, 0.75], abs=0.02
    )


def test_any_loss_and_any_output_shape_train():
    x = np.random.default_rng(0).normal(size=(200, 3, 3, 2)).astype(np.float32)
    targets = (x[..., 0] - 0.5 * x[..., 1]).reshape(200, 9)
    architecture = Architecture.start((3, 3, 2)).then(Conv(1, (1, 1), activation="none"))
    trainer = Trainer(
        architecture,
        Recipe(weight_decay=0),
        Compression(),
        Criterion(lambda y, t: squared_error(tf.reshape(y, t.shape), t)),
    )
    checkpoint = trainer.fit(Examples(x, targets, np.ones(200, np.float32)), 800, seed=0)
    np.testing.assert_allclose(trainer.predict(checkpoint, x), targets.reshape(200, 3, 3, 1), atol=0.02)


def test_a_loss_that_is_no_number_stops_the_training(digits, cross_entropy):
    examples = replace(digits[0], x=np.full((800, 3), np.nan, np.float32))
    with pytest.raises(DivergedError, match="nan at step 1"):
        Trainer(linear(3, 10), Recipe(), Compression(), cross_entropy).fit(examples, 50, seed=0)


def test_a_dropped_trainer_frees_its_graph(cross_entropy):
    graphs = []

    def loss(logits, targets):
        graphs.append(weakref.ref(logits.graph))
        return cross_entropy.loss(logits, targets)

    network = TyCnn(blocks=1, batch_norm=True).body((53, 86, 1)).then(Dense(2))
    examples = one_hot(np.ones((2, 53, 86, 1)), np.arange(2))
    for _ in range(2):
        Trainer(network, Recipe(), Compression(), Criterion(loss)).fit(examples, 1, seed=0)
    gc.collect()
    assert graphs[0]() is None


def test_tensorflow_starts_silently_and_only_when_asked():
    script = """
import sys
import weakref
from tinypareto.training import checkpoint, effort, recipe, runtime
assert "tensorflow" not in sys.modules
runtime.start_tensorflow()
import numpy as np, tensorflow as tf
from tinypareto.network.layers import Dense
from tinypareto.objectives.criterion import Criterion
from tinypareto.search_spaces.tycnn import TyCnn
from tinypareto.training.trainer import Examples, Trainer
network = TyCnn(kernel=3, blocks=1, depthwise=True).body((8, 8, 1)).then(Dense(1))
criterion = Criterion(lambda y, t: tf.square(y - t)[:, 0])
trainer = Trainer(network, recipe.Recipe(), recipe.Compression(), criterion)
examples = Examples(np.ones((4, 8, 8, 1), "f"), np.ones((4, 1), "f"), np.ones(4, "f"))
trained = trainer.fit(examples, 2, 0)
assert "tensorflow_model_optimization" not in sys.modules
trainer.tune_quantized(trained, examples, 2, 0)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, cwd=Path(__file__).parents[2]
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_hundreds_of_trainers(digits, cross_entropy):
    examples, x, _ = digits
    megabytes = []
    for trial in range(300):
        family = TyCnn(
            kernel=3, blocks=1, filters=4 + trial % 50, depthwise=trial % 3 == 0, batch_norm=trial % 4 == 0
        )
        trainer = Trainer(family.body((8, 8, 1)).then(Dense(10)), Recipe(), Compression(), cross_entropy)
        checkpoint = trainer.fit(examples, 2, seed=trial)
        trainer.predict(checkpoint, x[:40])
        if trial % 10 == 0:
            trainer.tune_quantized(checkpoint, examples, 2, seed=trial)
        gc.collect()
        megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) / 256)
    assert megabytes[-1] - megabytes[150] < 30
