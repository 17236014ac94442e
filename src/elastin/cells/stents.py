"""Rigid stents about the x axis. Each is a set of pieces, from which cells keep their distance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from elastin.support import Array, InputError, whole

Gaps: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From the centres (k, 3) of listed cells to their distances (k,) from their pieces, and the directions (k, 3) away."""


def radial(points: Array) -> tuple[Array, Array]:
    """Distances (n,) from the x axis, and unit vectors (n, 3) away from it."""
    distance = np.hypot(points[:, 1], points[:, 2])
    return distance, points * [0, 1, 1] / np.maximum(distance, 1e-300)[:, None]


def _apart(vectors: Array) -> tuple[Array, Array]:
    distance = np.linalg.norm(vectors, axis=1)
    return distance, vectors / np.maximum(distance, 1e-300)[:, None]


@dataclass(frozen=True)
class Rings:
    """`count` rings of round wire, `strut` mm thick, spread evenly along the vessel."""

    count: int
    strut: float = 0.08

    def __post_init__(self) -> None:
        whole("number of rings", self.count, most=1000)
        if not 0 < self.strut < np.inf:
            raise InputError(f"The strut is {self.strut:g} mm thick. Give a positive thickness.")

    def centres(self, span: tuple[float, float]) -> Array:
        return np.linspace(*span, 2 * self.count + 1)[1::2]

    def extents(self, span: tuple[float, float]) -> Array:
        """The least and greatest x (pieces, 2) of each piece, in a vessel that covers `span`."""
        return np.add.outer(self.centres(span), [-self.strut / 2, self.strut / 2])

    def near(self, points: Array, diameter: float, span: tuple[float, float], reach: float) -> tuple[Array, Gaps]:
        """The cells within `reach` of the stent at this outer `diameter`, once for each piece, and their gaps."""
        if 2 * self.strut >= diameter:
            raise InputError(f"Struts of {self.strut:g} mm fill a ring of {diameter:.3g} mm. Give thinner ones.")
        middle, x = (diameter - self.strut) / 2, self.centres(span)
        close = np.hypot(points[:, :1] - x, radial(points)[0][:, None] - middle) < self.strut / 2 + reach
        cells, rings = np.nonzero(close)

        def gaps(centres: Array) -> tuple[Array, Array]:
            distance, away = _apart(centres - middle * radial(centres)[1] - np.outer(x[rings], [1, 0, 0]))
            return distance - self.strut / 2, away

        return cells, gaps


@dataclass(frozen=True, eq=False)
class Surface:
    """`triangles` (m, 3) of `points` (n, 3) in mm, placed along x as in the vessel. It need not be closed.

    It opens by moving every point the same distance from the axis, so its struts keep their thickness.
    """

    points: Array
    triangles: Array

    def __post_init__(self) -> None:
        if not len(self.triangles) or not np.isfinite(self.points).all():
            raise InputError("The stent's mesh has no surface, or a missing coordinate. Give a mesh of triangles.")
        distance = radial(self.points[np.unique(self.triangles)])[0]
        if distance.min() <= distance.max() / 4:
            raise InputError("The stent's mesh is not a tube about the x axis. Turn it along x, centred on y = z = 0.")

    def extents(self, span: tuple[float, float]) -> Array:
        return np.sort(self.points[self.triangles, 0])[:, [0, 2]]

    def corners(self, diameter: float) -> Array:
        """The triangles (m, 3, 3) at this outer `diameter`."""
        distance, outward = radial(self.points)
        return (self.points + (diameter / 2 - distance[self.triangles].max()) * outward)[self.triangles]

    def near(self, points: Array, diameter: float, span: tuple[float, float], reach: float) -> tuple[Array, Gaps]:
        from scipy.spatial import KDTree  # late, so that a mistake in a stent is answered at once

        corners = self.corners(diameter)
        middles = corners.mean(axis=1)
        sizes = np.linalg.norm(corners - middles[:, None], axis=2).max(axis=1)
        inner = np.flatnonzero(radial(points)[0] < diameter / 2 + reach)
        found = KDTree(points[inner]).query_ball_point(middles, sizes + reach)
        cells, corners = inner[np.concatenate(found).astype(int)], np.repeat(corners, list(map(len, found)), axis=0)
        close = _from_triangles(points[cells], corners)[0] < reach
        corners = corners[close]
        return cells[close], lambda centres: _from_triangles(centres, corners)


def _from_triangles(points: Array, corners: Array) -> tuple[Array, Array]:
    """The nearest point of a triangle lies straight below, or else on an edge."""
    edges, offsets = np.roll(corners, -1, axis=1) - corners, points[:, None] - corners
    along = np.clip(np.vecdot(offsets, edges) / np.maximum(np.vecdot(edges, edges), 1e-300), 0, 1)
    from_edges = offsets - along[..., None] * edges
    from_edge = from_edges[np.arange(len(points)), np.vecdot(from_edges, from_edges).argmin(axis=1)]
    normal = _apart(np.cross(edges[:, 0], edges[:, 1]))[1]
    above = (np.vecdot(np.cross(edges, offsets), normal[:, None]) > 0).all(axis=1)
    return _apart(np.where(above[:, None], np.vecdot(offsets[:, 0], normal)[:, None] * normal, from_edge))
