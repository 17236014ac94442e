"""The range of deformation that tests have covered.

An incompressible deformation has a size, the norm of its logarithmic strain, and a mode between uniaxial and
equibiaxial tension. Simple shear is planar, and uniaxial compression is equibiaxial.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from elastin.mechanics import invariants as kinematics
from elastin.support import Array

MODES = ("uniaxial", "planar", "equibiaxial")
LOG_STRETCHES = np.array([[1, -0.5, -0.5], [1, 0, -1], [1, 1, -2]])
"""Each mode's principal logarithmic strains, per unit of the largest."""


def principal_strains(F: Array) -> Array:
    """Isochoric and logarithmic, from the largest."""
    strains = np.log(np.linalg.eigvalsh(F.mT @ F)[..., ::-1]) / 2
    return strains - strains.mean(-1, keepdims=True)


def size_and_mode(strains: Array) -> tuple[Array, Array]:
    """The norm of principal strains, and the index of the closest mode."""
    directions = LOG_STRETCHES / np.linalg.norm(LOG_STRETCHES, axis=1, keepdims=True)
    return np.linalg.norm(strains, axis=-1), (strains @ directions.T).argmax(-1)


def equivalent_stretch(size: Array, mode: Array) -> Array:
    """The largest stretch of a pure mode at the given size."""
    return np.exp(size / np.linalg.norm(LOG_STRETCHES, axis=1)[mode])


@dataclass(frozen=True)
class TestedRange:
    """
    protocols  the names of the tests
    largest    for each tested mode, the largest stretch that any specimen reached in it
    common     for each tested mode, the stretch that three in four of its specimens reached
    stretches  the smallest and the largest principal stretch
    invariants the largest I1 and I2
    """

    __test__ = False  # not a class for pytest to collect

    protocols: tuple[str, ...]
    largest: dict[str, float]
    common: dict[str, float]
    stretches: tuple[float, float]
    invariants: tuple[float, float]

    @classmethod
    def of(cls, F: Array, specimen: Array, protocols: list[str]) -> Self:
        size, mode = size_and_mode(principal_strains(F))
        reach = np.zeros((specimen.max() + 1, len(MODES)))
        np.maximum.at(reach, (specimen, mode), size)
        # Close to rest, noise in the stretches takes every mode.
        reach[reach < 0.25 * reach.max(1, keepdims=True)] = 0
        tested = {
            name: equivalent_stretch(r[r > 0], k)
            for k, (name, r) in enumerate(zip(MODES, reach.T, strict=True))
            if r.any()
        }
        principal, rows = np.linalg.svd(F, compute_uv=False), kinematics.tensor(F)
        first, second = (kinematics.trace(kinematics.gram(part)).max() for part in (rows, kinematics.cofactor(rows)))
        return cls(
            tuple(protocols),
            {name: float(stretch.max()) for name, stretch in tested.items()},
            {name: float(np.quantile(stretch, 0.25)) for name, stretch in tested.items()},
            (float(principal.min()), float(principal.max())),
            (float(first), float(second)),
        )

    def describe(self) -> str:
        modes = " and ".join(f"{mode} {stretch:.3g}" for mode, stretch in self.largest.items())
        return f"stretches from {self.stretches[0]:.3g} to {self.stretches[1]:.3g}, equivalent to {modes}"

    def beyond(self, strains: Array) -> tuple[Array, Array]:
        """Masks of the principal strains that are larger than any tested, and of the others in an untested mode."""
        size, mode = size_and_mode(strains)
        reach = np.log([self.largest.get(name, 1.0) for name in MODES]) * np.linalg.norm(LOG_STRETCHES, axis=1)
        untested = (reach[mode] == 0) & (size > 0.25 * reach.max())
        return ~untested & (size > 1.001 * np.where(reach > 0, reach, reach.max())[mode]), untested

    def exceeded_by(self, F: Array) -> list[str]:
        """A warning if any of these deformations makes a law extrapolate."""
        strains = principal_strains(F)
        larger, untested = self.beyond(strains)
        modes = " and ".join(MODES[k] for k in np.unique(size_and_mode(strains[untested])[1]))
        why = f"No test was {modes}; they" if modes else "The tests"
        share = (larger | untested).mean()
        return [f"{share:.1%} of these points are extrapolated. {why} covered {self.describe()}."] if share else []
