"""Checks of what a user asks of the cell model. They need no compiled code, so a mistake is answered at once."""

import numpy as np

from elastin.support import Array, InputError

LAYERS = ("intima", "media", "adventitia")
ORDER = 6
RADIUS = 0.015
SPACING, GRIP, FIRST_REACH, SECOND_REACH = 1.6, 4.0, 2.7, 3.0  # in radii

TOLERANCE = 1e-4
"""The largest force left on a cell, as a share of `force_scale`: 8.3e-8 N for cells of radius 0.015 mm."""

_MOST_BINS = 3e7


def coefficients(theta: Array, name: str = "theta") -> Array:
    """`theta` as six checked floats."""
    values = np.atleast_1d(np.array(theta, float))
    if values.shape != (ORDER,):
        raise InputError(f"Give six coefficients for {name}, in MPa, not {values.size}. Use 0 for those not wanted.")
    if (wrong := ~(np.isfinite(values) & (values >= 0))).any():
        k = np.argmax(wrong)
        raise InputError(
            f"Coefficient {k + 1} of {name} is {values[k]:g}. A stretched bond must pull: give a number of 0 or more."
        )
    if not values.any():
        raise InputError(f"All coefficients of {name} are 0, so nothing holds the cells together. Make one positive.")
    return values


def strains(values: Array) -> Array:
    return _loads(values, "strains", above=-1)


def pressures(values: Array) -> Array:
    array = _loads(values, "pressures", above=-np.inf)
    if array.min() < 0:
        raise InputError(f"A pressure is {array.min():g} MPa, which would collapse the vessel. Give 0 or more.")
    return array


def diameters(values: Array) -> Array:
    return _loads(values, "stent's diameters", above=0)


def tolerance(share: float) -> float:
    if not 0 < share < 1:
        raise InputError(f"The tolerance is {share:g}. Give a share between 0 and 1, such as {TOLERANCE:g}.")
    return share


def box(size: Array, radius: float, spacing: float) -> Array:
    """The sides (3,) of a box that has room for its cells."""
    size = _lengths(size, "box's sides", 3)
    _check_room(size, size[1:].min(), radius, spacing)
    return size


def tube(diameter: float, thicknesses: Array, length: float, radius: float, spacing: float) -> Array:
    """The radii (4,) that bound the layers of a tube that has room for its cells."""
    _lengths([diameter, length], "tube's diameter and length", 2)
    thicknesses = _lengths(thicknesses, "layers' thicknesses", len(LAYERS))
    faces = np.cumsum([diameter / 2, *thicknesses])
    _check_room(np.array([length, 2 * faces[-1], 2 * faces[-1]]), min(*thicknesses, diameter / 4), radius, spacing)
    return faces


def _loads(values: Array, name: str, above: float) -> Array:
    array = np.atleast_1d(np.array(values, float))
    if array.ndim > 1 or not array.size or not (np.isfinite(array) & (array > above)).all():
        limit = f" above {above:g}" if np.isfinite(above) else ""
        raise InputError(f"The {name} are {array.tolist()}. Give a list of one or more numbers{limit}.")
    return array


def _lengths(values: Array, name: str, count: int) -> Array:
    array = np.array(values, float)
    if array.shape != (count,) or not (np.isfinite(array) & (array > 0)).all():
        raise InputError(f"The {name} are {array.tolist()}. Give {count} positive numbers.")
    return array


def _check_room(size: Array, thinnest: float, radius: float, spacing: float) -> None:
    _lengths([radius, spacing], "cells' radius and spacing", 2)
    if not 1.2 <= spacing <= 2.2:
        raise InputError(f"The spacing is {spacing:g} radii. Give 1.2 to 2.2: beyond that, bonds do not hold a tissue.")
    if size[0] < (shortest := (2 * GRIP + SECOND_REACH) * radius):
        raise InputError(
            f"A length of {size[0]:g} mm is too small for two grips of {GRIP * radius:g} mm with cells between them. "
            f"Give at least {shortest:g} mm along x, or smaller cells."
        )
    if thinnest < 2 * radius:
        raise InputError(
            f"The sample is too thin for cells {2 * radius:g} mm across. "
            "Make every side or layer at least one cell thick and a lumen four, or use smaller cells."
        )
    if np.prod(size / (spacing * radius) + 3) > _MOST_BINS:
        sides = " x ".join(f"{side:g}" for side in size)
        raise InputError(f"{sides} mm is too large for cells of radius {radius:g} mm. Check that lengths are in mm.")
