"""The result of a training, in a form that passes between processes and machines."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Checkpoint:
    parameters: NDArray[np.float32]  # flat, of the pruned network with batch norm folded in
    curve: tuple[float, ...]  # the mean training loss over about 20 equal stretches

    def to_bytes(self) -> bytes:
        buffer = BytesIO()
        np.savez(buffer, parameters=self.parameters, curve=np.array(self.curve))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Checkpoint":
        with np.load(BytesIO(data), allow_pickle=False) as arrays:
            return cls(arrays["parameters"], tuple(arrays["curve"].tolist()))
