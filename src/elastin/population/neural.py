"""Laws of the form of Eq. 1, with a neural ODE for the derivative of each term.

The ODE du/dtau = f(u) carries u = log x to log psi'(x). Its hidden layer is shared by the population; its last
layer, and the scales of its input and output, are the specimen's own. The flow is integrated once, at the
table's points, and the table is the law.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from elastin.mechanics.invariants import INVARIANTS
from elastin.mechanics.laws import Laws, Terms, in_plane
from elastin.population.ansatz import Ansatz, Parameter, Shared, bounded_exp, sigmoid
from elastin.population.arrays import repeated, running_maximum
from elastin.support import Array, InputError, namespace, unknown

ALL_TERMS = (*INVARIANTS, *("+".join(pair) for pair in combinations(INVARIANTS, 2)))
SYMMETRY_TERMS = {
    "isotropic": ("I1", "I2"),
    "transverse": ("I1", "I2", "I1+I4v"),
    "anisotropic": ("I1", "I2", "I1+I4v", "I1+I4w", "I4v+I4w"),
}
INTERVALS, HIDDEN, STEPS = 20, 2, 3
_STRAIN_POWER = np.array([2, 2, 1, 1])
"""I1 and I2 grow as the square of a small strain, the fibre invariants as the strain itself."""


def term_names(terms: Iterable[str]) -> tuple[str, ...]:
    """Terms such as 'i4v + I1' in their usual spelling and order."""
    spellings = {frozenset(term.lower().split("+")): term for term in ALL_TERMS}
    chosen = set()
    for term in terms:
        if (key := frozenset(term.lower().replace(" ", "").split("+"))) not in spellings:
            raise unknown("term", term, ALL_TERMS)
        chosen.add(spellings[key])
    if not any("I1" in term or "I2" in term for term in chosen):
        raise InputError("These terms have no stiffness across the fibres. Add one with I1 or I2.")
    return tuple(term for term in ALL_TERMS if term in chosen)


@dataclass(frozen=True, kw_only=True)
class Neural(Ansatz):
    terms: tuple[str, ...]

    @property
    def name(self) -> str:
        return "neural"

    @property
    def families(self) -> int:
        return sum(any(fibre in term for term in self.terms) for fibre in INVARIANTS[2:])

    def first_layers(self) -> Array:
        """Each unit's slope and centre in log x."""
        units = np.stack([np.ones(HIDDEN), np.linspace(-0.3, -1.8, HIDDEN)])
        return np.tile(units.ravel(), len(self.terms))

    def _material_parameters(self) -> list[Parameter]:
        share, parameters = -np.log(2 * len(self.terms)), []
        for term in self.terms:
            fibrous = "I4" in term
            # The two fibres could swap; this makes v the stronger one.
            lead = 0.5 * ("I4v" in term and "I4w" not in term) - 0.5 * ("I4w" in term)
            parameters += [
                Parameter(f"{term}.gain", share + lead, 0.7, by_stress=1),
                Parameter(f"{term}.range", -0.2, 0.15, by_strain=1),
                Parameter(f"{term}.power", 0.7 if fibrous else 0.3, 0.3),
                *(Parameter(f"{term}.weight{unit + 1}", 0.0, 0.4) for unit in range(HIDDEN)),
                *([] if fibrous else [Parameter(f"{term}.rest", share - 1, 0.7, by_stress=1)]),
                *([Parameter(f"{term}.mix", 0.0, 1.0)] if "+" in term else []),
            ]
        return parameters

    def _material(self, parameters: Array, shared: Shared, angle: Array) -> Laws:
        xp = namespace(parameters)

        def each(name: str) -> Array:
            """This parameter of every term, or zero for a term that lacks it: shape (..., terms, 1)."""
            choice = np.equal.outer(self.names, [f"{term}.{name}" for term in self.terms])
            return (parameters @ choice.astype(float))[..., None]

        first, last = (np.eye(4)[[INVARIANTS.index(t.split("+")[k]) for t in self.terms]] for k in (0, -1))
        mix, log_range = sigmoid(each("mix")), each("range").clip(-5, 5)
        weights = (mix * first + (1 - mix) * last) * xp.exp(-_STRAIN_POWER * log_range) / shared.ranges

        last_layer = [each(f"weight{unit + 1}") for unit in range(HIDDEN)]
        rise = _flow(shared.layers.reshape(-1, 2, HIDDEN, 1), each("power"), last_layer)
        energy = shared.stress * shared.ranges[2] / 2
        rise = energy * bounded_exp(each("gain") + log_range) * rise
        # Mirroring the first coefficient makes the spline start at zero.
        spline = xp.concatenate([-rise[..., :1], rise], axis=-1)
        fibre_free = np.array([["I4" not in term] for term in self.terms])
        spline += fibre_free * energy * bounded_exp(each("rest") + 2 * log_range)
        # With this distance, the Cauchy stress along a fibre leaves the table as a straight line in the stretch.
        distance = 0.6 * (1 + weights[..., 2:].sum(-1, keepdims=True))

        second = np.full(angle.shape, np.radians(self.fibres[1])) if len(self.fibres) == 2 else angle + np.pi / 2
        table = Terms("table", weights, xp.concatenate([spline, distance], axis=-1))
        return Laws((table,), in_plane(xp.stack([angle, second], axis=-1)))


def _flow(hidden: Array, power: Array, last_layer: Sequence[Array]) -> Array:
    """exp(u(1)) from u(0) = log x at the table's points, shape (..., terms, INTERVALS + 1). x = 1 stays put."""
    xp = namespace(power)
    units = [(weight, hidden[:, 0, k], hidden[:, 1, k]) for k, weight in enumerate(last_layer)]

    def bend(u: Array) -> Array:
        return sum(weight * xp.tanh(slope * (u - centre)) for weight, slope, centre in units)

    def speed(u: Array) -> Array:
        return power * u + bend(u) - at_one

    def midpoint(_: Array, u: Array) -> Array:
        return u + speed(u + speed(u) / (2 * STEPS)) / STEPS

    at_one, points = bend(0.0), (np.arange(INTERVALS + 1) + 0.5) / INTERVALS
    end = repeated(STEPS, midpoint, np.log(points) + xp.zeros_like(power))
    # The exact flow is monotone, but fixed steps with wild weights are not.
    return bounded_exp(running_maximum(end))
