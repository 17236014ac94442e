"""A Gaussian process for one number, about a linear trend.

The trend and the signal's variance are solved for in closed form. A length per input and the nugget maximise the
(restricted) marginal likelihood.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from elastin.calibration.kernels import KERNELS
from elastin.support import Array

TUNED_ON = 256
"""Hyperparameters come from at most this many runs, since each trial costs their cube."""
_LOG_LENGTHS, _LOG_NUGGETS = (-3.0, 6.0), (-23.0, 5.0)
_STARTS = ((1.5, -14.0), (0.5, -4.0))  # (log length, log nugget) of a smooth and of a noisy function
_NO_VARIANCE = 1e-24


def _basis(points: Array) -> Array:
    return np.column_stack([np.ones(len(points)), points])


def _squares(first: Array, second: Array, lengths: Array) -> Array:
    return cdist(first / lengths, second / lengths, "sqeuclidean")


@dataclass(frozen=True, eq=False)
class Process:
    """The mean is `trend` on (1, point) plus `weights` on the correlations with `points`.

    `nugget` is the noise's variance as a share of the signal's `variance`.
    """

    kernel: str
    points: Array
    lengths: Array
    nugget: float
    variance: float
    trend: Array
    weights: Array
    _root: Array
    _white_basis: Array

    @classmethod
    def given(cls, kernel: str, points: Array, values: Array, logs: Array, correlation: Array = None) -> Self:
        """The process through `values`, for the logarithms of the lengths and the nugget."""
        lengths, nugget = np.exp(logs[:-1]), float(np.exp(logs[-1]))
        if correlation is None:
            correlation = KERNELS[kernel](_squares(points, points, lengths))[0]
        root = cholesky(correlation + nugget * np.eye(len(points)), lower=True, check_finite=False)
        white = solve_triangular(root, np.column_stack([_basis(points), values]), lower=True, check_finite=False)
        trend = np.linalg.lstsq(white[:, :-1], white[:, -1])[0]
        rest = white[:, -1] - white[:, :-1] @ trend
        weights = solve_triangular(root, rest, lower=True, trans="T", check_finite=False)
        variance = max(rest @ rest / (len(points) - len(trend)), _NO_VARIANCE)
        return cls(kernel, points, lengths, nugget, variance, trend, weights, root, white[:, :-1])

    @classmethod
    def fit(cls, kernel: str, points: Array, values: Array, start: "Process | None" = None) -> Self:
        some = np.random.default_rng(0).permutation(len(points))[:TUNED_ON]
        size = points.shape[1]
        if start is None:
            starts = [np.array([length] * size + [nugget]) for length, nugget in _STARTS]
        else:
            starts = [np.log([*start.lengths, start.nugget])]
        options = {"jac": True, "bounds": [_LOG_LENGTHS] * size + [_LOG_NUGGETS], "tol": 1e-5, "method": "L-BFGS-B"}
        found = [minimize(marginal_cost, logs, (kernel, points[some], values[some]), **options) for logs in starts]
        return cls.given(kernel, points, values, min(found, key=lambda result: result.fun).x)

    def whitening(self) -> Array:
        """W, such that W'W is the inverse correlation of the values once the trend is taken out."""
        inverse, trend = lapack.dtrtri(self._root, lower=True)[0], np.linalg.qr(self._white_basis).Q
        return inverse - trend @ (trend.T @ inverse)

    def left_out(self) -> tuple[Array, Array]:
        """The error at each point when the others predict it, and that error's expected size."""
        diagonal = (self.whitening() ** 2).sum(0).clip(1e-12)
        return self.weights / diagonal, np.sqrt(self.variance / diagonal)

    def _learned(self, points: Array) -> tuple[Array, Array]:
        """Roots of what the values take from the correlations at `points`, and of what the unknown trend adds."""
        cross = KERNELS[self.kernel](_squares(self.points, points, self.lengths))[0]
        known = solve_triangular(self._root, cross, lower=True, check_finite=False)
        unexplained = _basis(points).T - self._white_basis.T @ known
        return known, np.linalg.solve(np.linalg.qr(self._white_basis).R.T, unexplained)

    def covariance(self, points: Array) -> Array:
        """Of the mean's error at `points`, without the nugget."""
        (known, trend), prior = self._learned(points), KERNELS[self.kernel](_squares(points, points, self.lengths))[0]
        return self.variance * (prior - known.T @ known + trend.T @ trend)

    def variances(self, points: Array) -> Array:
        """The diagonal of `covariance`."""
        known, trend = self._learned(points)
        return self.variance * (1 - (known**2).sum(0) + (trend**2).sum(0))


def marginal_cost(logs: Array, kernel: str, points: Array, values: Array) -> tuple[float, Array]:
    """Minus the log marginal likelihood up to a constant, and its gradient in `logs`."""
    scaled = points / np.exp(logs[:-1])
    correlation, slope = KERNELS[kernel](cdist(scaled, scaled, "sqeuclidean"))
    process = Process.given(kernel, points, values, logs, correlation)
    basis = process._white_basis
    cost = (len(points) - basis.shape[1]) / 2 * np.log(process.variance) + np.log(np.diag(process._root)).sum()
    whitening = process.whitening()
    pull = whitening.T @ whitening - np.outer(process.weights, process.weights) / process.variance
    pairs = pull * slope
    by_length = 2 * ((pairs @ scaled) * scaled).sum(0) - 2 * pairs.sum(1) @ scaled**2
    return cost + np.linalg.slogdet(basis.T @ basis)[1] / 2, np.append(by_length, np.trace(pull) * process.nugget / 2)
