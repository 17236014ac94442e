"""The discrete equations of a problem: its unknowns and their pattern.

Hexahedra and quadrilaterals have one pressure each. Other solids have a continuous linear pressure, smoothed by
Dohrmann and Bochev's projection where the displacement is linear too.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from elastin.fem.lanes import WIDTH, grouped, ungrouped
from elastin.fem.loads import Loads
from elastin.fem.membrane import membrane
from elastin.fem.patch import Patch, find_slots
from elastin.fem.problem import Problem
from elastin.fem.solid import solid
from elastin.meshes.elements import ELEMENTS, measures, tangents
from elastin.meshes.factorisation import Factor, Pattern
from elastin.meshes.orientation import triad
from elastin.support import Array


class Piece(NamedTuple):
    """A patch with its loop, and its elements' numbers in the mesh and their `places` in their region."""

    kernel: Callable[..., bool]
    patch: Patch
    region: int
    elements: Array
    places: Array

    @property
    def unknowns(self) -> Array:
        return ungrouped(self.patch.unknowns, len(self.elements))


class Model:
    """A state holds all displacements and then all pressures; `free` lists the ones that are solved for."""

    def __init__(self, problem: Problem) -> None:
        mesh, self.problem, self.loads = problem.mesh, problem, Loads(problem)
        self.size = self.displacements = mesh.points.size
        self.volumes, pieces = np.empty(len(mesh)), []
        for number, region in enumerate(problem.regions):
            place = np.full(len(mesh), -1)
            place[region.elements] = np.arange(len(region.elements))
            for shape, nodes, numbers in mesh.blocks():
                if (own := place[numbers] >= 0).any():
                    pieces.append(self._piece(shape, nodes[own], numbers[own], number, place[numbers[own]]))
        self.prescribed = np.append(problem.prescribed.ravel(), np.full(self.size - self.displacements, np.nan))
        self.free, self.fixed = np.flatnonzero(np.isnan(self.prescribed)), np.flatnonzero(np.isfinite(self.prescribed))
        self.moving = int(np.searchsorted(self.free, self.displacements))
        equation = np.full(self.size, -1, np.int32)
        equation[self.free] = np.arange(len(self.free))

        equations = [equation[piece.unknowns] for piece in pieces]
        self.lower = _lower_triangle(equations, len(self.free))
        slots = (grouped(find_slots(own, self.lower.indptr, self.lower.indices)) for own in equations)
        self.pieces = [p._replace(patch=p.patch._replace(slots=own)) for p, own in zip(pieces, slots, strict=True)]
        self.pressure_volumes, self.membranes = np.zeros(self.size - self.displacements), np.zeros(len(mesh), bool)
        for kernel, patch, _, elements, _ in pieces:
            pressures = patch.unknowns[:, 3 * patch.gradients.shape[2] :].astype(int) - self.displacements
            np.add.at(self.pressure_volumes, pressures, patch.shapes.T @ patch.volumes)
            self.membranes[elements] = kernel is membrane
        self.floppy = bool(self.membranes.any() and not problem.planar)

    def _piece(self, shape: str, nodes: Array, elements: Array, region: int, places: Array) -> Piece:
        problem, element, points = self.problem, ELEMENTS[shape], self.problem.mesh.points[nodes]
        gradients, volumes = measures(shape, points)
        unknowns = (3 * nodes[..., None] + np.arange(3)).reshape(len(nodes), -1)
        if element.dimension == 2:
            volumes = volumes * np.broadcast_to(problem.thickness, len(problem.mesh))[elements, None]
        self.volumes[elements] = volumes.sum(1)
        if element.dimension == 2 and not problem.plane_strain:
            base = tangents(shape, points)
            frames = triad(base[:, :, 0], base[:, :, 1])
            kernel, gradients, axes, softness = membrane, gradients @ frames[..., :2], frames.mT[:, :, :2], 0.0
            shapes, mass, smoothing = np.empty((len(element.weights), 0)), np.empty((0, 0)), np.empty((0, 0))
        else:
            kernel, axes, softness = solid, np.empty((0, 0, 0, 0)), 1 / (problem.regions[region].bulk or np.inf)
            shapes, mass, smoothing = _pressure_space(shape)
            owners = nodes[:, : len(mass)] if len(mass) > 1 else np.arange(len(nodes))[:, None]
            pressures = np.unique(owners, return_inverse=True)[1]
            unknowns = np.hstack([unknowns, self.size + pressures])
            self.size += pressures.max() + 1
        volumes = np.pad(volumes, ((0, -len(volumes) % WIDTH), (0, 0)))
        own = map(grouped, (unknowns.astype(np.uint32), np.empty((0, 0), np.int32), gradients, axes, volumes))
        patch = Patch._make((*own, *map(np.ascontiguousarray, (shapes, mass, smoothing)), softness, problem.planar))
        return Piece(kernel, patch, region, elements, places)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(self.lower)

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """From a value for each element to its mean over the elements at each free unknown."""
        rows = np.concatenate([piece.unknowns.ravel() for piece in self.pieces])
        columns = np.concatenate([piece.elements.repeat(piece.patch.unknowns.shape[1]) for piece in self.pieces])
        shares = 1 / np.bincount(rows)[rows]
        return sparse.csr_array((shares, (rows, columns)), (self.size, len(self.volumes)))[self.free]

    @cached_property
    def supported(self) -> Array:
        """Marks the elements at a clamp or grip: a node of theirs is held in more than one direction."""
        held = np.zeros(len(self.problem.mesh.points), bool)
        axes = "xy" if self.problem.planar else "xyz"
        for boundary in self.problem.boundaries.values():
            held[boundary.nodes] |= sum(axis in boundary.displacement for axis in axes) > 1
        return np.concatenate([held[nodes].any(1) for nodes in self.problem.mesh.cells.values()])

    def is_stable(self, tangent: Factor) -> bool:
        """Each pressure gives the tangent one negative eigenvalue. Any more are ways to lose energy."""
        return tangent.inertia[1] == len(self.free) - self.moving

    def continues(self, start: Array, end: Array) -> bool:
        """Whether no membrane turned by a right angle between two states, as one does that snaps inside out."""
        if not self.floppy:
            return True
        mesh = self.problem.mesh
        ends = np.concatenate([nodes[:, ELEMENTS[shape].edges].reshape(-1, 2) for shape, nodes in mesh.cells.items()])
        before, after = (np.diff((mesh.points + self.displacement(state))[ends], axis=1) for state in (start, end))
        return bool((np.vecdot(before, after) > 0).all())

    def displacement(self, state: Array) -> Array:
        return state[: self.displacements].reshape(-1, 3)


