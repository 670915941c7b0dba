"""Choosing what pruning removes: whole channels, or the smallest weights."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.network.layers import Conv, Dense
from tinypareto.network.pruning import channel_groups
from tinypareto.training.parameters import Floats, Layout

CHANNELS_AT = 0.3  # the share of the steps that the wide network trains for
MAGNITUDE_FROM, MAGNITUDE_TO = 0.3, 0.7  # the shares of the steps between which sparsity rises
MAGNITUDE_ROUNDS = 10


def surviving(wide: Layout, narrow: Layout, saliency: Floats) -> NDArray[np.intp]:
    """The positions in the wide vector that make up the narrow one.

    A channel is worth the sum of `saliency` over all the parameters that write or read it.
    """
    groups = channel_groups(wide.architecture)
    views = _channel_views(wide, groups)
    worth: dict[int, Any] = defaultdict(float)
    for values, (shape, reads, writes) in zip(wide.split(saliency).values(), views, strict=False):
        worth[writes] += values.reshape(shape).sum((0, 1))
        if reads is not None:
            worth[reads] += values.reshape(shape).sum((0, 2))
    kept = {
        group: np.sort(np.argsort(-channels, kind="stable")[: narrow.architecture.nodes[group].shape[-1]])
        for group, channels in worth.items()
    }
    parts, places = [], wide.split(np.arange(len(saliency)))
    for positions, (shape, reads, writes) in zip(places.values(), views, strict=False):
        part = positions.reshape(shape)[:, :, kept[writes]]
        parts.append(part if reads is None else part[:, kept[reads]])
    return np.concatenate([*parts, *(places[slot] for slot in wide.heads)], axis=None)


def _channel_views(layout: Layout, groups: list[int]) -> list[tuple[tuple[int, int, int], int | None, int]]:
    """For each layer's slot: its shape as (rest, channels read, channels written), and those two's groups."""
    views: list[tuple[tuple[int, int, int], int | None, int]] = []
    for index, role in (slot for slot in layout.shapes if slot not in layout.heads):
        node = layout.architecture.nodes[index]
        if role == "kernel" and isinstance(node.layer, Conv | Dense):
            read = layout.architecture.source_shape(node)[-1]
            views.append(((-1, read, node.shape[-1]), groups[node.inputs[0]], groups[index]))
        else:
            views.append(((-1, 1, node.shape[-1]), None, groups[index]))
    return views


def sparsity_schedule(share: float, steps: int) -> dict[int, float]:
    """The steps at which weights are zeroed, with the share that is zero after each."""
    if not share:
        return {}
    from tensorflow_model_optimization.sparsity import keras as sparsity

    first = int(MAGNITUDE_FROM * steps)
    last = max(first + 1, int(MAGNITUDE_TO * steps))
    schedule = sparsity.PolynomialDecay(0.0, share, first, last, frequency=1)
    rounds = np.linspace(first, last, MAGNITUDE_ROUNDS + 1)[1:].round()
    return {int(step): float(schedule(int(step))[1]) for step in rounds}


def magnitude_mask(layout: Layout, parameters: Floats, share: float) -> Floats:
    """Zero at the smallest `share` of each kernel, and one elsewhere."""
    mask = np.ones_like(parameters)
    arrays, masks = layout.split(parameters), layout.split(mask)
    for index in layout.weighted:
        order = np.argsort(np.abs(arrays[index, "kernel"]), axis=None, kind="stable")
        masks[index, "kernel"].flat[order[: min(round(share * len(order)), len(order) - 1)]] = 0
    return mask
