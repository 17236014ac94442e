"""The form of a population's laws: which parameters a specimen has, and how they become a law.

Parameters are dimensionless. They count in the data's own scales of stress and strain, so that one prior
serves rubber and brain alike, in any unit.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elastin.mechanics.laws import Laws
from elastin.population.arrays import on_rows
from elastin.support import Array, namespace

TYPICAL_PRESTRETCH = 1.1


class Shared(NamedTuple):
    """What all specimens have in common.

    layers  the learned weights of the hidden layers, flattened
    ranges  (4,) the typical largest value of each invariant, measured from rest
    stress  the typical peak stress
    """

    layers: Array
    ranges: Array
    stress: Array


class Parameter(NamedTuple):
    """A specimen's own parameter and its prior.

    `by_stress` and `by_strain` say how it moves for a specimen that is e times as stiff, or reaches the same
    stress at e times the strain.
    """

    name: str
    mean: float
    spread: float
    by_stress: float = 0.0
    by_strain: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Ansatz(ABC):
    """`fibres` holds known directions in degrees; without them, laws with fibres fit their angle."""

    fibres: tuple[float, ...] = ()
    prestretch: bool = False

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def families(self) -> int:
        """The number of fibre directions that the energy depends on."""

    @abstractmethod
    def _material_parameters(self) -> list[Parameter]: ...

    @abstractmethod
    def _material(self, parameters: Array, shared: Shared, angle: Array) -> Laws: ...

    def first_layers(self) -> Array:
        return np.zeros(0)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        angle = [Parameter("angle", 0.0, 0.8)] if self.families and not self.fibres else []
        mounting = [Parameter(f"prestretch_{axis}", 0.0, 0.7) for axis in "xy"] if self.prestretch else []
        return (*self._material_parameters(), *angle, *mounting)

    @cached_property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def angle_index(self) -> int | None:
        return self.names.index("angle") if "angle" in self.names else None

    def column(self, field: str) -> Array:
        return np.array([getattr(parameter, field) for parameter in self.parameters])

    def prior_covariance(self) -> Array:
        """Specimens mostly differ in overall stiffness and in the length of their toe region."""
        stiffer, longer = 0.25 * self.column("by_stress"), 0.45 * self.column("by_strain")
        return np.diag(self.column("spread") ** 2) + np.outer(stiffer, stiffer) + np.outer(longer, longer)

    def laws(self, shared: Shared, parameters: Array) -> Laws:
        """A law for each vector of `parameters` (..., size)."""
        xp = namespace(parameters)
        known = np.full(parameters.shape[:-1], np.radians(self.fibres[0] if self.fibres else 0.0))
        angle = known if self.angle_index is None else parameters[..., self.angle_index]
        laws = self._material(parameters, shared, angle)
        if not self.prestretch:
            return laws
        return replace(laws, prestretch=xp.stack(list(self._mounting(parameters).values()), axis=-1))

    def constants(self, parameters: Array, shared: Shared) -> dict[str, Array]:
        """The parameters that have a physical meaning, in the data's unit."""
        return self._mounting(parameters)

    def _mounting(self, parameters: Array) -> dict[str, Array]:
        return {
            name: 1 + (TYPICAL_PRESTRETCH - 1) * bounded_exp(parameters[..., k])
            for k, name in enumerate(self.names)
            if "prestretch" in name
        }


def build(ansatz: Ansatz, shared: Shared, parameters: Array) -> Laws:
    """One law for each row of `parameters`, with NumPy arrays."""
    return on_rows(Ansatz.laws, ansatz, shared, parameters)


def bounded_exp(x: Array) -> Array:
    """exp(x), kept finite and positive for any x."""
    return namespace(x).exp(x.clip(-40, 40))


def sigmoid(x: Array) -> Array:
    return 1 / (1 + bounded_exp(-x))