def _pressure_space(shape: str) -> tuple[Array, Array, Array]:
    element = ELEMENTS[shape]
    if shape in ("quad", "hexahedron"):
        return np.ones((len(element.weights), 1)), np.ones((1, 1)), np.zeros((1, 1))
    rule = ELEMENTS[{"triangle": "triangle6", "tetra": "tetra10"}.get(shape, shape)]
    values, weights = ELEMENTS[element.linear].values(rule.points), rule.weights / rule.weights.sum()
    mass = (values.T * weights) @ values
    smoothing = (mass - np.outer(mass.sum(0), mass.sum(0))) * (shape == element.linear)
    return ELEMENTS[element.linear].values(element.points), mass, smoothing


def _lower_triangle(equations: list[Array], size: int) -> sparse.csc_array:
    parts = []
    for own in equations:
        starts = np.append(0, np.cumsum((own >= 0).sum(1)))
        parts.append(sparse.csr_array((np.ones(starts[-1], np.float32), own[own >= 0], starts), (len(own), size)))
    incidence = sparse.vstack(parts, "csr")
    lower = sparse.tril(incidence.T @ incidence, format="csc").astype(float)
    lower.sort_indices()
    lower.indptr, lower.indices = lower.indptr.astype(np.int32), lower.indices.astype(np.int32)
    return lower
