import numpy as np
import pytest
from scipy import constants
from sklearn.linear_model import LogisticRegression

from tinypareto.data.loading import load_dataset
from tinypareto.data.preprocess import RangeDoppler, ZScore
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.settings import DataSettings
from tinypareto.data.simulate.cabin import RADAR
from tinypareto.network.layers import Dense
from tinypareto.objectives.criterion import Criterion


def simulated(**settings):
    return load_dataset(DataSettings.parse({"simulate": {"name": "uwb_cabin"} | settings}))


def examples(train, test):
    step = RangeDoppler(skip_range_bins=12, doppler_bins=86, clutter_removal=True)
    pipeline = Pipeline(train.spec, (step, ZScore()))
    fitted = pipeline.fit(prepared := pipeline.prepare(train.x))
    return fitted.finish(prepared), fitted.apply(test.x)


def test_the_default_set():
    dataset = simulated()
    assert (dataset.x.shape, dataset.x.dtype) == ((900, 200, 65, 2), np.int16)
    assert (dataset.classes, len(set(dataset.groups))) == (("0", "1", "2", "3"), 30)
    assert (dataset.simulated, dataset.rate) == (True, 10)
    assert np.bincount(dataset.y).max() == 315
    assert abs(dataset.x).max() < 32767


def test_only_its_own_seed_decides():
    first, again, other = (simulated(recordings=30, seed=seed).fingerprint for seed in (0, 0, 1))
    assert first == again
    assert first["samples"] != other["samples"]


def test_a_receding_reflector_has_the_textbook_range_and_doppler_shift():
    speed, distance = 0.02, 1.5
    echo = RADAR.echoes(np.array([distance]), np.array([100.0]), speed * RADAR.times[None])
    doppler, range_bin = np.unravel_index(abs(np.fft.fft(echo, axis=0)).argmax(), echo.shape)
    assert range_bin == round(distance / RADAR.bin_length)
    assert np.fft.fftfreq(200, 0.1)[doppler] == pytest.approx(
        -2 * speed * RADAR.carrier / constants.c, abs=0.05
    )


def test_the_pulse_has_the_stated_bandwidth():
    spectrum = abs(np.fft.rfft(RADAR.pulses(np.array([1.5]))[0], 4096))
    frequencies = np.fft.rfftfreq(4096, 2 * RADAR.bin_length / constants.c)
    assert 2 * frequencies[spectrum > spectrum[0] / np.sqrt(10)].max() == pytest.approx(
        RADAR.bandwidth, rel=0.02
    )


@pytest.mark.slow
def test_larger_networks_count_better_and_none_is_perfect():
    from tinypareto.training.runtime import start_tensorflow

    start_tensorflow()
    from tinypareto.objectives.classification.loss import cross_entropy
    from tinypareto.search_spaces.tycnn import TyCnn
    from tinypareto.training.recipe import Compression, Recipe
    from tinypareto.training.trainer import Examples, Trainer

    train, test = simulated(), simulated(seed=1, recordings=1000, sessions=100)
    x, unseen = examples(train, test)
    linear = LogisticRegression(C=1e-3).fit(x.reshape(len(x), -1), train.y)
    scores = [linear.score(unseen.reshape(len(unseen), -1), test.y)]
    data = Examples(x, np.eye(4, dtype=np.float32)[train.y], np.ones(len(x), np.float32))
    for family in (TyCnn(kernel=3, blocks=2, filters=4, convs_per_block=1), TyCnn(kernel=5, filters=16)):
        trainer = Trainer(
            family.body(x.shape[1:]).then(Dense(4)), Recipe(), Compression(), Criterion(cross_entropy)
        )
        outputs = (trainer.predict(trainer.fit(data, 400, seed), unseen) for seed in range(3))
        scores.append(np.mean([output.argmax(axis=1) == test.y for output in outputs]))
    print("linear, small, large:", np.round(scores, 3))
    assert (np.diff([0.35, *scores, 1]) > 0.05).all()
