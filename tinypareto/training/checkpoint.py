"""The result of a training or of its first part, in a form that passes between processes and machines."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

CURVE_POINTS = 20


@dataclass(frozen=True, eq=False)
class Checkpoint:
    parameters: NDArray[np.float32]  # flat, of the pruned network with batch norm folded in
    losses: NDArray[np.float32]  # one for each step taken
    state: NDArray[np.float32] | None = None  # what the optimizer needs to go on; None after the last step

    @property
    def curve(self) -> tuple[float, ...]:
        """The mean training loss over equal stretches."""
        stretches = np.array_split(self.losses, min(CURVE_POINTS, len(self.losses)))
        return tuple(float(stretch.mean()) for stretch in stretches)

    def to_bytes(self) -> bytes:
        buffer = BytesIO()
        np.savez(buffer, **{name: array for name, array in vars(self).items() if array is not None})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Checkpoint":
        with np.load(BytesIO(data), allow_pickle=False) as arrays:
            return cls(**arrays)
