import shutil

import numpy as np
import pytest

from tests.deploy.test_preprocess_c import check_twin
from tinypareto.data.preprocess import Crop, LogMel, Resize, Spectrogram, ZScore

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


@pytest.mark.parametrize(
    ("steps", "dtype", "channels", "held"),
    [
        ([LogMel(rate=8000, coefficients=10)], np.int16, 1, 1668),
        ([LogMel(rate=8000, bands=20, low=100, high=3000, normalize=True)], np.int16, 1, 2068),
        ([Crop(top=7), LogMel(rate=8000, coefficients=5, normalize=True)], np.float32, 2, 5028),
        ([Spectrogram(frame=64, hop=100)], np.float16, 3, 1160),
        ([Spectrogram(frame=9, hop=4, bands=4), Resize(height=30, width=3)], np.float32, 2, 188),
    ],
)
def test_the_twin_of_padded_tones(tmp_path, steps, dtype, channels, held):
    rng = np.random.default_rng(0)
    x = np.sin(np.arange(2050)[:, None] * rng.uniform(0, 3, (6, 1, channels))) * rng.uniform(0, 1, (6, 1, 1))
    x += rng.normal(0, 1e-3, x.shape)
    x[:, 1500:] = 0
    x = (x * (30_000 if dtype == np.int16 else 1)).astype(dtype)
    assert check_twin(tmp_path, x, [*steps, ZScore()], ("time", "channel")).held_bytes == held
