"""Priors, and the three spaces in which a set of parameters is written.

normals      standard normal under the prior; samplers move here, where there are no bounds
coordinates  linear in the value or its logarithm, with the prior's mean 0 and variance 1; the surrogate works here
values       what the simulator takes
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from elastin.calibration.prior import WIDTH, Prior, check_priors
from elastin.support import Array


class Priors:
    """Independent priors by name. Arrays hold parameters on their last axis."""

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        check_priors(priors)
        self.each, self.names = dict(priors), list(priors)
        self.labels = {name: f"{name} [{prior.unit}]" if prior.unit else name for name, prior in priors.items()}
        self.bounded = np.array([prior.bounded for prior in priors.values()])
        self._logarithmic = np.array([prior.logarithmic for prior in priors.values()])
        self._centre, self._spread = np.array([prior.moments for prior in priors.values()], float).T

    def __len__(self) -> int:
        return len(self.names)

    def from_normals(self, normals: Array) -> Array:
        """Coordinates."""
        return np.where(self.bounded, (ndtr(normals) - 0.5) * WIDTH, normals)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Coordinates."""
        return self.from_normals(rng.standard_normal((count, len(self))))

    def values(self, coordinates: Array) -> Array:
        values = self._centre + self._spread * coordinates
        return np.exp(values, out=values, where=self._logarithmic)

    def coordinates(self, values: Array) -> Array:
        values = np.array(values, float)
        return (np.log(values, out=values, where=self._logarithmic) - self._centre) / self._spread
