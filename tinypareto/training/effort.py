"""What a training step will cost, from shape alone, so that a schedule built on it repeats."""

from math import prod

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Weighted, kernel_shape


def step_seconds(architecture: Architecture, batch_size: int) -> float:
    """A rough figure for one CPU core. Ratios between networks carry over to other machines."""
    seconds = 3e-4
    for node in architecture.nodes[1:]:
        seconds += 2e-9 * batch_size * prod(node.shape)
        if isinstance(node.layer, Weighted):
            weights = prod(kernel_shape(node.layer, architecture.source_shape(node)))
            seconds += weights * (5e-9 + 1e-10 * batch_size * prod(node.shape[:-1]))
    return seconds
