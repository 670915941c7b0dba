"""The physics of an impulse-radio UWB radar, at complex baseband. Lengths are in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LIGHT_SPEED = 299_792_458.0

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Radar:
    scans: int
    bins: int
    rate: float = 10.0  # scans a second
    carrier: float = 7.29e9  # Hz
    bandwidth: float = 1.4e9  # Hz, between the -10 dB points
    bin_length: float = 0.0514

    @property
    def times(self) -> Floats:
        return np.arange(self.scans) / self.rate

    def pulses(self, distances: Floats) -> Floats:
        """The Gaussian envelope of each reflector's echo over the range bins: (reflectors, bins)."""
        width = LIGHT_SPEED / 2 * np.sqrt(np.log(10)) / (np.pi * self.bandwidth)
        return np.exp(-0.5 * ((np.arange(self.bins) * self.bin_length - distances[:, None]) / width) ** 2)

    def echoes(self, distances: Floats, strengths: Floats, motions: Floats) -> NDArray[np.complex64]:
        """The sum of all echoes: (scans, bins). A strength is the amplitude at 1 m, in ADC counts.

        `motions` is each reflector's displacement in each scan. It is far smaller than the pulse, so it
        turns the carrier's phase and leaves the envelope in place.
        """
        phases = (4 * np.pi * self.carrier / LIGHT_SPEED * (distances[:, None] + motions)).astype(np.float32)
        envelopes = self.pulses(distances) * (strengths / distances**2)[:, None]
        return np.matmul((np.cos(phases) - 1j * np.sin(phases)).T, envelopes, dtype=np.complex64)

    def digitize(
        self, signal: NDArray[np.complex64], noise: float, rng: np.random.Generator
    ) -> NDArray[np.int16]:
        """What the ADC gives, with thermal noise of `noise` counts: (scans, bins, I/Q)."""
        pairs = signal.view(np.float32).reshape(self.scans, self.bins, 2)
        counts = pairs + np.float32(noise) * rng.standard_normal(pairs.shape, np.float32)
        return np.rint(counts).clip(-32768, 32767).astype(np.int16)
