"""The `constraints` of an experiment."""

import math
from typing import Any

from pydantic import field_serializer

from tinypareto.constraints.cost import Cost, cost_of
from tinypareto.constraints.device import Device
from tinypareto.errors import UserError
from tinypareto.settings.base import Settings
from tinypareto.settings.units import Bytes, Count, Seconds, show_bytes


class Limits(Settings):
    ram: Bytes | None = None
    flash: Bytes | None = None
    macs: Count | None = None
    latency: Seconds | None = None

    @field_serializer("latency")
    def _with_unit(self, seconds: float | None) -> Any:
        """A bare number would not be read back."""
        return None if seconds is None else f"{seconds!r}s"

    def on(self, device: Device) -> "Limits":
        """These limits, with the device's own where RAM or flash is not set."""
        ram, flash = self.ram or device.ram, self.flash or device.flash
        for name, limit, most, reason in (
            ("ram", ram, device.max_ram, device.max_ram_reason),
            ("flash", flash, device.max_flash, device.max_flash_reason),
        ):
            if limit > most:
                raise UserError(
                    f"{show_bytes(limit)} of {name} is more than {device.name} can give: {reason}. "
                    f"Ask for at most {show_bytes(most)}, or describe a board that has more in a profile "
                    f"with 'base' and 'max_{name}'.",
                    ("constraints", name),
                )
        return self.model_copy(update={"ram": ram, "flash": flash})

    def bounds(self) -> dict[str, float]:
        """The limits that are set, in the units of `Cost`."""
        milliseconds = self.latency and round(self.latency * 1000, 9)
        limits = {"ram": self.ram, "flash": self.flash, "macs": self.macs, "latency": milliseconds}
        return {name: limit for name, limit in limits.items() if limit is not None}

    def excess(self, cost: Cost) -> float:
        """How far it is from fitting: 0 if it does."""
        ratios = (cost_of(cost, name) / most for name, most in self.bounds().items())
        return sum(math.log(ratio) for ratio in ratios if ratio > 1)

    def broken(self, cost: Cost) -> list[str]:
        return [name for name, limit in self.bounds().items() if cost_of(cost, name) > limit]
