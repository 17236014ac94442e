"""A population's map from N(0, I) to parameters."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from elastin.population.bend import Bend
from elastin.population.score import Network, by_flow
from elastin.support import Array


class Latent(NamedTuple):
    """Standard normal coordinates of a draw.

    `individual` (..., size) says which member of the population it is. The rest says which population: `centre`
    (..., size) and `width` (...) carry the uncertainty of its mean and spread, `sign` (...) the sign of the fibre
    angle where tests could not tell it, and `group` (...) picks descriptors where none were chosen.
    """

    individual: Array
    centre: Array
    width: Array
    sign: Array
    group: Array

    @classmethod
    def split(cls, z: Array) -> Self:
        size = (z.shape[-1] - 3) // 2
        return cls(z[..., :size], z[..., size:-3], z[..., -3], z[..., -2], z[..., -1])


@dataclass(frozen=True, eq=False)
class Generator:
    """Parameters are `means[group]` + `root` x, for x from the diffusion, with the population's own uncertainty.

    means        (groups, size), one row if the population has no descriptors
    thresholds   (groups - 1,) where the coordinate `group` passes from one group to the next
    mean_errors  (groups,) the standard error of each mean, in units of `root`
    width_error  the standard error of the logarithm of the spread
    mirror       the index of a fibre angle whose sign is unknown, or None
    bend         what curves the result onto a posterior's ridge, or None
    """

    means: Array
    thresholds: Array
    root: Array
    mean_errors: Array
    width_error: Array
    network: Network | None = None
    mirror: int | None = None
    bend: Bend | None = None

    @property
    def size(self) -> int:
        return int(self.root.shape[0])

    @property
    def latent_size(self) -> int:
        return 2 * self.size + 3

    def noise(self, count: int, rng: np.random.Generator) -> Latent:
        return Latent.split(rng.standard_normal((count, self.latent_size)))

    def parameters(self, latent: Latent) -> Array:
        return self.place(by_flow(self.network, latent.individual), latent)

    def place(self, x: Array, latent: Latent) -> Array:
        """Parameters from the diffusion's result `x` and the population's coordinates in `latent`."""
        group = (latent.group[..., None] > self.thresholds).sum(-1)
        # This lognormal factor has the first two log-moments of the one that makes Student's t.
        width = np.exp(self.width_error * (latent.width + self.width_error))[..., None]
        own = self.means[group] + width * (x + self.mean_errors[group][..., None] * latent.centre) @ self.root.T
        own = own if self.bend is None else self.bend(own)
        if self.mirror is None:
            return own
        return np.where((np.arange(self.size) == self.mirror) & (latent.sign[..., None] < 0), -own, own)


def matrix_power(symmetric: Array, power: float) -> Array:
    """Unlike eigenvectors, this changes continuously with the matrix, so close fits give close draws."""
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * np.maximum(values, 1e-14 * values[-1] + 1e-300) ** power @ vectors.T
