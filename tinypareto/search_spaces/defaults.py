"""The space that is searched when the experiment gives none."""

from math import prod
from typing import Any

from tinypareto.constraints.limits import Limits
from tinypareto.network.layers import Shape

REDUNDANT_FEATURES = 64  # of so many, a network should not lean on a few, which drift between sessions
WIDTHS = (4, 8, 12, 16, 24, 32, 48, 64)
LONGEST_SIGNAL, LARGEST_MAP = 128, 64 * 64  # cells that the first convolution sees, at most
FEW_MACS = 100_000
ROOMY_RAM = 8 * 1024**2
MOBILE_SIDE = 64  # a MobileNet shrinks its input 32 times

Block = dict[str, Any]


def default_space(shape: Shape, task: str, limits: Limits) -> Block | list[Block]:
    roomy = (limits.ram or 0) >= ROOMY_RAM
    if len(shape) == 1:
        return _mlp(shape[0], task)
    if task in ("detection", "reidentification"):
        small = {"family": "mobilenet_v1", "depth": [0.125, 0.25, 0.5, 0.75], "blocks": {"min": 2, "max": 9}}
        return _mobilenets() if roomy and min(shape[:2]) >= MOBILE_SIDE else small
    if task == "range_detection":
        return _tycnn() | {"avg_pool": False, "dropout": 0.0}  # an average forgets where things are
    if min(shape[:2]) == 1:
        pool = _shrinking(prod(shape[:2]), LONGEST_SIGNAL, 1)
        return _staged("cnn", pool, limits, separable=_is_tight(limits) or [False, True]) | {
            "kernel": [3, 5, 7]
        }
    # The input and a first map of 8 channels must fit at once.
    pool = _shrinking(prod(shape[:2]), min(LARGEST_MAP, (limits.ram or 0) // 4), 2)
    if shape[2] != 3:
        return [_tycnn(), _staged("ds_cnn", pool, limits)]
    large = _mobilenets() if roomy and min(shape[:2]) >= MOBILE_SIDE else []
    return [_tycnn(), _pooled(pool, limits), *large]


def _mlp(features: int, task: str) -> Block:
    if task != "regression":
        return {
            "family": "mlp",
            "layers": [1, 2, 3],
            "units": [8, 16, 32, 64, 128],
            "dropout": [0.0, 0.1, 0.3],
        }
    return {
        "family": "mlp",
        "layers": [1, 2],
        "units": [8, 16, 32, 64],
        "input_dropout": [0.2, 0.3, 0.4] if features >= REDUNDANT_FEATURES else 0.0,
        "dropout": [0.0, 0.1],
    }


def _tycnn() -> Block:
    return {
        "family": "tycnn",
        "kernel": [3, 5],
        "blocks": [1, 2, 3, 4],
        "filters": [4, 8, 12, 16, 24],
        "filter_growth": [1, 2],
        "depthwise": [False, True],
        "convs_per_block": [1, 2],
        "input_pool": [False, True],
        "avg_pool": [False, True],
        "batch_norm": True,
        "dropout": 0.2,
    }


def _staged(family: str, pool: int, limits: Limits, **stage: Any) -> Block:
    """A tight limit on MACs takes away the wider layers, which would seldom fit, and adds a pool."""
    widths = WIDTHS[:6] if _is_tight(limits) else WIDTHS
    return {
        "family": family,
        "input_pool": [pool, 2 * pool, *[4 * pool] * _is_tight(limits)],
        "filters": list(widths[:-3]),
        "kernel": [3, 5],
        "stride": [1, 2],
        "stages": [
            {"filters": list(widths[1:-2]), "stride": [1, 2], **stage},
            {"filters": list(widths[2:]), "stride": 2, "blocks": [0, 1], **stage},
            {"filters": list(widths[3:]), "stride": 2, "blocks": [0, 1, 2], **stage},
        ],
        "dropout": 0.1,
    }


def _pooled(pool: int, limits: Limits) -> Block:
    """On photographs, and in short trainings, max pools learn more than strides or shortcuts do."""
    widths = WIDTHS[:5] if _is_tight(limits) else (*WIDTHS[2:], 96)
    return {
        "family": "cnn",
        "input_pool": [pool, 2 * pool, *[4 * pool] * _is_tight(limits)],
        "filters": list(widths[:2]),
        "pool": 2,
        "stages": [
            {"filters": list(widths[1:4]), "blocks": [1, 2], "pool": 2, "separable": _is_tight(limits)},
            {"filters": list(widths[3:6]), "blocks": [1, 2], "separable": _is_tight(limits)},
            {"filters": list(widths[-2:]), "stride": 2, "blocks": [0, 1], "separable": _is_tight(limits)},
        ],
    }


def _is_tight(limits: Limits) -> bool:
    return limits.macs is not None and limits.macs < FEW_MACS


def _mobilenets() -> list[Block]:
    return [
        {"family": "mobilenet_v1", "depth": [0.125, 0.25, 0.5, 0.75, 1], "blocks": {"min": 2, "max": 13}},
        {"family": "mobilenet_v2", "depth": [0.25, 0.35, 0.5, 1], "blocks": {"min": 3, "max": 17}},
    ]


def _shrinking(cells: int, most: int, axes: int) -> int:
    """The smallest pool, a power of two, that leaves at most so many cells."""
    return next((2**power for power in range(9) if cells <= most * 2 ** (power * axes)), 512)
