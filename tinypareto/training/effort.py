"""What a training step will cost, from shape alone, so that every choice built on it repeats.

Work is counted in multiplications at a core's full rate, with constants fitted on an AMD Zen 5.
"""

from math import ceil, prod

from tinypareto.network.architecture import Architecture, Node
from tinypareto.network.layers import Conv, Dense, Shape, Weighted, kernel_shape

WORK_A_SECOND = 1.1e11
LANES = 16  # the channels that a vector holds; fewer cost as much


def step_seconds(architecture: Architecture, batch_size: int) -> float:
    """A rough figure for one CPU core. Only its ratios between networks carry over to other machines."""
    work = sum(_work(node, architecture.source_shape(node), batch_size) for node in architecture.nodes[1:])
    return (1.5e7 + work) / WORK_A_SECOND


def _work(node: Node, source: Shape, batch: int) -> float:
    layer, outputs = node.layer, batch * prod(node.shape)
    if not isinstance(layer, Weighted):
        return 1e6 + 100 * outputs
    kernel = kernel_shape(layer, source)
    around = 8e6 + 400 * prod(kernel) + outputs * (120 if layer.batch_norm else 40)
    if isinstance(layer, Dense):
        return around + 5 * batch * prod(kernel)
    shapes = ((batch, *node.shape[:2], source[2]), kernel, max(layer.dilation))
    if isinstance(layer, Conv):
        return around + min(direct_work(*shapes), spectral_work(*shapes))
    return around + outputs * (40 + 6 * prod(layer.kernel))


def direct_work(x: Shape, kernel: Shape, dilation: int) -> float:
    """A convolution and its two gradients. `x` has a batch axis."""
    batch, height, width, channels = x
    # Taps that fall on padding are skipped.
    rows, columns = (
        sum(max(0, side - abs(tap - taps // 2) * dilation) for tap in range(taps))
        for side, taps in ((height, kernel[0]), (width, kernel[1]))
    )
    return 3.3 * batch * rows * columns * channels * ceil(kernel[3] / LANES) * LANES


def spectral_work(x: Shape, kernel: Shape, dilation: int) -> float:
    """The same through `spectral_convolution`."""
    batch, height, width, channels = x[0] * dilation**2, ceil(x[1] / dilation), ceil(x[2] / dilation), x[3]
    rows, columns = height + kernel[0] // 2, (width + kernel[1] // 2) // 2 + 1
    transforms = 4 * columns * height * (width + 2 * rows) * (channels + kernel[3])
    factors = 4 * channels * kernel[3]
    laying_out = 230 * factors * (rows * columns + 2 * kernel[0] * kernel[1])
    moving = 50 * batch * height * width * (channels + kernel[3]) * (dilation > 1)
    return 3e7 + moving + laying_out + 1.7 * batch * (transforms + 3 * rows * columns * factors)
