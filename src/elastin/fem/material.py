"""Laws inside compiled loops."""

import math
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numba.extending import register_jitable

from elastin.fem.lanes import Lanes, every, grouped, lanes, take
from elastin.mechanics import invariants, shapes, tangent
from elastin.mechanics.invariants import Four, Vector, kirchhoff
from elastin.mechanics.laws import Laws
from elastin.mechanics.shapes import LARGEST_EXPONENT, SHAPES, levelled, spline_piece
from elastin.mechanics.tangent import entry, geometric, weighted
from elastin.support import Array, jit

# Not "nnan" or "ninf": the solver must see a stress that has overflowed.
FLAGS: dict[str, Any] = {"fastmath": {"contract", "arcp", "nsz", "reassoc", "afn"}, "error_model": "numpy"}
kernel = jit("mechanics", nogil=True, **FLAGS)
# Parts of kernels count no references, which would cost more than their arithmetic.
_PART: dict[str, Any] = FLAGS | {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
called, inlined = numba.njit(**_PART), numba.njit(forceinline=True, **_PART)

for _module, _names in (
    (
        invariants,
        "dot cross scaled determinant isochoric cofactor gram fibre_tensor structure "
        "trace invariants kirchhoff _component",
    ),
    (shapes, "spline_piece levelled"),
    (tangent, "entry weighted geometric"),
):
    for _name in _names.split():
        register_jitable(forceinline=True, **FLAGS)(getattr(_module, _name))

TABLE, POLYNOMIAL, EXPONENTIAL, GAUSSIAN = range(len(SHAPES))
_TEN_PER_CENT = (0.05, 0.05, 0.2, 0.2)


class Packed(NamedTuple):
    """Laws as `grouped` arrays: one group for all elements, or one for each group of them.

    forms   (terms, 2) each term's shape and number of coefficients
    moduli  the shear moduli at about 10 % strain: the scale of everything that only steadies the solver
    """

    forms: Array
    weights: Array
    coefficients: Array
    fibres: Array
    moduli: Array

    @classmethod
    def of(cls, laws: Laws) -> Self:
        forms = [
            (list(SHAPES).index(t.shape), t.coefficients.shape[-1])
            for t in laws.terms
            for _ in range(t.weights.shape[1])
        ]
        width = max(size for _, size in forms)
        padded = [np.pad(t.coefficients, ((0, 0), (0, 0), (0, width - t.coefficients.shape[-1]))) for t in laws.terms]
        arrays = (np.concatenate([t.weights for t in laws.terms], 1), np.concatenate(padded, 1), laws.fibres)
        weights, coefficients, fibres = (grouped(np.asarray(array, float)) for array in arrays)
        packed = cls(np.array(forms), weights, coefficients, fibres, np.empty_like(fibres[:, 0, 0], order="C"))
        _find_moduli(packed)
        return packed


@inlined
def mix(laws: Packed, law: int, t: int) -> Four:
    """A term's weights on the four invariants."""
    weights = lanes(laws.weights)
    return weights[law, t, 0], weights[law, t, 1], weights[law, t, 2], weights[law, t, 3]


@inlined
def fibre(laws: Packed, law: int, family: int) -> Vector:
    fibres = lanes(laws.fibres)
    return fibres[law, family, 0], fibres[law, family, 1], fibres[law, family, 2]


@inlined
def term(laws: Packed, law: int, t: int, strains: Four) -> tuple[Lanes, Lanes]:
    """The first and second derivative of one term, as `Terms.slopes` gives them."""
    w, c, shape, size = mix(laws, law, t), lanes(laws.coefficients)[law, t], laws.forms[t, 0], laws.forms[t, 1]
    x = max(w[0] * strains[0] + w[1] * strains[1] + w[2] * strains[2] + w[3] * strains[3], 0.0)
    if shape == TABLE:
        position = min(x, 1.0) * (size - 3)
        index = min(math.floor(position), size - 4)
        slope, bend = spline_piece(position - index, take(c, index), take(c[1:], index), take(c[2:], index))
        bend *= size - 3
        if not every(1 - x > 0):
            slope, bend = levelled(slope, bend, max(x - 1, 0.0), c[size - 1])
    elif shape == POLYNOMIAL:
        slope, bend = 0.0, 0.0
        for power in range(size, 0, -1):
            slope, bend = slope * x + power * c[power - 1], bend * x + slope
    else:
        rate = c[1] * x if shape == GAUSSIAN else c[1]
        growth = c[0] * math.exp(min(rate * x, LARGEST_EXPONENT))
        slope, bend = (growth * x, growth * (1 + 2 * rate * x)) if shape == GAUSSIAN else (growth, growth * rate)
    return slope, bend * (x > 0)


@inlined
def slopes(laws: Packed, law: int, strains: Four) -> Four:
    """The energy's derivatives in the four invariants."""
    one, two, v, w = 0.0, 0.0, 0.0, 0.0
    for t in range(len(laws.forms)):
        slope, share = term(laws, law, t, strains)[0], mix(laws, law, t)
        one, two, v, w = one + slope * share[0], two + slope * share[1], v + slope * share[2], w + slope * share[3]
    return one, two, v, w


@called
def elasticity(laws: Packed, law: int, tensors: Four, strains: Four, first: Four, A: Array) -> None:
    """Fills A (3, 3, 3, 3) with the spatial tangent."""
    P, Q = weighted(tensors, first)
    for i in range(3):
        for j in range(3):
            for k in range(3):
                for m in range(3):
                    A[i, j, k, m] = geometric(P, Q, i, j, k, m)
    for t in range(len(laws.forms)):
        bend, g = term(laws, law, t, strains)[1], kirchhoff(tensors, mix(laws, law, t))
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    for m in range(3):
                        A[i, j, k, m] += bend * entry(g, i, j) * entry(g, k, m)


@kernel
def _find_moduli(laws: Packed) -> None:
    for law in range(len(laws.moduli)):
        one, two, v, w = slopes(laws, law, _TEN_PER_CENT)
        lanes(laws.moduli)[law] = 2 * (one + two + v + w)
