"""A convolution as a product of spectra, which for 5 x 5 kernels and up needs a fraction of the work.

The maps are so small that the Fourier transforms are fastest as plain matrix products. A complex number
is a pair of real ones, and a complex factor the 2 x 2 matrix that acts on the pair.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tinypareto.network.layers import Pair
from tinypareto.training.gradients import with_gradients


def spectral_convolution(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Stride 1 and same padding, for a kernel with odd sides."""
    batch, height, width, _ = x.shape
    offsets = [np.arange(taps) - taps // 2 for taps in kernel.shape[:2]]
    # What wraps around the period must land in the padding, which the two ends share.
    period = (height + offsets[0][-1], width + offsets[1][-1])
    rows, columns = _frequencies(period)
    across = _constant(_rotations(columns, -np.arange(width))[:, :, 0])  # a real map has no imaginary part
    down = _constant(_rotations(rows, -np.arange(height)))

    def analyse(maps: tf.Tensor) -> tf.Tensor:
        """To (frequencies, 2 x channels, batch)."""
        y = _product(across, tf.reshape(tf.transpose(maps, (2, 1, 3, 0)), (1, width, -1)))
        y = _product(down, tf.reshape(y, (len(columns), 2 * height, -1)))
        return tf.reshape(y, (len(columns) * len(rows), -1, batch))

    def synthesise(spectrum: tf.Tensor) -> tf.Tensor:
        """The transpose of `analyse`. The weights that make it the inverse are in the kernel's spectrum."""
        y = _product(down, tf.reshape(spectrum, (len(columns), 2 * len(rows), -1)), adj_x=True)
        y = _product(across, tf.reshape(y, (1, 2 * len(columns), -1)), adj_x=True)
        return tf.transpose(tf.reshape(y, (width, height, -1, batch)), (3, 1, 0, 2))

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        back = analyse(upstream)
        return synthesise(_product(response, back)), _product(spectrum, back, adj_y=True)

    spectrum, response = analyse(x), _response(kernel, offsets, period)
    y = synthesise(_product(response, spectrum, adj_x=True))
    return with_gradients([y], [x, response], gradients)[0]


def _response(kernel: tf.Tensor, offsets: list[NDArray[Any]], period: Pair) -> tf.Tensor:
    """The kernel's spectrum, as a (2 x channels, 2 x filters) matrix for each frequency."""
    _, _, channels, filters = kernel.shape
    rows, columns = _frequencies(period)
    # Most column frequencies also stand for their mirror images, which a real map lets us leave out.
    weights = np.where((columns == 0) | (columns == 0.5), 1, 2) / (period[0] * period[1])
    across = _rotations(columns, -offsets[1]) * weights[:, None, None, None]
    down = _rotations(rows, offsets[0])[:, :, 0]
    # Each tap times 1 and times i. Transforming both is cheaper than laying out the result afterwards.
    taps, zero = tf.transpose(kernel, (1, 0, 2, 3)), tf.zeros((*kernel.shape[1::-1], channels, filters))
    left = tf.concat([tf.concat([taps, zero], 2), tf.concat([zero, -taps], 2)], 0)
    right = tf.concat([tf.concat([zero, taps], 2), tf.concat([taps, zero], 2)], 0)
    y = tf.reshape(tf.concat([left, right], 3), (1, 2 * len(offsets[1]), -1))
    y = tf.reshape(_product(_constant(across), y), (len(columns), 2 * len(offsets[0]), -1))
    y = _product(tf.constant(down.reshape(1, len(rows), -1), tf.float32), y)
    return tf.reshape(y, (-1, 2 * channels, 2 * filters))


def _frequencies(period: Pair) -> tuple[NDArray[Any], NDArray[Any]]:
    """In cycles a pixel, down the rows and across the columns."""
    return np.arange(period[0]) / period[0], np.arange(period[1] // 2 + 1) / period[1]


def _rotations(frequencies: NDArray[Any], positions: NDArray[Any]) -> NDArray[np.float64]:
    """exp(2 pi i x frequency x position), as (frequencies, 2, 2, positions)."""
    angles = 2 * np.pi * np.outer(frequencies, positions)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1, 3)


def _constant(rotations: NDArray[np.float64]) -> tf.Tensor:
    return tf.constant(rotations.reshape(1, 2 * len(rotations), -1), tf.float32)


def _product(a: tf.Tensor, b: tf.Tensor, **transposes: bool) -> tf.Tensor:
    return tf.raw_ops.BatchMatMulV2(x=a, y=b, **transposes)
