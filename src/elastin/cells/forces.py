"""The forces between two cells, in mm, N and MPa. The same arithmetic serves NumPy arrays and compiled loops.

distance  between the two centres
touching  R1 + R2, the distance below which they overlap
reduced   R1 R2 / (R1 + R2)
per_rest  1 / the bond's rest length, or 0 where there is no bond
theta     the six coefficients of attraction
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from elastin.cells.arguments import ORDER
from elastin.support import Array, jit

MODULUS = 0.2
_POLE = 3 * np.pi / 4  # repulsion is infinite where the contact's radius is this many reduced radii

# Sums may be reordered so that loops vectorise, but NaN stays NaN so that a failed solve is noticed.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
compiled = jit(nogil=True, **_ARITHMETIC)
_inlined = register_jitable(forceinline=True, **_ARITHMETIC)


@_inlined
def _contact(distance: Array, touching: Array, reduced: Array) -> tuple[Array, Array, Array]:
    """The overlap, the contact's radius a, and 1 / (1 - u), kept finite for trial steps that pass the pole."""
    overlap = np.maximum(touching - distance, 0.0)
    radius, pole = np.sqrt(reduced * overlap), _POLE * reduced
    return overlap, radius, pole / np.maximum(pole - radius, 1e-3 * pole)


@_inlined
def repulsion(distance: Array, touching: Array, reduced: Array) -> Array:
    """The neo-Hookean push of overlapping cells."""
    overlap, radius, w = _contact(distance, touching, reduced)
    return 8 * MODULUS / 3 * radius * overlap * (1 + w + w * w)


@_inlined
def attraction(distance: Array, touching: Array, per_rest: Array, theta: Array) -> Array:
    """The pull of a bond that is longer than its rest length."""
    s = np.maximum(distance * per_rest - 1, 0.0)
    higher = theta[3] + s * (theta[4] + s * theta[5])
    return touching * touching * s * (theta[0] + s * (theta[1] + s * (theta[2] + s * higher)))


@_inlined
def tension(distance: Array, touching: Array, reduced: Array, per_rest: Array, theta: Array) -> Array:
    return attraction(distance, touching, per_rest, theta) - repulsion(distance, touching, reduced)


@_inlined
def stiffness(distance: Array, touching: Array, reduced: Array, per_rest: Array, theta: Array) -> Array:
    """The derivative of `tension` with respect to the distance."""
    _, radius, w = _contact(distance, touching, reduced)
    contact = 4 * MODULUS / 3 * radius * (3 * (1 + w + w * w) + (1 + 2 * w) * w * (w - 1))
    s = np.maximum(distance * per_rest - 1, 0.0)
    higher = 4 * theta[3] + s * (5 * theta[4] + s * 6 * theta[5])
    bond = theta[0] * (s > 0) + s * (2 * theta[1] + s * (3 * theta[2] + s * higher))
    return contact + touching * touching * per_rest * bond


def energy(distance: Array, touching: Array, reduced: Array, per_rest: Array, theta: Array) -> Array:
    """The energy of which `tension` is the derivative."""
    pole = _POLE * reduced
    u = _contact(distance, touching, reduced)[1] / pole
    shape = u**5 / 5 - u**4 / 4 + u**2 / 2 + 2 * u + 3 * np.log1p(-u) + u / (1 - u)
    s = np.maximum(distance * per_rest - 1, 0.0)
    bond = sum(theta[k] * s ** (k + 2) / (k + 2) for k in range(ORDER))
    return 16 * MODULUS * pole**5 / (3 * reduced**2) * shape + touching**2 * distance / (1 + s) * bond


def force_scale(radius: float) -> float:
    """The repulsion of two equal cells one radius apart. Tolerances are shares of it."""
    return float(repulsion(radius, 2 * radius, radius / 2))
