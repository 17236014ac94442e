"""Lists of interacting cells, laid out for the loops that take nearly all of a solve's time."""

from typing import NamedTuple

import numpy as np

from elastin.cells.forces import compiled, stiffness, tension
from elastin.support import Array

_BATCH = 256


class Pairs(NamedTuple):
    """Pairs of cells in runs that share their coefficients, and slabs of runs that threads can share out.

    The pairs of slab s with coefficients theta[k] are those from starts[s * len(theta) + k] to the next start.
    A slab touches only its own cells and the next slab's, so every other slab can be worked on at once.
    """

    first: Array
    second: Array
    touching: Array
    reduced: Array
    per_rest: Array
    theta: Array
    starts: Array

    @property
    def slabs(self) -> int:
        return (len(self.starts) - 1) // len(self.theta)

    def geometry(self, points: Array) -> tuple[Array, Array]:
        """Distances (m,) and unit vectors (m, 3) from first to second."""
        vectors = np.take(points, self.second, axis=0) - np.take(points, self.first, axis=0)
        distance = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        return distance, vectors / distance[:, None]

    def law(self) -> tuple[Array, Array, Array, Array]:
        """What the functions of `forces` take after the distance."""
        theta = np.repeat(np.tile(self.theta.T, self.slabs), np.diff(self.starts), axis=1)
        return self.touching, self.reduced, self.per_rest, theta


def arrange(cells: Array, radii: Array, per_rest: Array, theta: Array, kinds: Array) -> tuple[Pairs, Array]:
    """`Pairs` from `cells` (m, 2) whose coefficients are theta[kinds], and the rows of `cells` in their new order."""
    first, second = np.minimum(*cells.T).astype(np.int64), np.maximum(*cells.T).astype(np.int64)
    width = (second - first).max(initial=_BATCH)
    runs = first // width * len(theta) + kinds
    order = np.argsort((runs * width + first % width) * len(radii) + second)
    first, second = first[order], second[order]
    starts = np.searchsorted(runs[order], np.arange((len(radii) // width + 1) * len(theta) + 1))
    touching = radii[first] + radii[second]
    reduced = radii[first] * radii[second] / touching
    ends = first.astype(np.uint32), second.astype(np.uint32)
    return Pairs(*ends, touching, reduced, per_rest[order], theta, starts), order


@compiled
def add_forces(forces: Array, points: Array, pairs: Pairs, slabs: Array) -> None:
    """Gathers, evaluates and scatters in separate loops over small batches, so that the middle one vectorises."""
    x, y, z, pull = np.empty((4, _BATCH))
    for offset, size, theta in _batches(pairs, slabs):
        _gather(x, y, z, points, pairs, offset, size)
        for k in range(size):
            p, distance = offset + k, np.sqrt(x[k] * x[k] + y[k] * y[k] + z[k] * z[k])
            pull[k] = tension(distance, pairs.touching[p], pairs.reduced[p], pairs.per_rest[p], theta) / distance
        for k in range(size):
            i, j = pairs.first[offset + k], pairs.second[offset + k]
            fx, fy, fz = pull[k] * x[k], pull[k] * y[k], pull[k] * z[k]
            forces[i, 0] += fx
            forces[i, 1] += fy
            forces[i, 2] += fz
            forces[j, 0] -= fx
            forces[j, 1] -= fy
            forces[j, 2] -= fz


@compiled
def add_blocks(blocks: Array, points: Array, pairs: Pairs, slabs: Array) -> None:
    """Adds to each cell's own stiffness (n, 6: xx, yy, zz, xy, xz, yz), less the part that compression takes away."""
    x, y, z, along, across = np.empty((5, _BATCH))
    for offset, size, theta in _batches(pairs, slabs):
        _gather(x, y, z, points, pairs, offset, size)
        for k in range(size):
            p, distance = offset + k, np.sqrt(x[k] * x[k] + y[k] * y[k] + z[k] * z[k])
            law = pairs.touching[p], pairs.reduced[p], pairs.per_rest[p], theta
            across[k] = sideways = max(tension(distance, *law) / distance, 0.0)
            along[k] = (stiffness(distance, *law) - sideways) / (distance * distance)
        for k in range(size):
            u, v, w = along[k] * x[k], along[k] * y[k], along[k] * z[k]
            block = u * x[k] + across[k], v * y[k] + across[k], w * z[k] + across[k], u * y[k], u * z[k], v * z[k]
            for cell in (pairs.first[offset + k], pairs.second[offset + k]):
                for entry in range(6):
                    blocks[cell, entry] += block[entry]


@compiled
def _batches(pairs: Pairs, slabs: Array) -> list[tuple[Array, Array, Array]]:
    """Each batch's first pair, size and coefficients. Unsigned indices spare the loops a test for negative ones."""
    batches = []
    for slab in slabs:
        for kind, t in enumerate(pairs.theta):
            run = slab * len(pairs.theta) + kind
            for start in range(pairs.starts[run], pairs.starts[run + 1], _BATCH):
                size = min(_BATCH, pairs.starts[run + 1] - start)
                batches.append((np.uint64(start), np.uint64(size), (t[0], t[1], t[2], t[3], t[4], t[5])))
    return batches


@compiled
def _gather(x: Array, y: Array, z: Array, points: Array, pairs: Pairs, offset: int, size: int) -> None:
    for k in range(size):
        i, j = pairs.first[offset + k], pairs.second[offset + k]
        x[k], y[k], z[k] = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]
