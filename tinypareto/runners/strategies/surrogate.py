"""A Gaussian process that is fitted in milliseconds."""

from itertools import product

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist

from tinypareto.objectives.pareto import Floats

_LENGTHS = (0.5, 1.0, 2.0, 4.0)
_TRENDS = (0.1, 1.0)
_NOISES = (0.01, 0.05, 0.2)


class Surrogate:
    """A Matérn 5/2 kernel plus a linear trend, its settings chosen from a grid by marginal likelihood."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._centre, self._mean, self._scale = x.mean(axis=0), y.mean(), max(y.std(), 0.02)
        self._x, self._y = x, (y - self._mean) / self._scale
        fits = []
        for self._length, self._trend in product(_LENGTHS, _TRENDS):
            kernel = self._kernel(x, x)
            for noise in _NOISES:
                factor = cholesky(kernel + noise * np.eye(len(x)), lower=True)
                fit = max(self._y @ cho_solve((factor, True), self._y) / len(x), 1e-3)
                surprise = len(x) / 2 * np.log(fit) + np.log(factor.diagonal()).sum()
                fits.append((surprise, self._length, self._trend, noise, max(fit, 0.1)))
        _, self._length, self._trend, self._noise, self._amplitude = min(fits)

    def predict(self, x: Floats, pending: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation at `x`. Points that are `pending` narrow the latter."""
        known, count = np.vstack([self._x, pending]), len(self._x)
        factor = cholesky(self._kernel(known, known) + self._noise * np.eye(len(known)), lower=True)
        solved = solve_triangular(factor, self._kernel(known, x), lower=True)
        mean = solved[:count].T @ solve_triangular(factor[:count, :count], self._y, lower=True)
        prior = 2 + self._trend * ((x - self._centre) ** 2).sum(axis=1)
        variance = self._amplitude * np.maximum(prior - (solved**2).sum(axis=0), 1e-9)
        return self._mean + self._scale * mean, self._scale * np.sqrt(variance)

    def _kernel(self, a: Floats, b: Floats) -> Floats:
        r = np.sqrt(5) * cdist(a, b) / self._length
        return 1 + (1 + r + r**2 / 3) * np.exp(-r) + self._trend * (a - self._centre) @ (b - self._centre).T
