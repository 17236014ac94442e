"""Material laws as data.

A law is a sum of convex, non-decreasing terms psi(x). Each argument x is a non-negative mix of the invariants
I1 - 3, I2 - 3, I4v - 1 and I4w - 1, and a term vanishes where its x is not positive. That is Eq. 1 of Tac et
al., and it is polyconvex at J = 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from elastin.mechanics import invariants as kinematics
from elastin.mechanics.loading import diagonal
from elastin.mechanics.shapes import SHAPES
from elastin.mechanics.tangent import geometric, weighted
from elastin.support import Array, InputError, namespace

STATES_AT_ONCE = 2**14
"""Pairs of a law and a deformation whose temporaries stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Terms:
    """Terms of one shape: `weights` (..., terms, 4) on the invariants, and `coefficients` (..., terms, k)."""

    shape: str = field(metadata={"static": True})
    weights: Array
    coefficients: Array

    def argument(self, invariants: kinematics.Four) -> Array:
        """Each term's x, and zero where it would be negative."""
        x = sum(self.weights[..., i] * invariants[i][..., None] for i in range(4))
        return namespace(x).where(x > 0, x, 0)

    def slopes(self, invariants: kinematics.Four) -> tuple[Array, Array]:
        """Each term's first and second derivative in its argument."""
        x = self.argument(invariants)
        slope, bend = SHAPES[self.shape].slopes(x, self.coefficients)
        return slope, bend * (x > 0)


