"""All of a network's parameters as one flat vector, so that the optimizer is a few operators in all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod, sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import DepthwiseConv, Shape, Weighted, kernel_shape

Floats = NDArray[np.float32]
Role = Literal[
    "kernel", "scale", "bias", "head"
]  # under batch norm, "scale" is its gamma and "bias" its beta
Slot = tuple[int, Role]
Weights = Mapping[Slot, Floats]

NORM_EPSILON = 1e-3
# Adam moves every weight by about the same amount, so a unit with more inputs than this takes smaller steps.
FULL_RATE_FAN_IN = 64


class Layout:
    """Where each layer's arrays lie in the vector. The `heads`, which only a loss uses, come last."""

    def __init__(self, architecture: Architecture, heads: Sequence[Shape] = ()) -> None:
        self.architecture = architecture
        self.shapes: dict[Slot, Shape] = {}
        for index, node in enumerate(architecture.nodes):
            layer = node.layer
            if not isinstance(layer, Weighted):
                continue
            self.shapes[index, "kernel"] = kernel_shape(layer, architecture.source_shape(node))
            if layer.batch_norm:
                self.shapes[index, "scale"] = node.shape[-1:]
            if layer.batch_norm or not isinstance(layer, DepthwiseConv) or layer.bias:
                self.shapes[index, "bias"] = node.shape[-1:]
        self.heads: list[Slot] = [(-1 - number, "head") for number in range(len(heads))]
        self.shapes.update(zip(self.heads, heads, strict=True))
        self.sizes = [prod(shape) for shape in self.shapes.values()]
        self.weighted = [index for index, role in self.shapes if role == "kernel"]

    def split(self, vector: NDArray[Any]) -> dict[Slot, NDArray[Any]]:
        """Views, so that writing to one writes to the vector."""
        parts = np.split(vector, np.cumsum(self.sizes)[:-1])
        return {slot: part.reshape(self.shapes[slot]) for slot, part in zip(self.shapes, parts, strict=True)}

    def join(self, arrays: Mapping[Slot, Any], default: float = 0) -> Floats:
        """The vector of `arrays`, each broadcast to its slot."""
        parts = [np.broadcast_to(arrays.get(slot, default), shape) for slot, shape in self.shapes.items()]
        return np.concatenate(parts, axis=None, dtype=np.float32)

    def by_channel(self, index: int, kernel: Floats) -> Floats:
        """A view of a kernel as (fan in, output channels)."""
        return kernel.reshape(-1, self.architecture.nodes[index].shape[-1])

    def fan_in(self, index: int) -> int:
        return prod(self.shapes[index, "kernel"]) // self.architecture.nodes[index].shape[-1]


def initial(layout: Layout, random: np.random.Generator, given: Weights | None = None) -> Floats:
    """He's initialization, for the slots that are not `given`.

    The output layer starts near zero, as noise that no sample corrects stays.
    """
    arrays: dict[Slot, Any] = {slot: 1 for slot in layout.shapes if slot[1] == "scale"}
    outputs = {layout.weighted[-1], *layout.architecture.output_nodes}
    for index in layout.weighted:
        layer = layout.architecture.nodes[index].layer
        gain = 1 if getattr(layer, "activation", "none") == "none" else sqrt(2)
        if index in outputs and (index, "scale") not in arrays:
            gain = 0.05
        arrays[index, "kernel"] = random.normal(
            0, gain / sqrt(layout.fan_in(index)), layout.shapes[index, "kernel"]
        )
        if isinstance(layer, DepthwiseConv) and layer.kernel == (
            1,
            1,
        ):  # a weight near zero would mute its channel
            arrays[index, "kernel"] = 1
    return layout.join({**arrays, **(given or {})})


def rates(layout: Layout) -> Floats:
    """Each parameter's share of the learning rate."""
    shares: dict[Slot, float] = {
        (index, "kernel"): min(1, sqrt(FULL_RATE_FAN_IN / layout.fan_in(index))) for index in layout.weighted
    }
    return layout.join(shares, default=1)


def without_batch_norm(architecture: Architecture) -> Architecture:
    """The network that folding leaves."""
    nodes = []
    for node in architecture.nodes:
        layer = node.layer
        if isinstance(layer, DepthwiseConv) and layer.batch_norm:
            layer = replace(layer, bias=True)
        if isinstance(layer, Weighted):
            layer = replace(layer, batch_norm=False)
        nodes.append(replace(node, layer=layer))
    return Architecture(tuple(nodes))


def fold(layout: Layout, vector: Floats, moments: Floats) -> Floats:
    """The parameters of `without_batch_norm` that compute the same outputs.

    `moments` holds the means and then the variances that enter each batch norm, in turn.
    """
    arrays = layout.split(vector.copy())
    for index in (index for index, role in layout.shapes if role == "scale"):
        channels = len(arrays[index, "scale"])
        mean, variance, moments = np.split(moments, [channels, 2 * channels])
        factor = arrays[index, "scale"] / np.sqrt(variance + NORM_EPSILON)
        layout.by_channel(index, arrays[index, "kernel"])[:] *= factor
        arrays[index, "bias"] -= mean * factor
    return Layout(without_batch_norm(layout.architecture)).join(arrays)
