"""How a network is trained and compressed."""

from collections.abc import Iterable
from math import sqrt
from typing import Any, Literal, get_args

from pydantic import Field

from tinypareto.settings.base import Settings

# Each has a strength of its own name. Their order seeds them.
Variation = Literal[
    "rotate",
    "scale",
    "noise",
    "stretch",
    "mask_time",
    "mask_frequency",
    "gain",
    "brightness",
    "contrast",
    "mixup",
]
Augmentation = Literal[
    "flip", "flip_vertical", "shift", "shift_vertical", "shift_horizontal", "erase", Variation
]
STRENGTHS: tuple[str, ...] = get_args(Variation)

QAT_SHARE = 0.15  # the length of the quantization-aware fine-tune, as a share of the float training


class Recipe(Settings):
    """AdamW with a linear warm-up and a cosine decay."""

    steps: int | None = Field(None, ge=1, le=10_000_000)
    batch_size: int = Field(32, ge=2, le=4096)
    learning_rate: float = Field(0.01, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0, le=1)
    augment: tuple[Augmentation, ...] = ()
    shift: float = Field(0.1, gt=0, le=0.5)  # the largest shift, as a share of the side
    rotate: float = Field(30, gt=0, le=180)  # the largest angle, in degrees
    scale: float = Field(0.1, gt=0, le=2)  # the largest natural logarithm of the factor
    noise: float = Field(0.05, gt=0, le=2)  # its deviation, in the input's
    stretch: float = Field(0.15, gt=0, le=1)  # as `scale`
    mask_time: float = Field(0.15, gt=0, le=0.9)  # the widest stripe, as a share of the side
    mask_frequency: float = Field(0.15, gt=0, le=0.9)
    gain: float = Field(10, gt=0, le=60)  # the largest, in dB
    brightness: float = Field(0.3, gt=0, le=2)  # the largest offset, in the input's deviations
    contrast: float = Field(0.2, gt=0, le=2)  # as `scale`
    mixup: float = Field(0.2, gt=0, le=0.5)  # the largest share of the other sample

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """A candidate's key comes from its repr. A strength that is not in use makes no other candidate."""
        unused = set(STRENGTHS) - set(self.augment)
        return [pair for pair in super().__repr_args__() if pair[0] not in unused]

    def moves_along(self, axis: int) -> list[str]:
        """The augmentations that move values along the rows (0) or the columns (1)."""
        along = ("flip", "shift_horizontal") if axis else ("flip_vertical", "shift_vertical")
        return [name for name in self.augment if name in ("shift", *along)]

    def steps_for(self, samples: int) -> int:
        """By default a larger set gets more steps but fewer epochs."""
        return self.steps or max(200, round(448 * sqrt(samples) / self.batch_size))


class Compression(Settings):
    quantization: Literal["auto", "ptq", "qat"] = "auto"
    channel_pruning: float = Field(0, ge=0, le=0.95)  # the share of filters removed
    magnitude_pruning: float = Field(0, ge=0, le=0.99)  # the share of weights zeroed
