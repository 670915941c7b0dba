"""The Hungarian method, where either side may stay unmatched."""

import numpy as np
from numpy.typing import NDArray


def assign(costs: NDArray[np.float64], limit: float) -> dict[int, int]:
    """The row of each matched column. Only pairs that cost less than `limit` match, each saving the rest."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.minimum(costs, limit))
    return {int(c): int(r) for r, c in zip(rows, columns, strict=True) if costs[r, c] < limit}
