"""Sound files, brought to one rate, one depth and one number of channels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers.source import PATH_KEY, refuse_bytes
from tinypareto.errors import UserError

SHORT = ("PCM_16", "PCM_U8", "PCM_S8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM")  # these fit int16
FULL_SCALE = 2**15
MAX_RATIO = 10_000  # of either term of a change of rate, which sets the filter's length


@dataclass(frozen=True)
class Format:
    rate: float
    channels: int
    dtype: str

    @classmethod
    def of(cls, files: Sequence[Path], rate: float | None, spec: SampleSpec | None) -> "Format":
        """As the training samples were, or else the commonest among the files."""
        headers = []
        for file in files:
            with _opened(file) as sound:
                headers.append((sound.samplerate, sound.channels, sound.subtype in SHORT))
        commonest, channels, short = map(mode, zip(*headers, strict=True))
        if spec is None:
            return cls(rate or commonest, channels, "int16" if short else "float32")
        if len(spec.shape) != 2 or spec.complex or not (spec.rate or rate):
            raise UserError(f"{files[0]} is a sound, but the training samples are none.", PATH_KEY)
        return cls(
            spec.rate or rate or commonest, spec.shape[1], "int16" if spec.dtype == "int16" else "float32"
        )

    def read(self, file: Path) -> NDArray[Any]:
        """(time, channel). Floats have a full scale of 1."""
        with _opened(file) as sound:
            ratio = Fraction(self.rate / sound.samplerate).limit_denominator(MAX_RATIO)
            if not 0 < ratio.numerator <= MAX_RATIO:
                raise UserError(
                    f"{file} cannot go from {sound.samplerate} to {self.rate:g} Hz. Check 'rate'.",
                    ("data", "rate"),
                )
            refuse_bytes(int(sound.frames * sound.channels * 4 * max(ratio, 1)), file)
            values: NDArray[Any] = sound.read(dtype="float32", always_2d=True)
        if not len(values):
            raise UserError(f"{file} holds no sound. Replace or remove it.", PATH_KEY)
        if values.shape[1] != self.channels:
            values = values.mean(axis=1, keepdims=True).repeat(self.channels, axis=1)
        if ratio != 1:
            from scipy.signal import resample_poly

            values = resample_poly(values, ratio.numerator, ratio.denominator)
        if self.dtype == "int16":
            values = np.clip(np.rint(values * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1)
        return values.astype(self.dtype)


@contextmanager
def _opened(file: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with file.open("rb") as stream, soundfile.SoundFile(stream) as sound:
            yield sound
    except (OSError, soundfile.LibsndfileError) as error:
        cause = error.strerror if isinstance(error, OSError) else error.error_string.rstrip(".")
        raise UserError(f"Cannot read the sound {file}: {cause}. Replace or remove it.", PATH_KEY) from None
