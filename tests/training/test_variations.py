import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.transform import Rotation

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import LogMel, RangeDoppler, RangeTime, ZScore
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense, Flatten, MaxPool
from tinypareto.training.recipe import STRENGTHS, Compression, Recipe
from tinypareto.training.suitability import Axes, refuse_unsuitable
from tinypareto.training.trainer import Examples, Trainer
from tinypareto.training.variations import mixed, varied

KEY = np.array([3, 0], np.int64)
SIGNAL = SampleSpec(shape=(600, 3), axes=("time", "channel"))
RADAR = SampleSpec(shape=(32, 8, 2), axes=("time", "range", "iq"))
IMAGE = SampleSpec(shape=(8, 8, 3))


def vary(x, name, axes=(0, 1), units=(0.0, 1.0), **strength):
    recipe = Recipe(augment=(name,), **strength)
    return varied(tf.constant(x, tf.float32), recipe, KEY, Axes(*axes), tf.constant(units)).numpy()


def in_the_sensors_units(name, **strength):
    """Raw readings with gravity and unequal spreads, and the same after an augmentation of their z-scores."""
    x = np.random.default_rng(0).normal([9.8, 0, 1, 0, 0, 0], [0.3, 1, 2, 50, 5, 10], (200, 16, 6))
    pipeline = Pipeline(SampleSpec.of(x, ("time", "channel")), (ZScore(),))
    fitted = pipeline.fit(pipeline.prepare(x))
    z = vary(fitted.apply(x), name, units=fitted.units(), **strength)[:, :, 0]
    return x, z * x.std(axis=(0, 1)) + x.mean(axis=(0, 1))


def test_rotate_turns_the_physical_vectors_of_a_sample_together():
    turns = []
    for before, after in zip(*in_the_sensors_units("rotate", rotate=40), strict=True):
        turn, residual = Rotation.align_vectors(after.reshape(-1, 3), before.reshape(-1, 3))
        assert residual < 1e-2
        turns.append(turn.as_rotvec(degrees=True))
    assert 38 < np.linalg.norm(turns, axis=1).max() <= 40
    np.testing.assert_allclose(np.std(turns, axis=0), 40 / 3, rtol=0.2)


def test_scale_multiplies_the_physical_values():
    before, after = in_the_sensors_units("scale", scale=0.5)
    factors = after[:, :1, :1] / before[:, :1, :1]
    np.testing.assert_allclose(after, before * factors, atol=1e-3)
    assert 0.45 < abs(np.log(factors)).max() <= 0.5


@pytest.mark.parametrize("axis", [0, 1])
def test_stretch_resamples_along_time(axis):
    ramp = np.broadcast_to(np.arange(-10.0, 11)[:, None, None], (100, 21, 4, 2))
    got = vary(ramp.swapaxes(1, axis + 1), "stretch", (axis, None), stretch=0.3).swapaxes(1, axis + 1)
    speeds = got[:, 11:12]
    np.testing.assert_allclose(got, np.clip(ramp * speeds, -10, 10), atol=1e-4)
    assert 0.27 < abs(np.log(speeds)).max() <= 0.3


@pytest.mark.parametrize(("name", "axis"), [("mask_time", 1), ("mask_frequency", 2)])
def test_a_mask_is_one_stripe(name, axis):
    masked = vary(np.ones((200, 20, 20, 1)), name, **{name: 0.25}).swapaxes(1, axis) == 0
    assert (masked == masked[:, :, :1]).all()
    stripes = masked[:, :, 0, 0]
    assert set(stripes.sum(axis=1)) == set(range(6))
    assert np.diff(stripes, axis=1).sum(axis=1).max() == 2