@dataclass(frozen=True, eq=False)
class Laws:
    """A batch of incompressible hyperelastic laws, indexed like an array.

    `fibres` (..., 2, 3) holds each law's unit directions v and w. Every law meets every deformation: n laws and
    F of shape (..., 3, 3) give results of shape (n, ...). One law, `laws[i]`, adds no axis. Only the
    volume-preserving part of F strains the material.

    `prestretch` (..., 2), if it was fitted, is the stretch in x and y from rest to the state in which a specimen
    is mounted. Predicted tests start there; F always counts from rest.
    """

    terms: tuple[Terms, ...]
    fibres: Array
    prestretch: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.fibres.shape[:-2])

    @property
    def fibrous(self) -> bool:
        return any(terms.weights[..., 2:].any() for terms in self.terms)

    def __len__(self) -> int:
        return len(self.fibres[..., 0, 0])

    def __repr__(self) -> str:
        return f"Laws(shape={self.shape}, terms={[t.shape for t in self.terms]})"

    def __getitem__(self, index: Any) -> Self:
        return self.map(lambda array: array[index])

    def map(self, function: Callable[..., Array], *others: Self) -> Self:
        """The laws whose arrays are `function` of these arrays, and of their counterparts in `others`."""
        batches = (self, *others)
        terms = tuple(
            Terms(same[0].shape, function(*(t.weights for t in same)), function(*(t.coefficients for t in same)))
            for same in zip(*(laws.terms for laws in batches), strict=True)
        )
        fibres = function(*(laws.fibres for laws in batches))
        prestretch = None if self.prestretch is None else function(*(laws.prestretch for laws in batches))
        return type(self)(terms, fibres, prestretch)

    def scaled(self, factor: float) -> Self:
        """The same laws with every stress multiplied by `factor`, as for a change of unit."""
        terms = []
        for part in self.terms:
            factors = np.ones(part.coefficients.shape[-1])
            factors[SHAPES[part.shape].stresses] = factor
            terms.append(replace(part, coefficients=part.coefficients * factors))
        return replace(self, terms=tuple(terms))

    def rotated(self, frames: Array) -> Self:
        """The same laws where the material's axes are the columns of `frames` (..., 3, 3)."""
        laws = (
            self if self.shape else self.map(lambda array: np.broadcast_to(array, (*frames.shape[:-2], *array.shape)))
        )
        return replace(laws, fibres=laws.fibres @ frames.mT)

    def orthotropic(self) -> Self:
        """Laws with fibres along x and y that agree with these wherever the principal stretches lie along the axes.

        There, a fibre's invariant in the x-y plane is a mix of those along x and y, so the laws stay polyconvex.
        """
        shares = self.fibres[..., :2] ** 2
        terms = tuple(
            replace(t, weights=np.concatenate([t.weights[..., :2], t.weights[..., 2:] @ shares], axis=-1))
            for t in self.terms
        )
        return replace(self, terms=terms, fibres=np.broadcast_to(np.eye(3)[:2], self.fibres.shape))

    def mounting(self) -> Array:
        """The deformation gradient (..., 3, 3) from rest to the state in which tests start."""
        if self.prestretch is None:
            return np.broadcast_to(np.eye(3), (*self.shape, 3, 3))
        return diagonal(self.prestretch[..., 0], self.prestretch[..., 1])

    def energy(self, F: Array) -> Array:
        """Strain energy per unit of reference volume, shape (laws, ...)."""
        return self._everywhere(Laws.paired_energy, F)

    def stress(self, F: Array) -> Array:
        """Cauchy stress, shape (laws, ..., 3, 3), with zero trace: the boundaries decide the pressure."""
        return self._everywhere(Laws._paired_cauchy, F)

    def tangent(self, F: Array) -> Array:
        """The energy's second derivative in F_iJ and F_kL, shape (laws, ..., 3, 3, 3, 3)."""
        return self._everywhere(Laws._paired_tangent, F)

    def paired_energy(self, F: Array) -> Array:
        """The energy of each law at its own F, paired by broadcasting."""
        invariants = kinematics.invariants(self.structure(F))
        return sum(SHAPES[t.shape].energy(t.argument(invariants), t.coefficients).sum(-1) for t in self.terms)

    def paired_kirchhoff(self, F: Array) -> kinematics.Symmetric:
        """The components of the deviatoric Kirchhoff stress of each law at its own F."""
        tensors = self.structure(F)
        return kinematics.kirchhoff(tensors, self._slopes(kinematics.invariants(tensors)))

    def structure(self, F: Array) -> kinematics.Four:
        """The spatial tensors whose traces are the four isochoric invariants."""
        v, w = kinematics.vector(self.fibres[..., 0, :]), kinematics.vector(self.fibres[..., 1, :])
        return kinematics.structure(kinematics.isochoric(kinematics.tensor(F)), v, w)

    def _slopes(self, invariants: kinematics.Four) -> kinematics.Four:
        """The energy's derivatives in the four invariants."""
        parts = [(t.weights, t.slopes(invariants)[0]) for t in self.terms]
        one, two, v, w = (sum((weights[..., i] * slope).sum(-1) for weights, slope in parts) for i in range(4))
        return one, two, v, w

    def _paired_cauchy(self, F: Array) -> Array:
        volume = kinematics.determinant(kinematics.tensor(F))
        return kinematics.matrix(self.paired_kirchhoff(F)) / volume[..., None, None]

    def _paired_tangent(self, F: Array) -> Array:
        xp, tensors = namespace(self.fibres), self.structure(F)
        invariants = kinematics.invariants(tensors)
        P, Q = weighted(tensors, self._slopes(invariants))
        A = xp.stack([geometric(P, Q, i, j, k, m) for i, j, k, m in np.ndindex(3, 3, 3, 3)], axis=-1)
        A = A.reshape(*A.shape[:-1], 9, 9)
        for t in self.terms:
            each = tuple(tuple(component[..., None] for component in tensor) for tensor in tensors)
            g = kinematics.matrix(kinematics.kirchhoff(each, xp.unstack(t.weights, axis=-1)))  # type: ignore[arg-type]
            g = g.reshape(*g.shape[:-2], 9)
            A += (g * t.slopes(invariants)[1][..., None]).mT @ g
        inverse = xp.linalg.inv(F)
        return xp.einsum(
            "...ijkl,...Jj,...Ll->...iJkL", A.reshape(*A.shape[:-2], 3, 3, 3, 3), inverse, inverse, optimize=True
        )

    def _everywhere(self, paired: Callable[[Self, Array], Array], F: Array) -> Array:
        """`paired` for every law at every F."""
        xp = namespace(self.fibres, F)
        F = xp.asarray(F, dtype=float)
        if F.shape[-2:] != (3, 3):
            raise InputError(f"F has shape {F.shape}. Give deformation gradients of shape (..., 3, 3).")
        states, batch = F.reshape(1, -1, 3, 3), len(self.shape)
        laws = self.map(lambda a: xp.asarray(a).reshape(-1, 1, *a.shape[batch:]))
        result = _in_tiles(paired, laws, states) if xp is np else paired(laws, states)
        return result.reshape(self.shape + F.shape[:-2] + result.shape[2:])


def _in_tiles(paired: Callable[[Any, Array], Array], laws: Laws, states: Array) -> Array:
    if not (np.isfinite(states).all() and (kinematics.determinant(kinematics.tensor(states)) > 0).all()):
        raise InputError("A deformation gradient is not finite or has det F <= 0. Check the stretches.")
    count = states.shape[1]
    result = np.empty((len(laws), count, *paired(laws[:0], states[:, :0]).shape[2:]))
    height = max(STATES_AT_ONCE // max(count, 1), 1)
    for top in range(0, len(laws), height):
        for left in range(0, count, STATES_AT_ONCE):
            rows, columns = slice(top, top + height), slice(left, left + STATES_AT_ONCE)
            result[rows, columns] = paired(laws[rows], states[:, columns])
    return result


def in_plane(angles: Array) -> Array:
    """Unit vectors (..., 3) at `angles` in radians from x towards y."""
    xp = namespace(angles)
    return xp.stack([xp.cos(angles), xp.sin(angles), xp.zeros_like(angles)], axis=-1)
