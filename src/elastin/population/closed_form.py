"""Classical laws as an ansatz. Their constants stay positive, so that every draw is polyconvex."""

from dataclasses import dataclass

import numpy as np

from elastin.mechanics.classical import CLASSICAL, holzapfel_gasser_ogden
from elastin.mechanics.laws import Laws
from elastin.population.ansatz import Ansatz, Parameter, Shared, bounded_exp, sigmoid
from elastin.support import Array

FIBROUS = "holzapfel-gasser-ogden"

# Each constant's unit, as powers of the data's stress and of the range of I1 - 3, and its typical logarithm.
_MODULUS, _EXPONENT = (1, -0.5, -2.0), (0, -1.0, 0.5)
_POLYNOMIAL = {f"c{k}0": (1, 0.5 - k, -1.5 - k / 2) for k in range(1, 7)}
_CONSTANTS = {
    "neo-hookean": {"mu": (1, -0.5, -0.5)},
    "mooney-rivlin": {"c10": _MODULUS, "c01": _MODULUS},
    "yeoh": dict(list(_POLYNOMIAL.items())[:3]),
    "reduced-polynomial": _POLYNOMIAL,
    "may-newman": {"mu": (1, -0.5, -3.0), "k1": (1, -0.5, -3.0), "k2": _EXPONENT},
    FIBROUS: {"c10": (1, -0.5, -3.0), "k1": (1, -0.5, -1.0), "k2": _EXPONENT},
}


@dataclass(frozen=True, kw_only=True)
class ClosedForm(Ansatz):
    """With `two_families`, the fibres lie at plus and minus the angle, unless both directions are known."""

    law_name: str
    two_families: bool = False

    @property
    def name(self) -> str:
        return self.law_name

    @property
    def families(self) -> int:
        return (self.law_name == FIBROUS) * (1 + self.two_families)

    def _material_parameters(self) -> list[Parameter]:
        constants = [
            Parameter(name, mean, 1.0 if stress else 0.5, stress, 2 * power)
            for name, (stress, power, mean) in _CONSTANTS[self.law_name].items()
        ]
        return [*constants, *([Parameter("kappa", 0.5, 1.0)] if self.families else [])]

    def constants(self, parameters: Array, shared: Shared) -> dict[str, Array]:
        angle = {} if self.angle_index is None else {"angle": np.degrees(parameters[..., self.angle_index])}
        return self._moduli(parameters, shared) | angle | super().constants(parameters, shared)

    def _moduli(self, parameters: Array, shared: Shared) -> dict[str, Array]:
        own = {name: parameters[..., k] for k, name in enumerate(self.names)}
        values = {
            name: bounded_exp(own[name]) * shared.stress**stress * shared.ranges[0] ** power
            for name, (stress, power, _) in _CONSTANTS[self.law_name].items()
        }
        return values | ({"kappa": sigmoid(own["kappa"]) / 3} if self.families else {})

    def _material(self, parameters: Array, shared: Shared, angle: Array) -> Laws:
        constants = self._moduli(parameters, shared)
        if not self.families:
            return CLASSICAL[self.law_name](**constants)
        first = angle * (180 / np.pi)
        second = self.fibres[1] if len(self.fibres) == 2 else -first if self.two_families else None
        return holzapfel_gasser_ogden(**constants, angle=first, second_angle=second)
