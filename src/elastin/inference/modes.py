"""The peaks of a density over a space in which the prior is standard normal.

A density is a `jax.tree_util.Partial`: its arrays are arguments of the compiled code, so new data of the same
shape compile nothing.
"""

from dataclasses import dataclass
from typing import TypeAlias

import jax
import numpy as np
from scipy.optimize import minimize

from elastin.support import Array, ConvergenceError

Density: TypeAlias = jax.tree_util.Partial
"""From a point to its log density, up to a constant."""

SCREENED, CLIMBS = 256, 8
RIVAL = 3.0
"""A peak within this much log density of the highest may hold a real share of the mass."""
REACH = 6.0
"""No peak is sought further than this many standard deviations of the prior."""


@dataclass(frozen=True, eq=False)
class Modes:
    """`points` holds the MAP and then its rivals, furthest first. `covariance` is the MAP's, by Laplace's method."""

    points: Array
    covariance: Array

    def nearby(self, count: int, rng: np.random.Generator) -> Array:
        return rng.multivariate_normal(self.points[0], self.covariance, count, method="cholesky")


@jax.jit
def _value_and_slope(density: Density, point: Array) -> tuple[Array, Array]:
    return jax.value_and_grad(density)(point)


def find_modes(density: Density, size: int, rng: np.random.Generator, starts: Array | None = None) -> Modes:
    """Climbs from `starts`, or else from the best of many draws from the prior."""

    def cost(point: Array) -> tuple[float, Array]:
        value, slope = map(np.asarray, _value_and_slope(density, point))
        return (-float(value), -slope) if np.isfinite(value) else (np.inf, np.zeros(size))

    with jax.enable_x64(True):
        density = jax.device_put(density)
        if starts is None:
            starts = sorted(rng.standard_normal((SCREENED, size)), key=lambda point: cost(point)[0])[:CLIMBS]
        bounds = [(-REACH, REACH)] * size
        peaks = [minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds) for start in starts]
        best = min(peaks, key=lambda peak: peak.fun)
        if not np.isfinite(best.fun):
            raise ConvergenceError("No parameters make the data possible. Check the data's units and the priors.")
        hessian = np.array([cost(best.x + h)[1] - cost(best.x - h)[1] for h in 1e-4 * np.eye(size)]) / 2e-4
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    rivals = [peak.x for peak in peaks if peak is not best and peak.fun < best.fun + RIVAL]
    rivals.sort(key=lambda point: -np.linalg.norm(point - best.x))
    # No direction is taken as wider than the prior.
    return Modes(np.array([best.x, *rivals]), axes / curvatures.clip(1) @ axes.T)
