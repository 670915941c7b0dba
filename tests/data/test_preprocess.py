import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from sklearn.preprocessing import StandardScaler

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import Crop, Magnitude, RangeDoppler, RangeTime, Resize, ZScore
from tinypareto.data.preprocess.pipeline import FittedPipeline, Pipeline
from tinypareto.errors import UserError

THESIS = RangeDoppler(fft=256, skip_range_bins=12, doppler_bins=86)
PAIRS = np.random.default_rng(0).integers(-3000, 3000, (3, 200, 65, 2), np.int16)
COMPLEX = PAIRS @ [1, 1j]


def fitted(x, *steps, axes=None):
    pipeline = Pipeline(SampleSpec.of(x, axes), steps)
    return pipeline.fit(pipeline.prepare(x))


def through(x, *steps, axes=None):
    return fitted(x, *steps, axes=axes).apply(x)


@pytest.mark.parametrize("clutter_removal", [False, True])
@pytest.mark.parametrize("bins", [43, 86, 256])
@pytest.mark.parametrize("x", [COMPLEX + 5000, COMPLEX.real], ids=["complex", "real"])
def test_range_doppler_is_scipys_periodogram(x, bins, clutter_removal):
    window = signal.windows.hann(200)
    detrend = clutter_removal and "constant"
    _, power = signal.periodogram(x[:, :, 12:], 1, window, 256, detrend, False, "spectrum", axis=1)
    expected = np.sqrt(np.fft.fftshift(power, 1))[:, 128 - bins // 2 :][:, :bins] * window.sum()
    step = THESIS.model_copy(update={"doppler_bins": bins, "clutter_removal": clutter_removal})
    # Magnitudes are about 20,000, and the floor under them is about 15.
    assert np.exp(through(x, step)[..., 0]) == pytest.approx(expected.swapaxes(1, 2), rel=1e-5, abs=20)


def test_a_range_stride_keeps_the_middle_bins():
    step = THESIS.model_copy(update={"range_stride": 3})
    assert np.allclose(through(PAIRS, step), through(PAIRS[:, :, 13:63:3], RangeDoppler(doppler_bins=86)))


def test_the_default_stride_leaves_the_keys_of_saved_runs():
    assert "range_stride" not in repr(THESIS)
    assert "range_stride=2" in repr(RangeDoppler(range_stride=2))


@pytest.mark.parametrize("x", [COMPLEX + 5000, COMPLEX.real], ids=["complex", "real"])
def test_range_time_splits_the_variance_among_the_scans(x):
    power = np.exp(2 * through(x, RangeTime())[..., 0].astype(float))
    for scans in (2, 50, 200):
        expected = scans * x[:, :scans].var(axis=1)
        assert power[..., 1:scans].sum(axis=-1) == pytest.approx(expected, rel=1e-4, abs=20)
    assert np.array_equal(power[..., 0], power[..., 1])


@pytest.mark.parametrize("clutter_removal", [False, True])
def test_range_time_averages_power(clutter_removal):
    single, averaged = (
        np.exp(2 * through(PAIRS, RangeTime(scans_per_column=scans, clutter_removal=clutter_removal)))
        for scans in (1, 30)
    )
    assert np.allclose(averaged, single[:, :, :180].reshape(3, 65, 6, 30, 1).mean(axis=3), rtol=1e-4)
    if not clutter_removal:
        assert np.allclose(single[..., 0], abs(COMPLEX.swapaxes(1, 2)) ** 2, rtol=1e-4, atol=20)


@given(st.data())
def test_an_impulse_lands_where_the_rulers_say(data):
    def whole(least, most):
        return data.draw(st.integers(least, most))

    crop = Crop(top=whole(0, 4), height=whole(12, 20), left=whole(0, 4), width=whole(12, 16))
    timeline = RangeTime(scans_per_column=whole(1, 3), clutter_removal=False)
    doppler = RangeDoppler(skip_range_bins=whole(0, 3), range_stride=whole(1, 3))
    resize = Resize(height=whole(3, 30), width=whole(3, 30))
    inner = Crop(top=whole(0, 2), left=whole(0, 2))
    steps = data.draw(
        st.sampled_from(
            [(crop, resize), (resize, inner), (crop, timeline, resize), (timeline, inner), (crop, doppler)]
        )
    )
    axes = data.draw(st.sampled_from([("time", "range"), ("range", "time")]))
    pipeline = Pipeline(SampleSpec(shape=(24, 24), axes=axes), steps)
    assert (pipeline.rulers[1] is None) == (doppler in steps)
    side = whole(0, 0 if doppler in steps else 1)
    ruler, cells = pipeline.rulers[side], pipeline.output_shape[side]
    centre = ruler.start + (whole(0, cells - 1) + 0.5) * ruler.step
    x = np.zeros((1, 24, 24), np.float32)
    np.moveaxis(x[0], axes.index(ruler.axis), 0)[int(centre)] = 1000
    profile = np.moveaxis(pipeline.prepare(x)[0, ..., 0], side, 0).max(axis=1)
    peak = ruler.start + (profile.argmax() + np.array([0, 1])) * ruler.step
    reach = timeline.scans_per_column - 1 if ruler.axis == "time" and timeline in steps else 0
    assert profile.max() > 0
    assert peak[0] - reach < int(centre) + 1 and int(centre) < peak[1] + reach


def test_rulers_of_an_image_a_signal_and_a_vector():
    image = Pipeline(SampleSpec(shape=(3, 40, 60)), (Crop(size=20), Resize(height=10, width=5)))
    assert image.rulers == (("height", 10, 2), ("width", 20, 4))
    assert Pipeline(SampleSpec(shape=(9, 2), axes=("time", "channel")), ()).rulers == (("time", 0, 1), None)
    assert Pipeline(SampleSpec(shape=(9,)), (ZScore(),)).rulers == (None, None)


def test_every_way_to_store_a_recording_gives_one_map():
    expected = through(PAIRS, THESIS)
    assert expected.shape == (3, 53, 86, 1)
    for x, axes in [
        (PAIRS, ("time", "range", "iq")),
        (PAIRS.transpose(0, 3, 2, 1), ("iq", "range", "time")),
        (COMPLEX, None),
        (COMPLEX.astype(np.complex64).swapaxes(1, 2), ("range", "time")),
    ]:
        assert np.allclose(through(x, THESIS, axes=axes), expected, atol=5e-3)


def test_antennas_become_channels():
    maps = through(np.moveaxis(PAIRS, 0, 2)[None], THESIS)
    assert np.allclose(maps[0], through(PAIRS, THESIS)[..., 0].transpose(1, 2, 0), atol=1e-2)


def test_units_only_shift_the_map_and_a_dead_bin_stays_in_range():
    x = COMPLEX.copy()
    x[:, :, 20] = 0
    maps = through(x, THESIS)
    assert np.allclose(through(x * 2.0**-30, THESIS), maps - 30 * np.log(2), atol=1e-4)
    assert np.ptp(maps) < 10


@pytest.mark.parametrize(
    ("shape", "axes", "steps", "expected"),
    [
        ((420,), None, (), (420,)),
        ((4, 105), ("sensor", "feature"), (), (420,)),
        ((32, 24), None, (), (32, 24, 1)),
        ((3, 32, 24), None, (), (32, 24, 3)),
        ((128, 6), ("time", "channel"), (Resize(size=32),), (32, 1, 6)),
        ((6, 128), ("channel", "time"), (Crop(size=100),), (100, 1, 6)),
        ((200, 65, 2), ("time", "range", "iq"), (), (200, 65, 2)),
        ((200, 65, 2), None, (Magnitude(),), (200, 65, 1)),
        ((100, 56, 3, 2), None, (RangeDoppler(),), (56, 128, 3)),
        ((300, 65, 2), None, (Crop(top=0, height=256), THESIS, Resize(height=20)), (20, 86, 1)),
    ],
)
def test_output_shapes(shape, axes, steps, expected):
    x = np.ones((2, *shape), np.int16)
    result = fitted(x, *steps, ZScore(), axes=axes)
    assert result.pipeline.output_shape == expected
    assert (result.apply(x).shape, result.apply(x).dtype) == ((2, *expected), np.float32)


def test_complex_values_are_two_channels_or_a_magnitude():
    assert np.array_equal(through(COMPLEX), PAIRS)
    assert np.allclose(through(PAIRS, Magnitude())[..., 0], abs(COMPLEX))


def test_crop():
    assert np.array_equal(through(PAIRS, Crop(height=100, left=5)), PAIRS[:, 50:150, 5:])


@given(st.tuples(*[st.integers(1, 12)] * 4))
def test_resize_is_the_mean_of_the_covered_area(sides):
    rows, columns, height, width = sides
    x = np.random.default_rng(0).normal(size=(2, rows, columns, 3))
    fine = x.repeat(height, 1).repeat(width, 2).reshape(2, height, rows, width, columns, 3)
    assert np.allclose(through(x, Resize(height=height, width=width)), fine.mean(axis=(2, 4)), atol=1e-5)


@pytest.mark.parametrize(("per", "columns"), [("all", 1), ("channel", 3), ("feature", 60)])
def test_zscore_is_scikit_learns_from_the_training_rows_alone(per, columns):
    x = (np.random.default_rng(0).normal(size=(9000, 4, 5, 3)) * [1, 30, 900] + 500).astype(np.float16)
    scaler = StandardScaler().fit(x[:8000].reshape(-1, columns).astype(float))
    got = fitted(x[:8000], ZScore(per=per)).apply(x[8000:]).reshape(-1, columns)
    assert np.allclose(got, scaler.transform(x[8000:].reshape(-1, columns).astype(float)), atol=1e-4)


def test_zscore_scales_each_feature_of_a_vector_and_spares_constants():
    x = np.random.default_rng(0).normal(size=(99, 4)) * [1e-9, 1e9, 0, 0] + [0, 0, 0, 0.1]
    result = fitted(x, ZScore())
    assert result.apply(x).std(axis=0) == pytest.approx([1, 1, 0, 0], abs=1e-5)
    assert abs(result.apply(x + 0.01)[:, 2:]).max() < 0.02


def test_json_keeps_every_bit():
    result = fitted(PAIRS, THESIS, ZScore(per="feature"), Resize(size=9))
    again = FittedPipeline.from_json(json.loads(json.dumps(result.to_json())))
    assert (again.pipeline, hash(again.pipeline)) == (result.pipeline, hash(result.pipeline))
    assert np.array_equal(again.apply(PAIRS), result.apply(PAIRS))


def test_preparing_takes_little_more_memory_than_its_result():
    x = np.resize(PAIRS, (300, *PAIRS.shape[1:]))
    tracemalloc.start()
    prepared = Pipeline(SampleSpec.of(x), (THESIS,)).prepare(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < prepared.nbytes + 10e6


@pytest.mark.parametrize(
    ("shape", "axes", "steps", "message"),
    [
        ((300, 65, 2), None, (THESIS,), "300 scans, more than 'fft: 256'"),
        ((65, 200, 2), None, (THESIS,), "which axis is time"),
        ((200, 12, 2), None, (THESIS,), "leaves none of the 12"),
        ((50, 20, 2), None, (RangeDoppler(doppler_bins=86),), "the FFT's 64"),
        ((64, 64, 3), ("height", "width", "channel"), (THESIS,), "no 'time' axis"),
        ((200, 65, 2), None, (ZScore(), THESIS), "only 'crop' may come before"),
        ((200, 14, 2), None, (RangeDoppler(range_stride=15),), "more than the 14 range bins"),
        ((20, 9, 2), None, (RangeTime(scans_per_column=21),), "a recording's 20"),
        ((1, 1, 2), None, (RangeTime(),), "at least 2 scans"),
        ((200, 65, 2), None, (RangeTime(), THESIS), "only 'crop' may come before"),
        ((200, 65), None, (Magnitude(),), "are real"),
        ((9, 9), None, (Crop(top=5, height=5),), "reaches to 10 rows"),
        ((9, 9), None, (Crop(left=9),), "reaches to 10 columns"),
        ((9, 9), None, (Resize(),), "needs a size"),
        ((9, 9), None, (Resize(size=60_000),), "past the limit"),
        ((9,), None, (Resize(size=4),), "a vector of 9"),
        ((9,), None, (ZScore(), ZScore()), "listed twice"),
    ],
)
def test_refusals(shape, axes, steps, message):
    with pytest.raises(UserError, match=message) as caught:
        _ = Pipeline(SampleSpec(shape=shape, axes=axes), steps).output_shape
    assert caught.value.key == ("data", "preprocess")


def test_fft_is_a_power_of_two():
    with pytest.raises(UserError, match="Use 256"):
        RangeDoppler.parse({"fft": 200})
