"""The element loop of solids and plane strain."""

import numpy as np

from elastin.fem.lanes import WIDTH, Lanes, every, lanes
from elastin.fem.material import Packed, called, elasticity, fibre, inlined, kernel, slopes
from elastin.fem.patch import Output, Patch, Work, gather, plus, record, scatter, work_for
from elastin.mechanics.invariants import (
    cofactor,
    determinant,
    dot,
    invariants,
    isochoric,
    kirchhoff,
    scaled,
    structure,
)
from elastin.support import Array

COMPLIANCE = 1e-6
"""In the tangent only, times 1 / modulus. It makes every pivot usable, and slows Newton's method by as little."""


@kernel
def solid(patch: Patch, laws: Packed, state: Array, damping: float, output: Output) -> bool:
    """The energy is the law's, plus p (J - 1) - p^2 / (2 bulk), less a smoothing of p where p is as rich as u."""
    G, work, (points, pressures) = lanes(patch.gradients), work_for(patch), patch.shapes.shape
    own, force, nodes = lanes(work.own), lanes(work.force), G.shape[2]
    A, g = lanes(np.empty((3, 3, 3, 3, WIDTH))), lanes(np.empty((nodes, 3, WIDTH)))
    for e in range(len(G)):
        law = min(e, len(laws.moduli) - 1)
        v, w, modulus, whole = fibre(laws, law, 0), fibre(laws, law, 1), lanes(laws.moduli)[law], 0.0
        gather(patch, e, state, work)
        for q in range(points):
            x, y, z, volume, p = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), lanes(patch.volumes)[e, q], 0.0
            for a in range(nodes):
                slope = (G[e, q, a, 0], G[e, q, a, 1], G[e, q, a, 2])
                x, y, z = plus(x, slope, own[3 * a]), plus(y, slope, own[3 * a + 1]), plus(z, slope, own[3 * a + 2])
            J, H, whole = determinant((x, y, z)), cofactor((x, y, z)), whole + volume
            if not every(J > 0):
                return False
            for c in range(pressures):
                p += patch.shapes[q, c] * own[3 * nodes + c]
                force[3 * nodes + c] += volume * patch.shapes[q, c] * (J - 1)
            tensors = structure(isochoric((x, y, z)), v, w)
            strains = invariants(tensors)
            first = slopes(laws, law, strains)
            t = kirchhoff(tensors, first)
            cauchy = (t[0] / J + p, t[1] / J + p, t[2] / J + p, t[3] / J, t[4] / J, t[5] / J)
            piola = (
                plus(plus(scaled(H[0], cauchy[0]), H[1], cauchy[3]), H[2], cauchy[4]),
                plus(plus(scaled(H[0], cauchy[3]), H[1], cauchy[1]), H[2], cauchy[5]),
                plus(plus(scaled(H[0], cauchy[4]), H[1], cauchy[5]), H[2], cauchy[2]),
            )
            for a in range(nodes):
                slope = scaled((G[e, q, a, 0], G[e, q, a, 1], G[e, q, a, 2]), volume)
                for i in range(3):
                    force[3 * a + i] += dot(piola[i], slope)
            if len(output.points):
                record(output, e, q, cauchy, tensors[0], J)
            if len(output.values):
                for a in range(nodes):
                    for i in range(3):
                        g[a, i] = dot(H[i], (G[e, q, a, 0], G[e, q, a, 1], G[e, q, a, 2])) / J
                        for c in range(pressures):
                            lanes(work.stiffness)[3 * a + i, 3 * nodes + c] += volume * J * g[a, i] * patch.shapes[q, c]
                elasticity(laws, law, tensors, strains, first, A)
                _add_stiffness(A, g, p * J, damping * modulus, volume, lanes(work.stiffness))
        _relax_pressure(patch, whole, modulus, work)
        scatter(patch, e, work, output)
    return True


@called
def _add_stiffness(A: Array, g: Array, pressure: Lanes, damping: Lanes, weight: Lanes, stiffness: Array) -> None:
    for i in range(3):
        for j in range(3):
            A[i, i, j, j] += pressure
            A[i, j, j, i] -= pressure
            A[i, j, i, j] += damping
    for a in range(len(g)):
        for i in range(3):
            for k in range(3):
                x = weight * (g[a, 0] * A[i, 0, k, 0] + g[a, 1] * A[i, 1, k, 0] + g[a, 2] * A[i, 2, k, 0])
                y = weight * (g[a, 0] * A[i, 0, k, 1] + g[a, 1] * A[i, 1, k, 1] + g[a, 2] * A[i, 2, k, 1])
                z = weight * (g[a, 0] * A[i, 0, k, 2] + g[a, 1] * A[i, 1, k, 2] + g[a, 2] * A[i, 2, k, 2])
                for b in range(a, len(g)):
                    stiffness[3 * a + i, 3 * b + k] += x * g[b, 0] + y * g[b, 1] + z * g[b, 2]


@inlined
def _relax_pressure(patch: Patch, volume: Lanes, modulus: Lanes, work: Work) -> None:
    """The terms in the pressure alone."""
    first, floor = len(work.own) - len(patch.mass), max(COMPLIANCE / modulus - patch.softness, 0.0)
    for c in range(len(patch.mass)):
        for d in range(len(patch.mass)):
            give = volume * (patch.mass[c, d] * patch.softness + patch.smoothing[c, d] / modulus)
            lanes(work.force)[first + c] -= give * lanes(work.own)[first + d]
            lanes(work.stiffness)[first + c, first + d] = -give - volume * patch.mass[c, d] * floor
