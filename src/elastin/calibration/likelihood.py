"""The posterior density: data = surrogate + its error + run-to-run variability + inadequacy + noise.

All four errors are Gaussian and correlated along the curve. The sizes of inadequacy and noise may be unknown. One
change of basis makes their sum diagonal for every size of inadequacy, so a step of the sampler factorises nothing.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from scipy.linalg import block_diag, eigh

from elastin.calibration.kernels import KERNELS
from elastin.calibration.observations import Target
from elastin.calibration.prior import WIDTH
from elastin.calibration.priors import Priors
from elastin.calibration.surrogate import Mean, Surrogate
from elastin.inference.modes import Density
from elastin.support import Array

SIZES = ("inadequacy_sd", "noise_sd")
TYPICAL_SIZES, LOG_SPREAD = np.array([0.005, 0.01]), 2.0
"""Unknown sizes are lognormal, with these medians as shares of the data's range."""
FLOOR = 1e-4
"""No point is taken as more exact than this share of the data's range."""


class Terms(NamedTuple):
    """Everything that the density needs, in the basis in which errors are independent."""

    mean: Mean
    bounded: Array
    data: Array  # (points,)
    shapes: Array  # (components, points)
    fixed: Array  # (points,) variances
    scalable: Array  # (2, points) variances for sizes of 1
    medians: Array  # (2,) of the sizes
    spreads: Array  # (2,) of their logarithms; 0 if known
    real: Array  # (points,) 0 for padding


def log_density(kernel: str, terms: Terms, normals: Array) -> Array:
    """At the parameters' normals followed by the two sizes'."""
    own, sizes = normals[:-2], terms.medians * jnp.exp(terms.spreads * normals[-2:])
    coordinates = jnp.where(terms.bounded, (ndtr(own) - 0.5) * WIDTH, own)
    residual = terms.data - terms.mean.at(kernel, coordinates) @ terms.shapes
    variance = terms.fixed + sizes**2 @ terms.scalable
    return -(terms.real @ (residual**2 / variance + jnp.log(variance)) + normals @ normals) / 2


# Compiled code is found again by the identity of its function.
_DENSITIES = {kernel: partial(log_density, kernel) for kernel in KERNELS}


def _correlation(x: Array, length: float) -> Array:
    return KERNELS["matern32"](((x[:, None] - x) / length) ** 2)[0] if length else np.eye(len(x))


def _padded(array: Array, *sizes: int, value: float = 0.0) -> Array:
    widths = [(0, size - now) for size, now in zip(sizes, array.shape, strict=True)]
    return np.pad(array, widths, constant_values=value)


@dataclass(frozen=True, eq=False)
class Model:
    """A surrogate facing a target.

    inadequacy         its standard deviation where the curve is largest; inferred if None
    inadequacy_length  the distance in x over which it is correlated; by default a quarter of the data's span
    scatter            (grid, grid) run-to-run covariance that the surrogate's runs do not show
    """

    priors: Priors
    surrogate: Surrogate
    target: Target
    inadequacy: float | None = None
    inadequacy_length: float | None = None
    scatter: Array = 0.0

    @property
    def unknown(self) -> Array:
        """Which of the two sizes are inferred."""
        return np.array([self.inadequacy is None, any(part.noise is None for part in self.target.parts)])

    @property
    def medians(self) -> Array:
        return np.where(self.unknown, TYPICAL_SIZES * self.target.range, [self.inadequacy or 0.0, 0.0])

    def sizes(self, normals: Array) -> Array:
        return self.medians * np.exp(LOG_SPREAD * self.unknown * normals[..., -2:])

    def _noise(self) -> tuple[Array, Array]:
        """The covariance of the stated noise, and that of the other experiments for a size of 1."""
        parts = self.target.parts
        correlation = block_diag(*(_correlation(part.x, part.noise_length) for part in parts))
        stated = np.hstack([np.full(len(part), np.nan) if part.noise is None else part.noise for part in parts])
        known, missing = (correlation * np.outer(s, s) for s in (np.nan_to_num(stated), np.isnan(stated)))
        return known + (FLOOR * self.target.range) ** 2 * np.eye(len(stated)), missing

    def _inadequacy(self) -> Array:
        """For a size of 1. It grows with the simulator's typical output, and is shared by all experiments."""
        target = self.target
        typical = self.surrogate.typical[target.index]
        envelope = np.hypot(typical / typical.max(), 0.1)
        envelope /= envelope.max()
        length = self.inadequacy_length or np.ptp(target.x) / 4 or 1.0
        return _correlation(target.x, length) * np.outer(envelope, envelope)

    def errors(self, region: Array, sizes: Array) -> dict[str, Array]:
        """The four covariances at the data, with the surrogate's averaged over coordinates in `region`."""
        own, variability = self.surrogate.errors(region)
        at_data, experiment = np.ix_(self.target.index, self.target.index), self.target.experiment
        known, missing = self._noise()
        return {
            "surrogate": own[at_data],
            "run to run": (variability + self.scatter)[at_data] * (experiment[:, None] == experiment),
            "inadequacy": sizes[0] ** 2 * self._inadequacy(),
            "noise": known + sizes[1] ** 2 * missing,
        }

    def density(self, region: Array, sizes: Array) -> Density:
        """Exact for any inadequacy. If noise is inferred as well, exact at its size in `sizes` and close near it."""
        scalable = np.array([self._inadequacy(), self._noise()[1]])
        fixed = sum(self.errors(region, np.zeros(2)).values())
        basis = eigh(scalable[0 if self.medians[0] else 1], fixed + sizes[1] ** 2 * scalable[1])[1]
        variances = np.array([(matrix @ basis * basis).sum(0).clip(0) for matrix in (fixed, *scalable)])
        surrogate, index, mean = self.surrogate, self.target.index, self.surrogate.mean

        # Padding to round shapes lets further runs and other data reuse the compiled sampler.
        (runs, size), components, points = mean.points.shape, len(surrogate.shapes), len(index)
        runs, components = max(64, 2 ** (runs - 1).bit_length()), -(-components // 8) * 8
        padded = max(32, 2 ** (points - 1).bit_length())
        shapes = [(runs, size), (size, components), (runs, components), (size + 1, components)]
        terms = Terms(
            Mean(*(_padded(array, *shape) for array, shape in zip(mean, shapes, strict=True))),
            self.priors.bounded,
            _padded((self.target.y - surrogate.centre[index]) @ basis, padded),
            _padded(surrogate.shapes[:, index] @ basis, components, padded),
            _padded(variances[0], padded, value=1.0),
            _padded(variances[1:], 2, padded),
            self.medians,
            LOG_SPREAD * self.unknown,
            _padded(np.ones(points), padded),
        )
        return Density(_DENSITIES[surrogate.kernel], terms)
