"""What can be known about a new specimen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

import numpy as np

from elastin.measurements.readings import Readings
from elastin.mechanics.laws import Laws
from elastin.support import Array, InputError


def _spreads(spread: Array, shape: tuple[int, ...], name: str) -> Array:
    values = np.asarray(spread, float)
    if values.shape not in ((), shape) or not (np.isfinite(values) & (values > 0)).all():
        raise InputError(f"The {name} must be one positive number, or an array of them with shape {shape}.")
    return np.broadcast_to(values, shape).copy()


@dataclass(frozen=True, eq=False)
class NearParameters:
    """The parameters lie around `centre`, with standard deviations `spread`."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, centre: Array, spread: Array, scales: Array) -> Self:
        centre = np.asarray(centre, float)
        if centre.shape != scales.shape or not np.isfinite(centre).all():
            raise InputError(f"Give {len(scales)} finite parameters, in the order of population.ansatz.names.")
        return cls(centre, scales * _spreads(spread, scales.shape, "spread"))


@dataclass(frozen=True, eq=False)
class FunctionOfLaw:
    """`function(law)` was observed as `value`, with independent errors of standard deviation `noise`."""

    function: Callable[[Laws], Array] = field(metadata={"static": True})
    value: Array
    noise: Array

    @classmethod
    def of(cls, function: Callable[[Laws], Array], value: Array, noise: Array, example: Laws) -> Self:
        import jax

        from elastin.mechanics.compiled import precise

        try:
            with precise():
                shape = jax.eval_shape(lambda law: jax.numpy.asarray(function(law)), example).shape
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            raise InputError("The function cannot be differentiated. Write it with jax.numpy, not numpy.") from error
        value = np.asarray(value, float)
        if value.shape != shape or not np.isfinite(value).all():
            raise InputError(f"The function returns the shape {shape}. Give finite observed values of that shape.")
        return cls(function, value, _spreads(noise, shape, "noise"))


Observation: TypeAlias = Readings | NearParameters | FunctionOfLaw


def usable(readings: Readings, prestretch: bool) -> Readings:
    """A mounted specimen is under stress, so exact zeros at its first point are placeholders."""
    return readings.take((readings.stress != 0) | readings.displacement.any(1)) if prestretch else readings


def joined(parts: list[Readings]) -> Readings:
    """One specimen's readings from several occasions, with their curves kept apart."""
    curves = [part.take(part.curve == curve) for part in parts for curve in np.unique(part.curve)]
    marks = {
        np.array(
            [*np.sort(c.stress), *c.displacement.sum(0), c.component.sum(), c.loading.angle[0]], np.float32
        ).tobytes()
        for c in curves
    }
    if len(parts) > 1 and len(marks) < len(curves):
        raise InputError("The population is already conditioned on one of these curves. Give only new tests.")
    starts = np.cumsum([0, *(part.curve.max() + 1 for part in parts)])
    return Readings.concatenate(
        [replace(part, curve=part.curve + start) for part, start in zip(parts, starts, strict=False)]
    )
