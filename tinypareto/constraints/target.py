"""Where a network will run."""

from typing import Literal, cast

from tinypareto.constraints.device import Chip, Device, Stick
from tinypareto.errors import UserError

Runtime = Literal["tflm", "c", "openvino"]

# What each kind of device runs. The first is its default.
_RUNTIMES: dict[type[Device], tuple[Runtime, ...]] = {Chip: ("tflm", "c"), Stick: ("openvino",)}


class Target:
    """A device, and one of its runtimes. The runtime fixes the precision, the pricing and the export."""

    def __init__(self, device: Device, runtime: str | None = None) -> None:
        runtimes = _RUNTIMES[type(device)]
        if runtime is not None and runtime not in runtimes:
            raise UserError(
                f"'{runtime}' is no runtime of {device.name}. Leave it out, or name {' or '.join(runtimes)}.",
                ("runtime",),
            )
        self.device, self.runtime = device, runtime or runtimes[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.device, self.runtime))

    @property
    def int8(self) -> bool:
        return self.runtime != "openvino"

    @property
    def chip(self) -> Chip:
        """The device, for the code of a runtime that only chips have."""
        return cast(Chip, self.device)

    @property
    def stick(self) -> Stick:
        return cast(Stick, self.device)
