"""Each fast path gives what sums over the taps give."""

import numpy as np
import pytest
import tensorflow as tf

from tinypareto.network.layers import Conv, DepthwiseConv
from tinypareto.training.convolution import convolve


def by_taps(x, kernel, layer):
    """The output, and the gradients of half its squared sum."""
    sizes = [-(-side // stride) for side, stride in zip(x.shape[1:3], layer.stride, strict=True)]
    axes = list(zip(x.shape[1:3], sizes, layer.kernel, layer.stride, layer.dilation, strict=True))
    totals = [max(0, (size - 1) * by + (taps - 1) * gap + 1 - side) for side, size, taps, by, gap in axes]
    padded = np.pad(x, [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)])
    depthwise = isinstance(layer, DepthwiseConv)
    identity = np.eye(x.shape[3])

    def cells(tap):
        starts = np.multiply(tap, layer.dilation)
        parts = zip(starts, sizes, layer.stride, strict=True)
        return slice(None), *(slice(start, start + size * by, by) for start, size, by in parts)

    matrices = {tap: kernel[tap] * identity if depthwise else kernel[tap] for tap in np.ndindex(layer.kernel)}
    y = sum(padded[cells(tap)] @ matrix for tap, matrix in matrices.items())
    of_input, of_kernel = np.zeros_like(padded), np.zeros_like(kernel)
    for tap, matrix in matrices.items():
        of_input[cells(tap)] += y @ matrix.T
        full = np.einsum("bhwi,bhwo->io", padded[cells(tap)], y)
        of_kernel[tap] = full.diagonal()[:, None] if depthwise else full
    top, left = (total // 2 for total in totals)
    return y, of_input[:, top : top + x.shape[1], left : left + x.shape[2]], of_kernel


def assert_true_to_the_taps(shape, layer):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, *shape)).astype(np.float32)
    kernel = rng.normal(size=(*layer.kernel, shape[2], getattr(layer, "filters", 1))).astype(np.float32)

    @tf.function(autograph=False)
    def traced(x, kernel):
        y = convolve(x, kernel, layer)
        return y, *tf.gradients(y, [x, kernel], y)

    for ours, expected in zip(traced(x, kernel), by_taps(x, kernel, layer), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("shape", [(32, 32, 1), (32, 32, 3), (15, 9, 12), (500, 1, 1)])
def test_a_strided_shortcut_from_few_channels(shape):
    assert_true_to_the_taps(shape, Conv(32, (1, 1), (2, 2 if shape[1] > 1 else 1)))


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(20, 400))]
)
def test_any_geometry(seed):
    rng = np.random.default_rng(seed)

    def pair(*values):
        return int(rng.choice(values)), int(rng.choice(values)) if seed % 2 else 1

    size, kernel, stride = pair(3, 8, 17, 40), pair(1, 3, 4, 5, 7, 9), pair(1, 1, 2, 2, 4)
    dilation = pair(1, 1, 2, 3) if stride == (1, 1) else (1, 1)
    filters = int(rng.choice([0, 0, 4, 12, 32]))
    layer = Conv(filters, kernel, stride, dilation) if filters else DepthwiseConv(kernel, stride, dilation)
    assert_true_to_the_taps((*size, int(rng.choice([1, 3, 6, 8, 12, 32]))), layer)
