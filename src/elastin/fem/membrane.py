"""The element loop of membranes."""

import math

import numpy as np

from elastin.fem.lanes import WIDTH, Lanes, every, lanes
from elastin.fem.material import Packed, called, elasticity, fibre, kernel, slopes
from elastin.fem.patch import Output, Patch, gather, plus, record, scatter, work_for
from elastin.mechanics.invariants import Vector, cross, dot, invariants, kirchhoff, scaled, structure
from elastin.support import Array


@kernel
def membrane(patch: Patch, laws: Packed, state: Array, damping: float, output: Output) -> bool:
    """Incompressible plane stress. Each point works in its current tangent plane, where F is triangular."""
    G, axes, work = lanes(patch.gradients), lanes(patch.axes), work_for(patch)
    own, force, (groups, points, nodes, _) = lanes(work.own), lanes(work.force), G.shape
    A, g = lanes(np.empty((3, 3, 3, 3, WIDTH))), lanes(np.empty((nodes, 2, WIDTH)))
    zero = lanes(np.zeros((1, WIDTH)))[0]
    for e in range(groups):
        law = min(e, len(laws.moduli) - 1)
        v, w, before = fibre(laws, law, 0), fibre(laws, law, 1), (zero, zero, zero)
        gather(patch, e, state, work)
        for q in range(points):
            X = (axes[e, q, 0, 0], axes[e, q, 0, 1], axes[e, q, 0, 2])
            Y = (axes[e, q, 1, 0], axes[e, q, 1, 1], axes[e, q, 1, 2])
            x, y, volume = X, Y, lanes(patch.volumes)[e, q]
            for a in range(nodes):
                u = (own[3 * a], own[3 * a + 1], own[3 * a + 2])
                x, y = plus(x, u, G[e, q, a, 0]), plus(y, u, G[e, q, a, 1])
            normal = cross(x, y)
            length, area = math.sqrt(dot(x, x)), math.sqrt(dot(normal, normal))
            # A fold shows as a normal that flips within the element, or within its plane.
            before = cross(X, Y) if patch.planar else before if q else normal
            if not every(dot(normal, before) > 0):
                return False
            before, thinning = normal, 1 / area
            along, n = scaled(x, 1 / length), scaled(normal, thinning)
            across, shear, width = cross(n, along), dot(along, y), area / length
            F = ((length, shear, zero), (zero, width, zero), (zero, zero, thinning))
            tensors = structure(F, (dot(v, X), dot(v, Y), zero), (dot(w, X), dot(w, Y), zero))
            strains = invariants(tensors)
            first = slopes(laws, law, strains)
            t = kirchhoff(tensors, first)
            xx, yy, xy = t[0] - t[2], t[1] - t[2], t[3]
            on_x, on_y = plus(scaled(along, xx), across, xy), plus(scaled(along, xy), across, yy)
            for a in range(nodes):
                gx, gy = G[e, q, a, 0] * width * thinning, (G[e, q, a, 1] * length - G[e, q, a, 0] * shear) * thinning
                g[a, 0], g[a, 1] = gx, gy
                for i in range(3):
                    force[3 * a + i] += volume * (on_x[i] * gx + on_y[i] * gy)
            if len(output.points):
                top = plus(scaled(on_x, along[0]), on_y, across[0])
                middle = plus(scaled(on_x, along[1]), on_y, across[1])
                cauchy = (top[0], middle[1], xx + yy - top[0] - middle[1], top[1], top[2], middle[2])
                record(output, e, q, cauchy, tensors[0], zero + 1)
            if len(output.values):
                elasticity(laws, law, tensors, strains, first, A)
                _condense(A, t[2])
                tension = damping * lanes(laws.moduli)[law]
                _add_stiffness(A, g, (along, across, n), (xx, yy, xy), tension, volume, lanes(work.stiffness))
        scatter(patch, e, work, output)
    return True


@called
def _condense(A: Array, normal_stress: Lanes) -> None:
    """Makes the in-plane part of A the tangent when the thickness follows from incompressibility."""
    for i in range(2):
        for j in range(2):
            for k in range(2):
                for m in range(2):
                    A[i, j, k, m] -= A[i, j, 2, 2] * (k == m) + A[2, 2, k, m] * (i == j)
    for i in range(2):
        for j in range(2):
            A[i, i, j, j] += A[2, 2, 2, 2] + normal_stress
            A[i, j, j, i] += normal_stress


@called
def _add_stiffness(
    B: Array, g: Array, axes: tuple, stress: Vector, damping: Lanes, weight: Lanes, stiffness: Array
) -> None:
    along, across, n = axes
    for a in range(len(g)):
        for b in range(a, len(g)):
            xx, xy, yx, yy = g[a, 0] * g[b, 0], g[a, 0] * g[b, 1], g[a, 1] * g[b, 0], g[a, 1] * g[b, 1]
            k00 = B[0, 0, 0, 0] * xx + B[0, 0, 0, 1] * xy + B[0, 1, 0, 0] * yx + B[0, 1, 0, 1] * yy
            k01 = B[0, 0, 1, 0] * xx + B[0, 0, 1, 1] * xy + B[0, 1, 1, 0] * yx + B[0, 1, 1, 1] * yy
            k10 = B[1, 0, 0, 0] * xx + B[1, 0, 0, 1] * xy + B[1, 1, 0, 0] * yx + B[1, 1, 0, 1] * yy
            k11 = B[1, 0, 1, 0] * xx + B[1, 0, 1, 1] * xy + B[1, 1, 1, 0] * yx + B[1, 1, 1, 1] * yy
            taut = stress[0] * xx + stress[1] * yy + stress[2] * (xy + yx)
            for i in range(3):
                row = plus(
                    plus(scaled(along, along[i] * k00 + across[i] * k10), across, along[i] * k01 + across[i] * k11),
                    n,
                    n[i] * taut,
                )
                for k in range(3):
                    stiffness[3 * a + i, 3 * b + k] += weight * (row[k] + damping * (xx + yy) * (i == k))
