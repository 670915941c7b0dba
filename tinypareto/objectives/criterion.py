"""What the trainer needs of a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tinypareto.network.layers import Shape


@dataclass(frozen=True)
class Criterion:
    """Equal criteria share a trace. `loss(outputs, targets, **settings)` gives each sample's, in TensorFlow.

    The outputs are those before any softmax.
    """

    loss: Callable[..., Any]
    settings: tuple[tuple[str, Any], ...] = ()
    heads: tuple[Shape, ...] = ()  # arrays that are trained but never ship; the loss gets them as `heads`
    features: int | None = None  # a node whose values the loss gets as `features`
    same_identity: int = 0  # samples of each identity in a batch; a target is then the identity's index
    boxes: bool = False  # targets are rows of left, top, right, bottom and class, which augmentation moves
