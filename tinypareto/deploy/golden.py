"""The self-test's window, and what Python makes of it.

The window is noise, shaped by the preprocessing's statistics, so that no recording leaves with a bundle.
`self_test.c` holds the same generator, which is why the window takes no flash.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.preprocess.grid import Grid
from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.data.preprocess.zscore import ZScore
from tinypareto.deploy.interpreter import quantize_input, run_int8
from tinypareto.deploy.runtimes import Int8
from tinypareto.network.opgraph import OpGraph

PATCHES = 4  # along each axis; pooling and resizing would average fine noise away
_NOISE_DEVIATION = 105  # of the sum of two bytes
_INPUT_DEVIATION = 40  # int8 steps, where no statistics say better
_LEAST_DEVIATION = 4  # int8 steps; a flatter input would hide faults in the preprocessing
_EXPONENTS = range(-60, 60)
_LOUDNESS = (0, 0, 0, -1, -1, -2, 1, 1)  # powers of two, one for each window that is tried
_DITHERS = 3


@dataclass(frozen=True, eq=False)
class Noise:
    """A value is `centre + unit * noise`, with one centre and unit for each channel, or one for all.

    Units are powers of two. The product is then exact, and a fused multiply-add gives the same value.
    """

    grid: Grid
    centres: NDArray[np.float32]
    units: NDArray[np.float32]
    seed: int = 0

    def louder(self, exponent: int) -> "Noise":
        return replace(self, units=np.ldexp(self.units, exponent))

    @property
    def bounds(self) -> tuple[np.float32, np.float32]:
        """The float32 values between which a cast to the raw type is defined."""
        if self.grid.dtype == "float32":
            return np.finfo(np.float32).min, np.finfo(np.float32).max
        limits = np.iinfo(self.grid.dtype)
        return np.float32(limits.min), np.floor(np.nextafter(np.float32(limits.max + 1), np.float32(0)))

    @property
    def value_bytes(self) -> int:
        return np.dtype(self.grid.dtype).itemsize

    def window(self) -> NDArray[Any]:
        grid = self.grid
        row, column, channel = np.indices(grid.shape, sparse=True)
        patch = row * PATCHES // grid.rows * PATCHES + column * PATCHES // grid.columns
        fine = self._byte(np.arange(grid.size).reshape(grid.shape))
        coarse = self._byte(grid.size + patch * grid.channels + channel)
        values = self.centres + self.units * (fine + coarse - 255)
        return np.clip(values, *self.bounds).astype(grid.dtype)

    def _byte(self, index: NDArray[Any]) -> NDArray[np.float32]:
        return (_mix(index.astype(np.uint32) + np.uint32(self.seed << 28)) >> 24).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Golden:
    noise: Noise
    input: Int8
    output: Int8
    tolerance: int  # int8 steps of the output

    @property
    def low_bits(self) -> bytes:
        """Two bits of each input value. With them, a value that is one step off can be put right."""
        bits = np.pad(self.input.view(np.uint8) & 3, (0, -self.input.size % 4)).reshape(-1, 4)
        return (bits @ np.array([1, 4, 16, 64], np.uint8)).tobytes()


def make_golden(model: bytes, graph: OpGraph, fitted: FittedPipeline | None) -> Golden:
    """Of a few windows, the one that saturates the fewest outputs: a saturated output hides faults."""
    base = _int8_noise(graph) if fitted is None else _raw_noise(graph, fitted)
    noises = [replace(base.louder(exponent), seed=seed) for seed, exponent in enumerate(_LOUDNESS)]
    inputs = np.stack([noise.window() for noise in noises])
    if fitted is not None:
        inputs = quantize_input(graph, fitted.pipeline.run(inputs, 0, fitted.statistics))
    inputs = inputs.reshape(len(noises), *graph.input_shape)
    outputs = run_int8(model, inputs).reshape(len(noises), -1)
    room = np.minimum(127.0 - outputs, outputs + 128.0)
    varied = inputs.reshape(len(noises), -1).std(axis=1) > _LEAST_DEVIATION
    best = int(np.lexsort((np.sqrt(room).sum(axis=1), varied))[-1])

    # Kernels that round otherwise move the outputs about as much as a step in the input does.
    dither = np.random.default_rng(0).integers(-1, 2, (_DITHERS, *graph.input_shape))
    dithered = run_int8(model, np.clip(inputs[best] + dither, -128, 127).astype(np.int8))
    moved = np.abs(dithered.reshape(_DITHERS, -1).astype(int) - outputs[best]).max()
    return Golden(noises[best], inputs[best].ravel(), outputs[best], int(moved) + 1)


def checksum(content: bytes) -> int:
    """Each byte is mixed with its place, so that the sum can be taken in any order."""
    values = np.frombuffer(content, np.uint8)
    return int(_mix(np.arange(len(values), dtype=np.uint32) * 257 + values).sum(dtype=np.uint32))


def _mix(x: NDArray[Any]) -> NDArray[Any]:
    """MurmurHash3's 32-bit finalizer."""
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return x ^ x >> 16


def _int8_noise(graph: OpGraph) -> Noise:
    rows, columns = graph.input_shape[:2] if len(graph.input_shape) == 3 else (1, 1)
    grid = Grid(rows, columns, graph.input.size // (rows * columns), "int8")
    return _noise(grid, np.zeros(1), np.full(1, _INPUT_DEVIATION))


def _raw_noise(graph: OpGraph, fitted: FittedPipeline) -> Noise:
    pipeline, scale = fitted.pipeline, graph.input.scale
    grid = pipeline.grids[0]
    middle = -graph.input.zero_point * scale
    mean, deviation = np.full(1, middle), np.full(1, _INPUT_DEVIATION * scale)
    for step, before, tables in zip(pipeline.steps, pipeline.grids, fitted.statistics, strict=False):
        if isinstance(step, ZScore):
            channels = min(before.channels, len(tables["mean"]))
            means, gains = (tables[name].reshape(-1, channels).astype(float) for name in ("mean", "gain"))
            middle, mean = 0, means.mean(axis=0)
            deviation = np.sqrt((gains**-2).mean(axis=0) + means.var(axis=0))
    if pipeline.louder() is None:  # loudness is divided out, so any that is well over one count will do
        return _noise(grid, np.zeros(1), np.full(1, _INPUT_DEVIATION))
    if not any(step.expects_iq or step.logarithmic for step in pipeline.steps):
        return _noise(grid, mean, deviation)

    # The statistics are of magnitudes, which grow with the noise. Find the noise that gives their mean.
    quiet = _noise(grid, np.zeros(1), np.ones(1))

    def level(exponent: int) -> float:
        noise = quiet.louder(exponent)
        if grid.dtype != "float32" and _NOISE_DEVIATION * noise.units[0] > noise.bounds[1] / 2:
            return np.inf  # clipped
        return float(pipeline.run(noise.window()[None], 0, fitted.statistics).mean())

    return quiet.louder(_EXPONENTS[bisect_left(_EXPONENTS, middle, hi=len(_EXPONENTS) - 1, key=level)])


def _noise(grid: Grid, mean: NDArray[Any], deviation: NDArray[Any]) -> Noise:
    exponents = np.clip(np.rint(np.log2(deviation / _NOISE_DEVIATION)), -100, 100)
    rounding = 0.5 if grid.dtype.startswith("u") else 0  # the cast rounds down
    return Noise(grid, (mean + rounding).astype(np.float32), np.exp2(exponents).astype(np.float32))
