"""A sample's bonds and contacts, as forces on its cells."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numba
import numpy as np

from elastin.cells import forces
from elastin.cells.arguments import ORDER
from elastin.cells.forces import compiled
from elastin.cells.neighbours import close_pairs
from elastin.cells.pairs import Pairs, add_blocks, add_forces, arrange
from elastin.cells.sample import Sample, State
from elastin.support import Array, whole

SKIN = 0.8
"""Cells this many radii from touching are watched, so the search is repeated only when one has moved half as far."""

_PAIRS_PER_THREAD = 50_000


class Network:
    """Holds the cells sorted in space: neighbours lie close in memory, and the sample's order cannot matter.

    Methods take and give cells in that order: `values[order]` enters it and `values[rank]` leaves it.
    `theta` is (6,), or (3, 6) by layer; a bond between layers has the mean of their coefficients.
    Use it in a `with` block, which ends its threads.
    """

    def __init__(self, sample: Sample, theta: Array, threads: int | None = None) -> None:
        self.sample = sample
        self.order = np.lexsort(sample.points.T[np.argsort(np.ptp(sample.points, axis=0))])
        self.rank = np.argsort(self.order)
        self.points, self.radii = sample.points[self.order], sample.radii[self.order]
        self.radius = float(np.median(self.radii))

        table, kinds = np.atleast_2d(theta), np.zeros(len(sample.bonds), int)
        if len(table) > 1 and sample.layers is not None:
            kinds = sample.layers[sample.bonds] @ [len(table), 1]
            table = ((table[:, None] + table) / 2).reshape(-1, ORDER)
        self.bonds, self._bond_order = arrange(self.rank[sample.bonds], self.radii, 1 / sample.rest, table, kinds)
        by_first = np.argsort(self.bonds.first, kind="stable")
        self._partners = self.bonds.second[by_first]
        self._partner_starts = np.searchsorted(self.bonds.first[by_first], np.arange(len(sample) + 1))
        self._search(self.points)

        allowed = numba.config.NUMBA_NUM_THREADS if threads is None else whole("number of threads", threads)  # type: ignore[attr-defined]
        count = max(1, min(allowed, len(sample.bonds) // _PAIRS_PER_THREAD))
        slabs = np.arange(self.bonds.slabs)
        self._shifts = [[share.copy() for share in np.array_split(slabs[odd::2], count)] for odd in (0, 1)]
        self._pool = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def _search(self, points: Array) -> None:
        near = close_pairs(points, 2 * self.radii.max() + SKIN * self.radius)
        near = near[_unbonded(near, self._partners, self._partner_starts)]
        none = np.zeros(len(near), int)
        self._contacts, _ = arrange(near, self.radii, 0.0 * none, np.zeros((1, ORDER)), none)
        self._searched = points.copy()

    def pairs(self, points: Array) -> tuple[Pairs, Pairs]:
        """The bonds, and a list that holds all other cells that touch at `points`."""
        if moved(points, self._searched, SKIN * self.radius / 2):
            self._search(points)
        return self.bonds, self._contacts

    def _add(self, kernel: Callable[..., None], total: Array, points: Array) -> Array:
        """Its sums have one order, whatever the number of threads."""
        bonds, contacts = self.pairs(points)
        for own, *shares in self._shifts:
            jobs = [self._pool.submit(kernel, total, points, bonds, share) for share in shares]
            kernel(total, points, bonds, own)
            for job in jobs:
                job.result()
        kernel(total, points, contacts, np.arange(contacts.slabs))
        return total

    def forces(self, points: Array) -> Array:
        """The total force (n, 3) on each cell."""
        return self._add(add_forces, np.zeros(points.shape), points)

    def blocks(self, points: Array) -> Array:
        """Each cell's stiffness (n, 6) with the others held, made positive definite even for a loose cell."""
        blocks = np.zeros((len(points), 6))
        # A slack bond or a gap may close within one step, so every cell counts one bond and a light contact more.
        blocks[:, :3] = (2 * self.bonds.theta[:, 0].max() + forces.MODULUS / 2) * self.radius
        return self._add(add_blocks, blocks, points)

    def propped(self, points: Array) -> Array:
        return np.empty(0, int)

    def energy(self, points: Array) -> float:
        return sum(forces.energy(pairs.geometry(points)[0], *pairs.law()).sum() for pairs in self.pairs(points))

    def state(self, points: Array) -> State:
        virial, tensions = np.zeros((len(points), 3, 3)), []
        for pairs in self.pairs(points):
            distance, unit = pairs.geometry(points)
            tensions.append(forces.tension(distance, *pairs.law()))
            for a, b in zip(*np.triu_indices(3), strict=True):
                half = tensions[-1] * distance * unit[:, a] * unit[:, b] / 2
                virial[:, a, b] += sum(np.bincount(end, half, len(points)) for end in (pairs.first, pairs.second))
                virial[:, b, a] = virial[:, a, b]
        volumes = self.radii**3 / np.sum(self.radii**3) * self.sample.area * self.sample.length
        stress = virial / volumes[:, None, None]
        return State(points[self.rank], stress[self.rank], tensions[0][np.argsort(self._bond_order)])


@compiled
def moved(points: Array, before: Array, limit: float) -> int:
    """The number of cells that have moved further than `limit`."""
    count = 0
    for i in range(len(points)):
        x, y, z = points[i, 0] - before[i, 0], points[i, 1] - before[i, 1], points[i, 2] - before[i, 2]
        count += x * x + y * y + z * z > limit * limit
    return count


@compiled
def _unbonded(cells: Array, partners: Array, starts: Array) -> Array:
    unbonded = np.empty(len(cells), np.bool_)
    for p in range(len(cells)):
        found = False
        for k in range(starts[cells[p, 0]], starts[cells[p, 0] + 1]):
            found |= partners[k] == cells[p, 1]
        unbonded[p] = not found
    return unbonded
