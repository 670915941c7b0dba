"""A Gaussian process that is fitted in milliseconds."""

import numpy as np
from scipy.linalg import block_diag, cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from tinypareto.objectives.pareto import Floats

FITTED = 80  # observations that choose the settings; all of them then inform the predictions
EVALUATIONS = 12  # of the likelihood
OUTLIER = 2.5  # standard deviations above what the other observations predict

# Medians of log-normal priors, for a `y` of unit variance and columns that span about 1.
NOISE, AMPLITUDE, SLOPE, ROUGHNESS = 0.05, 0.3, 0.25, 0.3
_OFFSET, _JITTER = 4.0, 1e-4  # variances


class Surrogate:
    """A linear trend plus a Matérn 5/2 kernel. Each column has its own weight in both.

    `doubts` multiplies the noise variance of each observation.
    """

    def __init__(self, x: Floats, y: Floats, doubts: Floats, pending: Floats) -> None:
        self._mean, self._scale = y.mean(), max(y.std(), 0.02)
        y, rows = (y - self._mean) / self._scale, slice(None, None, -(-len(y) // FITTED))
        self._settings = _fit(x[rows], y[rows], doubts[rows])
        # A training that collapsed says little about its neighbours, unless they collapse too.
        if (excess := self._excess_variance(x, y, doubts)).any():
            self._settings = _fit(x[rows], y[rows], (doubts + excess / self._settings[0])[rows])
        self._x = np.vstack([x, pending])
        noise = np.append(self._settings[0] * doubts + excess, np.full(len(pending), self._settings[0]))
        self._factor = cholesky(self._kernel(self._x, self._x) + np.diag(noise + _JITTER), lower=True)
        self._weights = solve_triangular(self._factor[: len(y), : len(y)], y, lower=True)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation, without noise. The `pending` points narrow the latter."""
        _, amplitude, slopes, _ = _split(self._settings)
        solved = solve_triangular(self._factor, self._kernel(self._x, x), lower=True, check_finite=False)
        variance = np.maximum(_OFFSET + amplitude + x**2 @ slopes - (solved**2).sum(axis=0), 1e-9)
        mean = self._weights @ solved[: len(self._weights)]
        return self._mean + self._scale * mean, self._scale * np.sqrt(variance)

    def add_pending(self, x: Floats) -> None:
        """More `pending` points, without a new fit."""
        solved = solve_triangular(self._factor, self._kernel(self._x, x), lower=True, check_finite=False)
        noise = (self._settings[0] + _JITTER) * np.eye(len(x))
        corner = cholesky(self._kernel(x, x) + noise - solved.T @ solved, lower=True)
        self._factor = np.block([[self._factor, 0 * solved], [solved.T, corner]])
        self._x = np.vstack([self._x, x])

    def _excess_variance(self, x: Floats, y: Floats, doubts: Floats) -> Floats:
        """The noise that each observation lacks to be no outlier, when it is left out."""
        inverse, _ = _invert(self._kernel(x, x) + np.diag(self._settings[0] * doubts + _JITTER))
        variance = 1 / inverse.diagonal()
        miss = np.maximum(inverse @ y * variance, 0)
        return np.where(miss**2 > OUTLIER**2 * variance, miss**2, 0)

    def _kernel(self, a: Floats, b: Floats) -> Floats:
        _, amplitude, slopes, roughness = _split(self._settings)
        matern, _ = _matern(cdist(a * roughness**0.5, b * roughness**0.5, "sqeuclidean"))
        return _OFFSET + (a * slopes) @ b.T + amplitude * matern


def _fit(x: Floats, y: Floats, doubts: Floats) -> Floats:
    """The most probable settings. The prior draws the columns' weights towards a value that they share."""
    count, columns = x.shape
    gaps = ((x[:, None] - x[None]) ** 2).reshape(-1, columns)
    centre = np.log([NOISE, AMPLITUDE, *[SLOPE] * columns, *[ROUGHNESS] * columns])
    shared = cholesky(0.5 * np.eye(columns) + 0.5, lower=True)
    spread = block_diag(1.2 * np.eye(2), 1.2 * shared, shared)

    def surprise(z: Floats) -> tuple[float, Floats]:
        settings = np.exp(centre + spread @ z)
        noise, amplitude, slopes, roughness = _split(settings)
        matern, fall = _matern((gaps @ roughness).reshape(count, count))
        kernel = _OFFSET + (x * slopes) @ x.T + amplitude * matern + np.diag(noise * doubts + _JITTER)
        inverse, log_determinant = _invert(kernel)
        weights = inverse @ y
        pull = (inverse - np.outer(weights, weights)) / 2  # the derivative by each entry of the kernel
        by_setting = np.r_[
            pull.diagonal() @ doubts,
            (pull * matern).sum(),
            (pull @ x * x).sum(axis=0),
            amplitude * (pull * fall).ravel() @ gaps,
        ]
        return float(y @ weights + log_determinant + z @ z) / 2, (by_setting * settings) @ spread + z

    options = {"maxfun": EVALUATIONS, "ftol": 1e-3}
    bounds = [(-3, 3)] * len(centre)
    best = minimize(surprise, 0 * centre, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.exp(centre + spread @ best.x)


def _split(settings: Floats) -> tuple[float, float, Floats, Floats]:
    slopes, roughness = settings[2:].reshape(2, -1)
    return settings[0], settings[1], slopes, roughness


def _matern(squared_distance: Floats) -> tuple[Floats, Floats]:
    """Its value, and its derivative by the squared distance."""
    r = np.sqrt(5 * squared_distance)
    decay = np.exp(-r)
    return (1 + r + r**2 / 3) * decay, -5 / 6 * (1 + r) * decay


def _invert(kernel: Floats) -> tuple[Floats, float]:
    """The inverse and the log determinant."""
    factor = cholesky(kernel, lower=True, check_finite=False)
    root, _ = lapack.dtrtri(factor, lower=True)
    return root.T @ root, 2 * np.log(factor.diagonal()).sum()
