import numpy as np
import pytest
from scipy.fft import dct
from scipy.signal import ShortTimeFFT, get_window

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import LogMel, Resize, Spectrogram, ZScore
from tinypareto.data.preprocess.pipeline import FittedPipeline, Pipeline
from tinypareto.data.preprocess.rate import at_rate
from tinypareto.errors import UserError
from tinypareto.settings.template import Template

SIGNAL = ("time", "channel")


def fitted(x, *steps, axes=SIGNAL):
    pipeline = Pipeline(SampleSpec.of(x, axes), steps)
    return pipeline.fit(pipeline.prepare(x))


def scipy_power(x, frame, hop, points):
    """(samples, frames, bins, channels)"""
    transform = ShortTimeFFT(get_window("hann", frame), hop, 1, mfft=points)
    frames = (x.shape[1] - frame) // hop + 1
    lines = x.swapaxes(1, 2).reshape(-1, x.shape[1]).astype(float)
    power = transform.spectrogram(lines, p0=0, p1=frames, k_offset=frame // 2)
    return power.reshape(len(x), x.shape[2], -1, frames).swapaxes(1, 3)


def htk_filters(rate, points, bands, low, high):
    mels = np.linspace(*2595 * np.log10(1 + np.array([low, high]) / 700), bands + 2)
    edges, hertz = 700 * (10 ** (mels / 2595) - 1), np.fft.rfftfreq(points, 1 / rate)
    return np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])


@pytest.fixture(scope="module")
def sound():
    return np.random.default_rng(0).normal(0, 2000, (3, 16_000, 2)).astype(np.int16)


def test_spectrogram_is_scipys(sound):
    power = scipy_power(sound, 100, 70, 128)
    got = fitted(sound, Spectrogram(frame=100, hop=70)).apply(sound)
    np.testing.assert_allclose(np.exp(got), np.sqrt(power + 1), rtol=1e-3, atol=2)
    banded = fitted(sound, Spectrogram(frame=100, hop=70, rate=128, low=9.5, high=41, bands=10)).apply(sound)
    expected = power[:, :, 10:40].reshape(3, -1, 10, 3, 2).sum(axis=3)
    np.testing.assert_allclose(banded, 0.5 * np.log(expected), atol=1e-3)


def test_the_input_of_mlperf_tinys_keyword_spotter(sound):
    settings = {"rate": 16_000, "low": 20, "high": 4000}
    filters = htk_filters(16_000, 512, 40, 20, 4000)
    levels = 0.5 * np.log(np.einsum("nfkc,bk->nfbc", scipy_power(sound, 480, 320, 512), filters))
    np.testing.assert_allclose(fitted(sound, LogMel(**settings)).apply(sound), levels, atol=1e-3)
    cepstra = fitted(sound, LogMel(**settings, coefficients=10)).apply(sound)
    assert cepstra.shape == (3, 49, 10, 2)
    np.testing.assert_allclose(cepstra, dct(levels, axis=2, norm="ortho")[:, :, :10], atol=1e-3)


def test_normalize_removes_loudness_and_levels_the_padding(sound):
    x = sound.astype(np.float32)
    x[:, 8000:] = 0
    steps = fitted(x, LogMel(rate=16_000, normalize=True, dynamic_range=40))
    np.testing.assert_allclose(steps.apply(x * 1e-9), steps.apply(x), atol=2 / LogMel.held_steps)
    assert steps.apply(x).max() == 0
    np.testing.assert_allclose(steps.apply(x)[:, -1], np.log(0.01), rtol=1e-6)


@pytest.mark.parametrize("coefficients", [0, 10])
def test_units_say_what_a_louder_sound_adds(sound, coefficients):
    x = sound.astype(np.float32)
    steps = fitted(x, LogMel(rate=16_000, coefficients=coefficients), Resize(height=9), ZScore(per="feature"))
    steps = FittedPipeline.from_json(steps.to_json())
    np.testing.assert_allclose(steps.apply(x * np.e), steps.apply(x) + steps.units()[1], atol=0.02)


def test_zscore_of_half_precision_signals():
    x = np.random.default_rng(0).normal([900, 0, 1], [200, 1e-3, 0.01], (400, 128, 3)).astype(np.float16)
    exact = x.astype(float)
    expected = (exact - exact.mean(axis=(0, 1))) / exact.std(axis=(0, 1))
    np.testing.assert_allclose(fitted(x, ZScore()).apply(x)[:, :, 0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("step", "axes", "cause"),
    [
        (LogMel(), SIGNAL, "readings a second"),
        (Spectrogram(high=10), SIGNAL, "readings a second"),
        (Spectrogram(), None, "2 columns"),
        (Spectrogram(), ("time", "iq"), "I/Q"),
        (Spectrogram(frame=600), SIGNAL, "longer than a sample"),
        (Spectrogram(frame=16, bands=10), SIGNAL, "9 frequencies"),
        (Spectrogram(frame=8, rate=80, low=11, high=19), SIGNAL, "no frequency"),
        (LogMel(rate=8000, high=5000), SIGNAL, "half the rate"),
        (LogMel(rate=8000, frame=32), SIGNAL, "hold no frequency"),
        (LogMel(rate=8000, coefficients=41), SIGNAL, "40 bands"),
    ],
)
def test_refusals(step, axes, cause):
    with pytest.raises(UserError, match=cause):
        fitted(np.ones((1, 500, 2)), step, axes=axes)


def test_steps_learn_the_rate_from_the_data():
    steps = tuple(Template.parse(kind, None, (), "") for kind in (LogMel, ZScore))
    told = at_rate(steps, 8000)
    assert [step.resolve({}) for step in told] == [LogMel(rate=8000), ZScore()]
    assert at_rate(told, 8000) == told
    with pytest.raises(UserError, match="not the data's"):
        at_rate(told, 16_000)
