import weakref

import numpy as np
import pytest

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import Crop, RangeDoppler, RangeTime, Resize, ZScore, cache, inputs
from tinypareto.data.preprocess.cache import PreparedCache
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.errors import UserError

X = np.random.default_rng(0).integers(-999, 999, (6, 32, 20, 2), np.int16)


def pipeline(*steps):
    return Pipeline(SampleSpec.of(X), steps)


@pytest.mark.parametrize("bound", [1, 40_000, 10**9])
def test_it_gives_what_prepare_gives(monkeypatch, bound):
    monkeypatch.setattr(cache, "MAX_BYTES", bound)
    pipelines = [
        pipeline(*first, *middle, *last)
        for first in [(), (Crop(left=3),)]
        for middle in [(), (RangeTime(),), (RangeDoppler(),), (RangeDoppler(range_stride=2),)]
        for last in [(), (Resize(height=5), ZScore()), (Resize(height=7),), (ZScore(), Resize(height=7))]
    ]
    prepared = PreparedCache(X)
    for index in np.random.default_rng(0).integers(len(pipelines), size=150):
        assert np.array_equal(prepared(pipelines[index]), pipelines[index].prepare(X))


def test_a_common_beginning_runs_once(monkeypatch):
    calls, apply = [], RangeDoppler.apply
    monkeypatch.setattr(RangeDoppler, "apply", lambda *arguments: calls.append(1) or apply(*arguments))
    prepared = PreparedCache(X)
    for last in [Resize(height=4), Resize(height=6), Resize(height=8), ZScore()]:
        prepared(pipeline(Crop(left=2), RangeDoppler(), last))
    assert len(calls) == 1


def test_the_least_recently_used_goes_and_the_latest_stays(monkeypatch):
    first, second, third = (pipeline(Crop(top=top, size=10)) for top in range(3))
    monkeypatch.setattr(cache, "MAX_BYTES", 2 * first.prepare(X).nbytes)
    prepared = PreparedCache(X)
    results = [weakref.ref(prepared(each)) for each in (first, second, first, third)]
    assert [result() is not None for result in results] == [True, False, True, True]
    assert prepared(pipeline()) is prepared(pipeline())
    assert all(result() is None for result in results)


def test_samples_too_many_to_hold_are_made_on_demand():
    many, steps = np.broadcast_to(X[:1], (10**6, *X.shape[1:])), pipeline(Resize(size=100), ZScore())
    with pytest.raises(UserError, match="past the limit of 8 GB"):
        steps.prepare(many)
    fitted, source = PreparedCache(many).fit(steps, np.arange(10**6))
    assert np.array_equal(source(np.arange(10**6))[-2:], fitted.apply(many[:2]))


def test_a_sample_of_the_training_rows_gives_the_statistics(monkeypatch):
    monkeypatch.setattr(inputs, "HELD_BYTES", 0)
    monkeypatch.setattr(inputs, "FITTED_BYTES", 0)
    x = np.arange(4000.0)[:, None]
    x[2000:] = 1e9
    fitted, _ = PreparedCache(x).fit(Pipeline(SampleSpec.of(x), (ZScore(),)), np.arange(2000))
    assert fitted.statistics[0]["mean"] == pytest.approx(1000, abs=120)
