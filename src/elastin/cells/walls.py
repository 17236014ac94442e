"""A tube of cells with a load on it, as a system to balance. Its grips are held along x only."""

from abc import ABC, abstractmethod

import numpy as np

from elastin.cells.compliance import Compliance
from elastin.cells.equilibrium import Balance, balance, extrapolated
from elastin.cells.forces import MODULUS
from elastin.cells.network import Network, moved
from elastin.cells.stents import Rings, Surface, radial
from elastin.support import Array, ConvergenceError, InputError

_LINING = 1.6  # the depth, in radii, of the cells that line the lumen
_CONTACT = 300 * MODULUS  # a stent's stiffness against one cell, per radius
_ALMOST = 0.02  # a cell this many radii from a stent may touch it within a step


class Wall(ABC):
    """Cells are in the order of `network`, and `points` holds them as last balanced."""

    def __init__(self, network: Network) -> None:
        self.network, self.radius, self.points = network, network.radius, network.points
        free = np.ones(network.points.shape, bool)
        free[network.sample.grips[network.order] != 0, 0] = False
        self.compliance = Compliance(network, free)
        self.lining = np.flatnonzero(radial(network.points)[0] < network.sample.interfaces()[0] + _LINING * self.radius)
        count = max(int(network.sample.length / (8 * self.radius)), 1)
        self._slice = np.argsort(np.argsort(network.points[self.lining, 0], kind="stable")) * count // len(self.lining)

    @abstractmethod
    def applied(self, points: Array) -> tuple[Array, Array]:
        """The loaded cells, and the forces on them."""

    @abstractmethod
    def reach(self, load: float, tolerance: float) -> Balance:
        """Balances the wall under `load`."""

    def loaded(self, points: Array) -> Array:
        """Which of `points` lie along the part of the tube that the load acts on."""
        return np.ones(len(points), bool)

    def forces(self, points: Array) -> Array:
        np.add.at(total := self.network.forces(points), *self.applied(points))
        return total

    def blocks(self, points: Array) -> Array:
        return self.network.blocks(points)

    def propped(self, points: Array) -> Array:
        return self.network.propped(points)

    def spokes(self, points: Array) -> Array:
        """From the lumen's axis to each cell of its lining. Each slice has its own, or pressure would bend the tube."""
        lining, packed = points[self.lining], self.network.points[self.lining]
        sways = [np.bincount(self._slice, moves) / np.bincount(self._slice) for moves in (lining - packed).T]
        return (lining - packed.mean(axis=0) - np.transpose(sways)[self._slice]) * [0, 1, 1]

    def lumen(self, points: Array) -> float:
        spokes = self.spokes(points)[self.loaded(points[self.lining])]
        return 2 * float(np.sqrt(np.square(spokes).sum() / len(spokes)))


class Inflated(Wall):
    """Pressure does work on the lumen's volume: pi times the length times the lining's mean squared radius."""

    pressure = 0.0

    def applied(self, points: Array) -> tuple[Array, Array]:
        share = 2 * np.pi * self.network.sample.length / len(self.lining)
        return self.lining, self.pressure * share * self.spokes(points)

    def reach(self, pressure: float, tolerance: float) -> Balance:
        self.pressure, place = pressure, f"Pressure {pressure:g} MPa"
        found = balance(self, self.points, self.compliance, tolerance, place)
        spokes, lining = self.spokes(found.points), found.points[self.lining]
        sway = np.ptp((lining - spokes)[:, 1:], axis=0).max()
        narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(spokes[:, 1:].T)))
        if narrow < 0.8 * wide or sway > wide:
            raise ConvergenceError(f"{place}: the vessel has bent or flattened. Pack a shorter or thicker tube.")
        self.points = found.points
        return found


class Stented(Wall):
    """Each piece of the stent pushes on a cell that overlaps it, as a stiff spring."""

    def __init__(self, network: Network, stent: Rings | Surface) -> None:
        super().__init__(network)
        self.stent, self.span = stent, (self.points[:, 0].min(), self.points[:, 0].max())
        self.clear = self.diameter = 2 * np.min(radial(self.points)[0] - network.radii)
        self.history: list[tuple[float, Array]] = []
        if not self.loaded(self.points[self.lining]).any():
            raise InputError(f"The stent lies beyond the tube. Place it between x = 0 and {self.span[1]:.3g} mm.")

    def loaded(self, points: Array) -> Array:
        """Level with some piece of the stent: more pieces begin before the cell than end before it."""
        (starts, ends), x = np.sort(self.stent.extents(self.span), axis=0).T, points[:, 0]
        return np.searchsorted(starts, x + self.radius) > np.searchsorted(ends, x - self.radius)

    def _search(self, points: Array) -> None:
        reach = self.network.radii.max() + self.radius
        self.cells, self.gaps = self.stent.near(points, self.diameter, self.span, reach)
        self.searched = points

    def _overlaps(self, points: Array) -> tuple[Array, Array]:
        if moved(points, self.searched, self.radius):
            self._search(points)
        gap, away = self.gaps(points[self.cells])
        return self.network.radii[self.cells] - gap, away

    def applied(self, points: Array) -> tuple[Array, Array]:
        overlap, away = self._overlaps(points)
        return self.cells, _CONTACT * self.radius * np.maximum(overlap, 0)[:, None] * away

    def blocks(self, points: Array) -> Array:
        (overlap, away), blocks = self._overlaps(points), super().blocks(points)
        normal = away[:, [0, 1, 2, 0, 0, 1]] * away[:, [0, 1, 2, 1, 2, 2]]
        np.add.at(blocks, self.cells, _CONTACT * self.radius * (overlap > -_ALMOST * self.radius)[:, None] * normal)
        return blocks

    def propped(self, points: Array) -> Array:
        overlap, _ = self._overlaps(points)
        return np.unique(self.cells[overlap > -_ALMOST * self.radius])

    def reach(self, diameter: float, tolerance: float) -> Balance:
        """In steps so short that the stent cannot pass a cell's centre."""
        start, place = min(max(self.diameter, self.clear), max(diameter, self.clear)), f"Stent diameter {diameter:g} mm"
        for step in np.linspace(start, diameter, 2 + int(max(diameter - start, 0) / (1.4 * self.radius)))[1:]:
            self.diameter = step
            guess = extrapolated(self.history, self.diameter) if self.history else self.points
            self._search(guess)
            allowed = tolerance if step == diameter else max(tolerance, 1e-3)
            found = balance(self, guess, self.compliance, allowed, place)
            self.history = [*self.history[-1:], (self.diameter, found.points)]
            if self._overlaps(found.points)[0].max(initial=0) > self.radius / 2:
                raise ConvergenceError(f"{place}: the stent cuts into the cells. Open it less.")
        self.points = found.points
        return found
