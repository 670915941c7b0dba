"""Where a network will run."""

from dataclasses import dataclass
from typing import Literal

from tinypareto.constraints.device import Device

Runtime = Literal["tflm"]


@dataclass(frozen=True)
class Target:
    device: Device
    runtime: Runtime = "tflm"
