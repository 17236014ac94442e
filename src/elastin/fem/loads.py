"""Tractions and follower pressures."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from elastin.fem.problem import OWN_SIDE, Problem
from elastin.meshes.elements import ELEMENTS, measures, tangents
from elastin.meshes.frames import normals
from elastin.meshes.mesh import NEGATIVE_SIDE, POSITIVE_SIDE, Block
from elastin.support import Array, InputError


class _Pressure(NamedTuple):
    """`push` (faces,) is the force per area along the normal by winding. An edge's second tangent is z."""

    shape: str
    nodes: Array
    push: Array

    def axes(self, points: Array) -> tuple[Array, Array]:
        base = tangents(self.shape, points[self.nodes])
        return base[:, :, 0], base[:, :, 1] if base.shape[2] == 2 else np.broadcast_to([0, 0, 1.0], base[:, :, 0].shape)


class Loads:
    """The external forces at full load."""

    def __init__(self, problem: Problem) -> None:
        mesh, self.pressures = problem.mesh, list[_Pressure]()
        self.points, self.dead = mesh.points, np.zeros(mesh.points.shape)
        for name, boundary in problem.boundaries.items():
            for block, sign in _oriented(problem, name) if boundary.loaded else ():
                element = ELEMENTS[block.shape]
                depth = np.broadcast_to(problem.thickness, len(mesh))[block.numbers] if element.dimension == 1 else 1.0
                shares = (measures(block.shape, mesh.points[block.nodes])[1].T * depth).T @ element.values(
                    element.points
                )
                np.add.at(self.dead, block.nodes, shares[..., None] * boundary.traction)
                if boundary.pressure and element.dimension == 1 and not problem.plane_strain:
                    raise InputError(f"The boundary {name!r} puts a pressure on a membrane's edge. Give a traction.")
                if boundary.pressure:
                    self.pressures.append(_Pressure(block.shape, block.nodes, boundary.pressure * sign * depth))

    @cached_property
    def any(self) -> bool:
        return bool(self.pressures or self.dead.any())

    def forces(self, displacement: Array) -> Array:
        total = self.dead.copy() if self.pressures else self.dead
        for pressure in self.pressures:
            element = ELEMENTS[pressure.shape]
            areas = np.cross(*pressure.axes(self.points + displacement)) * pressure.push[:, None, None]
            np.add.at(total, pressure.nodes, (element.values(element.points).T * element.weights) @ areas)
        return total

    def stiffness(self, displacement: Array) -> sparse.csr_array:
        """The derivative of `forces`, which is not symmetric unless the loaded surface's rim is held."""
        size = self.points.size
        total = sparse.csr_array((size, size))
        for pressure in self.pressures:
            element, (first, second) = ELEMENTS[pressure.shape], pressure.axes(self.points + displacement)
            slopes = element.gradients(element.points)
            lever = -slopes[..., 0, None] * second[:, :, None]
            if element.dimension == 2:
                lever = lever + slopes[..., 1, None] * first[:, :, None]
            levers = np.einsum(
                "q,qa,f,fqbi->fabi",
                element.weights,
                element.values(element.points),
                pressure.push,
                lever,
                optimize=True,
            )
            blocks = np.cross(levers[..., None, :], np.eye(3)).mT
            unknowns = 3 * pressure.nodes[..., None] + np.arange(3)
            rows, columns = np.broadcast_arrays(unknowns[:, :, None, :, None], unknowns[:, None, :, None, :])
            total += sparse.csr_array((blocks.ravel(), (rows.ravel(), columns.ravel())), (size, size))
        return total


def _oriented(problem: Problem, name: str) -> Iterator[tuple[Block, Array]]:
    """A boundary's faces, each with the sign of a pressure's force along its normal."""
    mesh, pairs = problem.mesh, problem.faces(name)
    wound = np.zeros((len(mesh), 3))
    for block in mesh.blocks():
        if ELEMENTS[block.shape].dimension == 2:
            base = tangents(block.shape, mesh.points[block.nodes]).mean(1)
            wound[block.numbers] = np.cross(base[:, 0], base[:, 1]) * ELEMENTS[block.shape].weights.sum()
    for block in mesh.faces(pairs[pairs[:, 1] >= 0]):
        edge = ELEMENTS[block.shape].dimension == 1
        yield block, -np.sign(wound[block.numbers, 2]) if edge else -np.ones(len(block.numbers))
    for side, sign in ((POSITIVE_SIDE, -1.0), (NEGATIVE_SIDE, 1.0)):
        for block in mesh.faces(pairs[pairs[:, 1] == side]):
            yield block, np.full(len(block.numbers), sign)
    if len(own := pairs[pairs[:, 1] == OWN_SIDE, 0]):
        normal, area = normals(mesh), np.linalg.norm(wound, axis=1)
        arms = mesh.centres[own] - np.average(mesh.centres[own], axis=0, weights=area[own])
        bulge = area[own] @ np.vecdot(normal[own], arms)
        if abs(bulge) <= 1e-6 * area[own].sum() ** 1.5:
            mean = area[own] @ normal[own]
            bulge = mean[np.abs(mean).argmax()]
        for block in mesh.faces(pairs[pairs[:, 1] == OWN_SIDE]):
            yield block, np.sign(bulge * np.vecdot(normal, wound)[block.numbers])
