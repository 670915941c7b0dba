"""The shape that channel pruning leaves. It needs no weights, so it is priced before training."""

from dataclasses import replace

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense, Input


def channel_groups(architecture: Architecture) -> list[int]:
    """A label for each node. Nodes with one label share their channels, and must lose the same ones."""
    groups: list[int] = []
    for index, node in enumerate(architecture.nodes):
        if isinstance(node.layer, Input | Conv | Dense):
            groups.append(index)
        else:
            tied = {groups[source] for source in node.inputs}
            groups = [*(min(tied) if group in tied else group for group in groups), min(tied)]
    return groups


def narrow(architecture: Architecture, share: float) -> Architecture:
    """The same nodes with `share` of each hidden layer's filters or units removed. One always stays."""
    groups = channel_groups(architecture)
    fixed = (groups[0], groups[-1])
    narrowed = Architecture.start(architecture.input_shape)
    for node, group in zip(architecture.nodes[1:], groups[1:], strict=True):
        layer = node.layer
        width = node.shape[-1] if group in fixed else max(1, round(node.shape[-1] * (1 - share)))
        if isinstance(layer, Conv):
            layer = replace(layer, filters=width)
        elif isinstance(layer, Dense):
            layer = replace(layer, units=width)
        narrowed = narrowed.then(layer, *node.inputs)
    return narrowed