def test_levels_change_by_their_strengths():
    x = np.random.default_rng(0).normal(1, 1, (300, 6, 6, 3))
    for name, strength, most in (("gain", 20, np.log(10)), ("brightness", 0.4, 0.4)):
        change = (vary(x, name, **{name: strength}) - x).reshape(300, -1)
        assert np.ptp(change, axis=1).max() < 1e-5
        assert (change.min(), change.max()) == pytest.approx((-most, most), rel=0.05)
    assert (vary(x, "noise", noise=0.2) - x).std() == pytest.approx(0.2, rel=0.02)
    before, after = x.reshape(300, -1), vary(x, "contrast", contrast=0.3).reshape(300, -1)
    np.testing.assert_allclose(after.mean(axis=1), before.mean(axis=1), atol=1e-5)
    assert abs(np.log(after.std(axis=1) / before.std(axis=1))).max() == pytest.approx(0.3, rel=0.05)


def test_mixup_blends_weighted_targets_as_it_does_the_samples():
    eye, weights = tf.eye(50), tf.range(1.0, 51.0)
    x, targets, weight = (part.numpy() for part in mixed(eye, eye, weights, 0.4, KEY))
    np.testing.assert_allclose(targets * weight[:, None], x * weights.numpy(), atol=1e-4)
    np.testing.assert_allclose(x.sum(axis=1), 1, atol=1e-6)
    assert 0.6 <= x.diagonal().min() < 0.65


def test_a_paused_training_with_every_variation_ends_as_an_unbroken_one(cross_entropy):
    network = Architecture.start((8, 4, 3)).then(MaxPool((2, 2))).then(Flatten()).then(Dense(2))
    rng = np.random.default_rng(0)
    targets = np.eye(2, dtype="f")[rng.integers(2, size=40)]
    examples = Examples(rng.normal(size=(40, 8, 4, 3)).astype("f"), targets, np.ones(40, "f"))
    trainer = Trainer(
        network, Recipe(augment=("shift", *STRENGTHS)), Compression(), cross_entropy, Axes(0, 1)
    )
    resumed = trainer.fit_part(examples, 20, 1, trainer.fit_part(examples, 20, 1, None, 7), 20)
    assert np.array_equal(resumed.parameters, trainer.fit(examples, 20, 1).parameters)


def test_unused_strengths_stay_out_of_a_candidates_key():
    plain = "Recipe(steps=None, batch_size=32, learning_rate=0.01, weight_decay=0.05, augment=(), shift=0.1)"
    assert repr(Recipe(rotate=5)) == plain
    assert repr(Recipe(augment=("rotate",), rotate=5)) != repr(Recipe(augment=("rotate",)))


@pytest.mark.parametrize(
    ("spec", "steps", "axes", "suitable"),
    [
        (SIGNAL, (), (0, None), "rotate scale stretch mask_time"),
        (SIGNAL, (ZScore(per="feature"),), (0, None), "scale stretch mask_time"),
        (SIGNAL, (LogMel(rate=8000),), (0, 1), "stretch mask_time mask_frequency gain brightness contrast"),
        (
            SIGNAL,
            (LogMel(rate=8000, normalize=True),),
            (0, 1),
            "stretch mask_time mask_frequency brightness contrast",
        ),
        (RADAR, (RangeDoppler(),), (None, 1), "mask_frequency gain brightness contrast"),
        (RADAR, (RangeTime(),), (1, None), "stretch mask_time gain brightness contrast"),
        (IMAGE, (), (None, None), "scale brightness contrast"),
        (SampleSpec(shape=(7,)), (), (None, None), "scale"),
    ],
)
def test_what_does_not_suit_an_input_is_refused(spec, steps, axes, suitable):
    pipeline = Pipeline(spec, steps)
    assert Axes.of(pipeline) == axes
    for name in STRENGTHS:
        if name in (*suitable.split(), "noise", "mixup"):
            refuse_unsuitable(Recipe(augment=(name,)), pipeline, "classes", ())
        else:
            with pytest.raises(UserError, match=f"'{name}'"):
                refuse_unsuitable(Recipe(augment=(name,)), pipeline, "classes", ())


@pytest.mark.parametrize(
    ("name", "labels", "located"),
    [("stretch", "spans", (0,)), ("stretch", "boxes", ()), ("mixup", "spans", ())],
)
def test_located_labels_are_kept_true(name, labels, located):
    with pytest.raises(UserError, match=f"'{name}'"):
        refuse_unsuitable(Recipe(augment=(name,)), Pipeline(SIGNAL, ()), labels, located)
