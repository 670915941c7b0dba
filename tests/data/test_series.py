import numpy as np
import pytest
from scipy.io import savemat, wavfile

from tinypareto.data.guess import describe
from tinypareto.data.loading import load_dataset, load_samples
from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.data.splits import make_splits, repeated_split
from tinypareto.errors import UserError

ROWS = np.arange(3000)


def series(folder, **keys):
    """Each row holds its own number."""
    np.savez(folder / "s.npz", x=ROWS, y=ROWS // 130 % 2, tape=ROWS // 500)
    settings = DataSettings.parse({"path": folder / "s.npz", "window": {"length": 20, "hop": 5}, **keys})
    return load_dataset(settings), settings


def test_windows_cross_no_label_and_no_recording(tmp_path):
    dataset, settings = series(tmp_path, recording="tape")
    rows = dataset.x[..., 0]
    assert dataset.spec.axes == ("time", "channel")
    assert (np.diff(rows) == 1).all()
    assert (rows // 130 % 2 == dataset.y[:, None]).all()
    assert ((rows // 500).astype(str) == dataset.groups[:, None]).all()
    again = load_samples(settings.path, settings, dataset.spec, dataset.classes, "classes")
    np.testing.assert_array_equal(again.x, dataset.x)


@pytest.mark.parametrize("keys", [{}, {"recording": "tape"}, {"recording": "tape", "group": False}])
def test_no_row_is_on_both_sides_of_a_split(tmp_path, keys):
    dataset, settings = series(tmp_path, **keys)
    splits = make_splits(dataset, settings, ValidationSettings(), 0)
    folds = (*splits.folds, repeated_split(dataset, settings, 0, 1))
    for train, held in [(splits.development, splits.test), *((f.train, f.validation) for f in folds)]:
        assert not np.intersect1d(dataset.x[train], dataset.x[held]).size
        assert set(dataset.y[train]) == set(dataset.y[held]) == {0, 1}


def test_a_window_that_fits_nowhere_is_refused(tmp_path):
    with pytest.raises(UserError, match="has 130"):
        series(tmp_path, window=131)


def tone(rate, seconds):
    return np.sin(2 * np.pi * 200 * np.arange(int(rate * seconds)) / rate) / 2


def test_sounds_get_one_rate_depth_and_length(tmp_path):
    for take in range(6):
        wavfile.write(
            tmp_path / f"{take % 2}_ann_{take}.wav", 8000, (tone(8000, 0.1) * 2**15).astype(np.int16)
        )
    wavfile.write(tmp_path / "1_bob_9.wav", 44100, np.column_stack([tone(44100, 0.2)] * 2).astype(np.float32))
    settings = DataSettings.parse(describe(tmp_path)["data"])
    dataset = load_dataset(settings)
    assert (settings.names, dataset.rate) == ("{label}_{group}_*", 8000)
    assert (dataset.x.shape, dataset.x.dtype) == ((7, 1600, 1), np.int16)
    assert (dataset.groups[-1], dataset.y.tolist()) == ("bob", [0, 0, 0, 1, 1, 1, 1])
    np.testing.assert_allclose(dataset.x[-1, 50:-50, 0] / 2**15, tone(8000, 0.2)[50:-50], atol=2e-3)
    assert not dataset.x[0, 800:].any()
    alone = load_samples(tmp_path / "1_bob_9.wav", settings, dataset.spec, dataset.classes, None)
    np.testing.assert_array_equal(alone.x[0], dataset.x[-1])


SAVERS = {
    ".npy": np.save,
    ".mat": lambda path, x: savemat(path, {"signal": x, "fs": 50}),
    ".csv": lambda path, x: np.savetxt(path, x, delimiter=",", header="a,b"),
}


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize(("keys", "count"), [({}, 1), ({"length": 16}, 1), ({"window": 16}, 4)])
def test_one_file_a_recording(tmp_path, suffix, keys, count):
    x = np.random.default_rng(0).normal(size=(4, 40, 2)).astype(np.float32)
    files = [tmp_path / f"{'ab'[index // 2]}/{index}{suffix}" for index in range(4)]
    for file, recording in zip(files, x, strict=True):
        file.parent.mkdir(exist_ok=True)
        SAVERS[suffix](file, recording)
    settings = DataSettings.parse({"path": tmp_path, **keys})
    dataset = load_dataset(settings)
    np.testing.assert_array_equal(dataset.x[::count], x[:, : 16 if keys else 40])
    assert dataset.y.tolist() == [0] * 2 * count + [1] * 2 * count
    alone = load_samples(files[0], settings, dataset.spec, dataset.classes, None)
    np.testing.assert_array_equal(alone.x, dataset.x[:count])
