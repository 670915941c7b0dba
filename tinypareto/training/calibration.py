"""The range that each int8 tensor covers, from what the float network computes on training inputs."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, AveragePool, Input, Softmax, Weighted
from tinypareto.training.parameters import Floats

Range = tuple[float, float]
Batch = Mapping[int, ArrayLike]
Arrays = dict[int, Floats]

LEVELS = 255
# A range ends at most this far beyond the peak that this share of the samples stay under.
HEADROOM, USUAL = 1.5, 0.98
LOGIT_MARGIN = 6  # a logit this far below the largest has a probability under one step of the output
CLIPS = 0.85 ** np.arange(12)  # the shares of its range that are tried on a tensor that is averaged
TIGHTENINGS = 0.6 ** np.arange(1, 5)
WORTHWHILE = 0.95  # of the error before a tightening


def range_owner(architecture: Architecture, index: int) -> int:
    """The node whose int8 grid the values of node `index` lie on."""
    while not isinstance(architecture.nodes[index].layer, Input | Weighted | Add):
        index = architecture.nodes[index].inputs[0]
    return index


def choose_ranges(architecture: Architecture, batches: Iterable[Batch]) -> dict[int, Range]:
    """`batches` hold the values of every node, with no softmax applied. One is in memory at a time."""
    nodes, last = architecture.nodes, range_owner(architecture, architecture.last)
    averaged = [
        node.inputs[0]
        for index, node in enumerate(nodes)
        if isinstance(node.layer, AveragePool)
        and node.shape[:2] == (1, 1)
        and _is_chain(architecture, range_owner(architecture, index), index)
    ]
    owners = sorted({range_owner(architecture, index) for index in range(len(nodes))})
    extremes, whole = _collect(batches, owners, [*averaged, last])
    ranges = {index: _without_outliers(extremes[index]) for index in owners if index != last}
    # A sample that the hidden layers clip says nothing about the outputs that int8 will see.
    usual = np.all(
        [(extremes[index] == extremes[index].clip(*span)).all(1) for index, span in ranges.items()], 0
    )
    usual |= not usual.any()
    for index in averaged:
        if (owner := range_owner(architecture, index)) != last:
            ranges[owner] = _for_average(whole[index][usual], ranges[owner])
    logits = (
        isinstance(nodes[-1].layer, Softmax) and last == architecture.last - 1 and nodes[-1].shape[-1] > 1
    )
    return {**ranges, last: (_for_softmax if logits else _span)(whole[last][usual])}


def tightened(
    architecture: Architecture, ranges: Mapping[int, Range], error: Callable[[Mapping[int, Range]], float]
) -> dict[int, Range]:
    """Clip each hidden tensor in turn, for as long as that lowers the `error` of the network's outputs.

    A sensor's rare peaks can leave less than a step for the faint signal that tells two classes apart.
    """
    outputs = {range_owner(architecture, index) for index in (*architecture.output_nodes, architecture.last)}
    best, least = dict(ranges), error(ranges)
    for index in sorted(ranges.keys() - outputs):
        low, high = ranges[index]
        for share in TIGHTENINGS.tolist():
            tried = best | {index: (low * share, high * share)}
            if (found := error(tried)) >= WORTHWHILE * least:
                break
            best, least = tried, found
    return best


def _collect(batches: Iterable[Batch], outlined: list[int], kept: list[int]) -> tuple[Arrays, Arrays]:
    """Each sample's (least, greatest) value at the nodes `outlined`, and all the values at those `kept`."""
    extremes: dict[int, list[Floats]] = {index: [] for index in outlined}
    whole: dict[int, list[Floats]] = {index: [] for index in kept}
    for batch in batches:
        for index, parts in extremes.items():
            values = np.asarray(batch[index])
            values = values.reshape(len(values), -1)
            parts.append(np.stack([values.min(1), values.max(1)], 1))
        for index, parts in whole.items():
            parts.append(np.asarray(batch[index]))
    return (
        {index: np.concatenate(parts) for index, parts in extremes.items()},
        {index: np.concatenate(parts) for index, parts in whole.items()},
    )


def _is_chain(architecture: Architecture, first: int, last: int) -> bool:
    """Whether the nodes from `first` reach the rest of the network through `last` alone."""
    return not any(
        first <= source < last for node in architecture.nodes[last + 1 :] for source in node.inputs
    )


def _span(values: ArrayLike) -> Range:
    """It holds zero, as every int8 grid does, and is never empty, even for a dead layer."""
    low, high = min(0.0, float(np.min(values))), max(0.0, float(np.max(values)))
    return (low, high) if high > low else (0.0, 1.0)


def _without_outliers(extremes: Floats) -> Range:
    """One wild sample must not coarsen the grid for all. Events that few samples have must not vanish."""
    peaks = np.maximum(extremes * [-1, 1], 0).T
    ends = [
        min(side.max(), HEADROOM * np.quantile(side[side > 0], USUAL)) if side.any() else 0 for side in peaks
    ]
    return _span([-ends[0], ends[1]])


def _for_average(maps: Floats, span: Range) -> Range:
    """An average is rounded on its input's grid but varies far less, so clipping the peaks can pay."""
    means = maps.mean((1, 2))

    def error(share: float) -> float:
        low, high = span[0] * share, span[1] * share
        clipping = np.mean((maps.clip(low, high).mean((1, 2)) - means) ** 2)
        return float(clipping + ((high - low) / LEVELS) ** 2 / 12)

    best = min(CLIPS.tolist(), key=error)
    return span[0] * best, span[1] * best


def _for_softmax(logits: Floats) -> Range:
    """Clipping changes no probability far below every winner, or far above every runner-up."""
    ordered = np.sort(logits)
    low = max(ordered.min(), ordered[..., -1].min() - LOGIT_MARGIN)
    high = min(ordered.max(), ordered[..., -2].max() + LOGIT_MARGIN)
    return _span([low, high])
