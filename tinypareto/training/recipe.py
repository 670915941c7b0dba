"""How a network is trained and compressed."""

from math import sqrt
from typing import Literal

from pydantic import Field

from tinypareto.settings.base import Settings

Augmentation = Literal["flip", "flip_vertical", "shift", "shift_vertical", "shift_horizontal", "erase"]

QAT_SHARE = 0.15  # the length of the quantization-aware fine-tune, as a share of the float training


class Recipe(Settings):
    """AdamW with a linear warm-up and a cosine decay."""

    steps: int | None = Field(None, ge=1, le=10_000_000)
    batch_size: int = Field(32, ge=2, le=4096)
    learning_rate: float = Field(0.01, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0, le=1)
    augment: tuple[Augmentation, ...] = ()
    shift: float = Field(0.1, gt=0, le=0.5)  # the largest shift, as a share of the side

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
