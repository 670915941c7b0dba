"""What a training step will cost, from shape alone, so that a schedule built on it repeats."""

from math import ceil, prod

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Shape, Weighted, kernel_shape


def step_seconds(architecture: Architecture, batch_size: int) -> float:
    """A rough figure for one CPU core. Ratios between networks carry over to other machines."""
    seconds = 3e-4
    for node in architecture.nodes[1:]:
        seconds += 2e-9 * batch_size * prod(node.shape)
        if isinstance(node.layer, Weighted):
            weights = prod(kernel_shape(node.layer, architecture.source_shape(node)))
            seconds += weights * (5e-9 + 1e-10 * batch_size * prod(node.shape[:-1]))
    return seconds


def direct_work(x: Shape, kernel: Shape, dilation: int) -> float:
    """A convolution and its two gradients, in multiplications at the CPU's full rate. `x` has a batch axis."""
    batch, height, width, channels = x
    # Taps that fall on padding are skipped.
    rows, columns = (
        sum(max(0, side - abs(tap - taps // 2) * dilation) for tap in range(taps))
        for side, taps in ((height, kernel[0]), (width, kernel[1]))
    )
    return 3.3 * batch * rows * columns * channels * _whole_vectors(kernel[3])


def spectral_work(x: Shape, kernel: Shape, dilation: int) -> float:
    """The same through `spectral_convolution`."""
    batch, height, width, channels = x[0] * dilation**2, ceil(x[1] / dilation), ceil(x[2] / dilation), x[3]
    rows, columns = height + kernel[0] // 2, (width + kernel[1] // 2) // 2 + 1
    transforms = 4 * columns * height * (width + 2 * rows) * (channels + kernel[3])
    factors = 4 * channels * kernel[3]
    laying_out = 230 * factors * (rows * columns + 2 * kernel[0] * kernel[1])
    moving = 50 * batch * height * width * (channels + kernel[3]) * (dilation > 1)
    return 3e7 + moving + laying_out + 1.7 * batch * (transforms + 3 * rows * columns * factors)


def _whole_vectors(channels: int) -> int:
    return -(-channels // 16) * 16
