"""How measurements depart from a specimen's law.

On the scale asinh(stress / knee), which is logarithmic for large stresses and linear for small ones, a measured
curve is the law's curve plus a Gaussian process along it. Every point also carries independent noise. The
process has a mean and a size for each kind of trace, since a protocol can stray the same way in every specimen:
a lab's first test, for one, often reads stiffer than any elastic law allows beside the later ones.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from elastin.measurements.readings import Readings
from elastin.mechanics.loading import AXES
from elastin.support import Array, namespace


class Expectation(NamedTuple):
    """For some readings, the map from a law's stresses to the mean of their transformed measurements."""

    knee: Array
    offset: Array
    early: Array
    late: Array

    def __call__(self, stress: Array) -> Array:
        level = namespace(stress).asinh((stress + self.offset) / self.knee)
        early, late = ramps(level)
        return level + self.early * early + self.late * late


def ramps(level: Array) -> tuple[Array, Array]:
    """The shapes of a mean misfit. Both are zero at rest and bounded past the data."""
    xp = namespace(level)
    return xp.tanh(level), 3 * xp.tanh(level / 3)


@dataclass(frozen=True)
class Misfit:
    """
    knee        the stress above which misfit grows in proportion to stress
    size        its typical standard deviation there, as a share of the stress
    length      the distance along a curve, in the norm of F - I, over which it decorrelates by a factor e
    together    its correlation between the stress components of one curve
    offset      the mean normal stress at zero strain, as from a preload, which no law at rest can carry
    fade        the distance along a curve over which the law takes that stress over
    noise       the standard deviation of one point's noise at zero stress
    noise_rate  its growth with stress, as a share of the stress
    points      the typical number of points in a curve; a denser curve tells no more
    ceiling     the largest stress measured, past which the misfit is not taken to grow
    kinds       for each tested protocol and component, the mean's early and late part, and a factor on `size`
    other       that factor for traces of any other kind, whose mean is unknown
    """

    knee: float
    size: float
    length: float
    together: float
    offset: float
    fade: float
    noise: float
    noise_rate: float
    points: float
    ceiling: float
    kinds: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    other: float = 1.0

    def transform(self, stress: Array) -> Array:
        return np.asinh(stress / self.knee)

    def slope(self, stress: Array) -> Array:
        return 1 / np.hypot(stress, self.knee)

    def _by_kind(self, readings: Readings) -> Array:
        names, kind = trace_kinds(readings)
        return np.array([self.kinds.get(name, (0, 0, self.other)) for name in names], float)[kind].T

    def expectation(self, readings: Readings) -> Expectation:
        offset = self.offset * np.exp(-np.abs(readings.position) / self.fade) * (readings.component % 4 == 0)
        return Expectation(self.knee, offset, *self._by_kind(readings)[:2])

    def covariance(self, readings: Readings) -> Array:
        """The covariance of transformed readings about their expectation."""
        position, curve, component = readings.position, readings.curve, readings.component
        link = (curve[:, None] == curve) * np.where(component[:, None] == component, 1, self.together)
        size = self.size * self._by_kind(readings)[2]
        smooth = np.outer(size, size) * link * np.exp(-np.abs(position[:, None] - position) / self.length)
        surplus = np.maximum(np.bincount(readings.trace, readings.count)[readings.trace] / self.points, 1)
        noise = np.hypot(self.noise, self.noise_rate * readings.stress) * self.slope(readings.stress)
        return smooth + np.diag(noise**2 * surplus / readings.count + 1e-3 * size**2)

    def perturb(self, stress: Array, readings: Readings, rng: np.random.Generator) -> Array:
        """Predicted stresses (draws, readings) as a test would measure them."""
        common, own = (
            _wander(group, readings.position / self.length, len(stress), rng)
            for group in (readings.curve, readings.trace)
        )
        wander = np.sqrt(self.together) * common + np.sqrt(1 - self.together) * own
        seen = stress.clip(-self.ceiling, self.ceiling)
        level = self.expectation(readings)(seen) + self.size * self._by_kind(readings)[2] * wander
        stress = stress - seen + self.knee * np.sinh(level)
        return stress + np.hypot(self.noise, self.noise_rate * stress) * rng.standard_normal(stress.shape)


def trace_kinds(readings: Readings) -> tuple[list[str], Array]:
    """The names of the kinds of trace, such as "off-x yy", and each reading's."""
    first = np.empty(readings.trace.max() + 1, int)
    first[readings.trace] = np.arange(len(readings))
    traces = zip(readings.protocol[first], readings.component[first], strict=True)
    names, kind = np.unique([f"{name} {AXES[k // 3]}{AXES[k % 3]}" for name, k in traces], return_inverse=True)
    return names.tolist(), kind[readings.trace]


def _wander(group: Array, position: Array, draws: int, rng: np.random.Generator) -> Array:
    """Independent Ornstein-Uhlenbeck processes, one per group, of unit variance and length."""
    order = np.lexsort((position, group))
    kept = np.exp(-np.abs(np.diff(position[order], prepend=0))) * (np.diff(group[order], prepend=-1) == 0)
    values = rng.standard_normal((len(order), draws)) * np.sqrt(1 - kept**2)[:, None]
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    ends = np.append(starts[1:], len(order))
    for step in range(1, (ends - starts).max()):
        at = (starts + step)[starts + step < ends]
        values[at] += kept[at, None] * values[at - 1]
    return values[np.argsort(order)].T
