"""Device profiles: the built-in ones and a user's own."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tinypareto.errors import KeyPath, UserError, suggest
from tinypareto.settings.base import Settings
from tinypareto.settings.document import Document
from tinypareto.settings.units import Bytes, show_bytes

_BUILTIN = Path(__file__).parent / "devices"

Positive = Annotated[float, Field(gt=0, le=1e6)]
Megahertz = Annotated[int, Field(gt=0, le=100_000)]


class _Profile(Settings):
    name: Annotated[str, Field(pattern=r"^\w[\w .+-]{0,63}$")]
    description: str = ""
    ram: Bytes  # the limit of an experiment that sets none
    flash: Bytes
    max_ram: Bytes
    max_flash: Bytes
    max_ram_reason: str = "its profile says so"
    max_flash_reason: str = "its profile says so"

    @model_validator(mode="after")
    def _keep_within_the_chip(self) -> Self:
        for name, default, most in (("ram", self.ram, self.max_ram), ("flash", self.flash, self.max_flash)):
            if default > most:
                raise ValueError(
                    f"{name} is {show_bytes(default)}, above max_{name} of {show_bytes(most)}. "
                    f"Lower it, or raise max_{name} if the board has more."
                )
        return self


class Chip(_Profile):
    """One of the ESP32 family."""

    idf_target: Annotated[str, Field(pattern=r"^[a-z][a-z0-9]{0,31}$")]
    mhz: Megahertz
    # Clock cycles for each rv32 instruction of the operator model, in ESP-NN's kernels and in TFLite Micro's.
    cycles_per_instruction: Positive
    reference_cycles_per_instruction: Positive
    cycles_per_flop: Positive

    @property
    def kernels(self) -> Literal["generic", "esp32s3"]:
        """ESP-NN picks its kernels by the build's target."""
        return "esp32s3" if self.idf_target == "esp32s3" else "generic"

    @model_validator(mode="after")
    def _refuse_other_kernels(self) -> Self:
        if self.idf_target == "esp32p4":
            raise ValueError("the esp32p4 has kernels of its own, whose working memory is not modelled.")
        return self


class Stick(_Profile):
    """A Neural Compute Stick 2 on a Raspberry Pi 3B+."""

    host_mhz: Megahertz

    @property
    def mhz(self) -> int:
        """The one clock that a user can set."""
        return self.host_mhz


Device = Chip | Stick


def builtin_devices() -> list[Device]:
    return [_parse(_builtin(name)) for name in _builtin_names()]


def load_device(name_or_path: str, folder: Path) -> Device:
    """A built-in device, or the profile in a file whose path is relative to `folder`."""
    if name_or_path.lower() in _builtin_names():
        return _parse(_builtin(name_or_path.lower()))
    path = folder / name_or_path
    if path.suffix not in (".yaml", ".yml"):
        raise UserError(
            f"unknown device '{name_or_path}'. {suggest(name_or_path, _builtin_names())} "
            "For another board, give the path of a .yaml profile.",
            ("device",),
        )
    try:
        document = Document.read(path)
        with document.blame():
            return parse_device(document.values, path.stem, ("",))
    except UserError as error:
        raise UserError(str(error), ("device",)) from None


def parse_device(values: dict[str, Any], name: str, key: KeyPath) -> Device:
    """A user's profile, which may start from a `base`. `name` serves unless it gives its own."""
    own = dict(values)
    inherited: dict[str, Any] = {}
    if (base := own.pop("base", None)) is not None:
        if base not in _builtin_names():
            raise UserError(f"unknown device '{base}'. {suggest(base, _builtin_names())}", (*key, "base"))
        # The base's words would be untrue of a board that changes what they speak of.
        stale = {"description", *(f"{field}_reason" for field in own)}
        inherited = {field: value for field, value in _builtin(base).items() if field not in stale}
    return _parse(inherited | {"name": name} | own, key)


def _parse(values: dict[str, Any], key: KeyPath = ()) -> Device:
    """A base's keys come first, and so settle the kind."""
    telling = next((name for name in values if name in ("idf_target", "host_mhz")), None)
    return Stick.parse(values, key) if telling == "host_mhz" else Chip.parse(values, key)


def _builtin_names() -> list[str]:
    return sorted(path.stem for path in _BUILTIN.glob("*.yaml"))


def _builtin(name: str) -> dict[str, Any]:
    return Document.read(_BUILTIN / f"{name}.yaml").values
