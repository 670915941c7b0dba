"""What the user asks of a cluster."""

import re
from dataclasses import dataclass
from importlib.util import find_spec

from tinypareto.errors import UserError

LOCAL, AUTO = "local", "auto"
LEAST, MOST = 0.01, 1024  # CPUs or GPUs for a trial


@dataclass(frozen=True)
class Request:
    address: str
    workers: int | None
    cpus: float
    gpus: float
    memory: float  # bytes that Ray sets aside for a worker

    def __post_init__(self) -> None:
        if self.address not in (LOCAL, AUTO) and not re.fullmatch(r"[^\s/]+:\d{1,5}", self.address):
            raise UserError(
                f"'{self.address}' is no cluster address. Give the head's HOST:PORT, such as 10.0.0.1:6379, "
                f"or '{AUTO}' or '{LOCAL}'."
            )
        if not LEAST <= self.cpus <= MOST:
            raise UserError(f"Cannot use {self.cpus:g} CPUs for a trial. Ask for {LEAST} to {MOST}.")
        if not (self.gpus == 0 or LEAST <= self.gpus <= 1):
            raise UserError(f"Cannot use {self.gpus:g} GPUs for a trial. Ask for 0, or for {LEAST} to 1.")
        if not find_spec("ray"):
            raise UserError("A cluster needs Ray. Install it with: pip install 'tinypareto[ray]'")

    @property
    def needs(self) -> dict[str, float]:
        """By Ray's names."""
        return {"CPU": self.cpus, "memory": self.memory} | ({"GPU": self.gpus} if self.gpus else {})

    def room(self, node: dict[str, float]) -> int:
        """How many workers fit a node with these resources."""
        return min(int(round(node.get(name, 0) / amount, 6)) for name, amount in self.needs.items())


def described(resources: dict[str, float]) -> str:
    cpus, gpus, memory = (resources.get(name, 0) for name in ("CPU", "GPU", "memory"))
    return f"{cpus:g} CPU, {gpus:g} GPU and {memory / 1024**3:.1f} GB"
