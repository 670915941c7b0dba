"""Which session each recording is from, and how many people it holds."""

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import Source
from tinypareto.data.settings import SimulatorSettings

COUNT_SHARES = (0.18, 0.35, 0.28, 0.19)  # of recordings with 0 to 3 people

Integers = NDArray[np.int64]


def assign_sessions(settings: SimulatorSettings) -> Integers:
    return np.arange(settings.recordings) * settings.sessions // settings.recordings


def draw_counts(recordings: int, rng: np.random.Generator) -> Integers:
    """The number of people in each recording, in shares as exact as can be."""
    quantiles = (np.arange(recordings) + 0.5) / recordings
    return rng.permutation(np.searchsorted(np.cumsum(COUNT_SHARES), quantiles))


def labelled(x: NDArray[np.int16], counts: Integers, sessions: Integers) -> Source:
    names, labels, groups = (np.array(list(map(str, column))) for column in (range(len(x)), counts, sessions))
    return Source(x, names, labels, groups, axes=("time", "range", "iq"))
