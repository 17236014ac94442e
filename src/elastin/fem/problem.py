"""What is to be solved: a body, how it is held and how it is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy  # loads each subpackage at its first use, so that bad input is refused sooner

from elastin.mechanics.loading import AXES
from elastin.meshes.elements import ELEMENTS
from elastin.meshes.mesh import Mesh
from elastin.support import Array, InputError

OWN_SIDE = -4
"""The face number of a membrane that a pressure inflates, whichever way it is wound."""


@dataclass(frozen=True, eq=False)
class Boundary:
    """
    nodes         where `displacement` is prescribed, by axis: one value, or one for each node
    faces         pairs (element, face) that carry the loads; by default those whose nodes all lie in `nodes`
    traction      force per initial area, in a fixed direction
    pressure      force per current area, against the face; on a membrane, from its hollow side, or along +z if flat
    """

    nodes: Array
    displacement: Mapping[str, Array] = field(default_factory=dict)
    traction: Sequence[float] = (0.0, 0.0, 0.0)
    pressure: float = 0.0
    faces: Array | None = None

    @property
    def loaded(self) -> bool:
        return bool(self.pressure or any(self.traction))


@dataclass(frozen=True, eq=False)
class Region:
    """Elements of one material. Without a `bulk` modulus, it is incompressible."""

    elements: Array
    bulk: float | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """Surface elements are membranes in plane stress, or in `plane_strain`; either needs a `thickness` per element.

    Results are recorded at `steps` equal shares of the load. Equilibrium holds to `tolerance`, relative to the forces.
    """

    mesh: Mesh
    boundaries: Mapping[str, Boundary]
    regions: Sequence[Region]
    thickness: Array = np.nan
    plane_strain: bool = False
    steps: int = 4
    tolerance: float = 1e-8

    def __post_init__(self) -> None:
        mesh = self.mesh
        dimension = np.concatenate([np.full(len(b.numbers), ELEMENTS[b.shape].dimension) for b in mesh.blocks()])
        mesh.refuse(
            np.flatnonzero(dimension == 1), "are lines, which cannot be solved. Choose an element_set without them"
        )
        mesh.refuse(
            np.flatnonzero((dimension == 2) & ~(np.asarray(self.thickness) > 0)),
            "are surfaces with no thickness. Give their material a thickness",
        )
        owners = np.bincount(np.concatenate([region.elements for region in self.regions]), minlength=len(mesh))
        mesh.refuse(np.flatnonzero(owners == 0), "have no material. Give their element set one")
        mesh.refuse(np.flatnonzero(owners > 1), "have two materials. Choose element sets that do not overlap")
        if self.plane_strain and not self.planar:
            raise InputError("Plane strain needs a surface mesh in a plane z = constant, with all loads in that plane.")
        for name, boundary in self.boundaries.items():
            if not self.mesh.used[boundary.nodes].any():
                raise InputError(
                    f"The boundary {name!r} selects no node. Check its place: the mesh spans {self.extent}."
                )
        self._check_held()

    @property
    def extent(self) -> str:
        ends = zip(AXES, self.mesh.points.min(0), self.mesh.points.max(0), strict=True)
        return ", ".join(f"{axis} {low:.8g} to {high:.8g}" for axis, low, high in ends)

    @cached_property
    def planar(self) -> bool:
        """Whether nothing can move the body out of a plane z = constant."""
        flat = self.mesh.dimension == 2 and np.ptp(self.mesh.points[self.mesh.used, 2]) <= 1e-9 * np.ptp(
            self.mesh.points
        )
        return bool(flat) and not any(
            b.traction[2] or np.any(b.displacement.get("z", 0)) or (b.pressure and not self.plane_strain)
            for b in self.boundaries.values()
        )

    @cached_property
    def prescribed(self) -> Array:
        """Displacements (nodes, 3) at full load, and NaN where they are free."""
        values = np.full(self.mesh.points.shape, np.nan)
        for name, boundary in self.boundaries.items():
            for axis, value in boundary.displacement.items():
                if (np.abs(values[boundary.nodes, AXES.index(axis)] - value) > 0).any():
                    raise InputError(
                        f"The boundary {name!r} and an earlier one give a node different displacements in {axis}. "
                        "Prescribe it once, or narrow one selection."
                    )
                values[boundary.nodes, AXES.index(axis)] = value
        values[~self.mesh.used] = 0
        if self.planar:
            values[:, 2] = 0
        return values

    def faces(self, name: str) -> Array:
        """The pairs (element, face) that a boundary loads: outer faces and edges, or else whole membranes."""
        mesh, boundary = self.mesh, self.boundaries[name]
        if boundary.faces is not None:
            return boundary.faces
        inside, found = np.isin(np.arange(len(mesh.points)), boundary.nodes), []
        for block in mesh.blocks():
            element, within = ELEMENTS[block.shape], inside[block.nodes]
            membrane = element.dimension == 2 and not self.plane_strain
            if membrane and within.all(1).any():
                found.append(np.column_stack([block.numbers, np.full(len(within), OWN_SIDE)])[within.all(1)])
            elif not (membrane and boundary.pressure):
                for number, face in enumerate(element.faces):
                    outer = np.isin(block.numbers, mesh.boundary[mesh.boundary[:, 1] == number, 0])
                    found.append(
                        np.column_stack([block.numbers, np.full(len(within), number)])[outer & within[:, face].all(1)]
                    )
        if not sum(map(len, found)):
            raise InputError(f"The boundary {name!r} holds no whole face. Widen it, or give an edge a traction.")
        return np.concatenate(found)

    def _check_held(self) -> None:
        """Every piece must have each of its rigid motions stopped by some prescribed displacement."""
        points, cells = self.mesh.points, list(self.mesh.cells.values())
        rows, columns = (
            np.concatenate([n[:, 0].repeat(n.shape[1]) for n in cells]),
            np.concatenate([n.ravel() for n in cells]),
        )
        piece = scipy.sparse.csgraph.connected_components(
            scipy.sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), (len(points),) * 2), directed=False
        )[1]
        names = [f"slide along {axis}" for axis in AXES] + [f"turn about {axis}" for axis in AXES]
        for label in np.unique(piece[self.mesh.used]):
            own = piece == label
            arms = (points[own] - points[own].mean(0)) / np.ptp(points[own], axis=0).max()
            node, axis = np.nonzero(np.isfinite(self.prescribed[own]))
            motions = np.column_stack([np.eye(3)[axis], np.cross(arms[node], np.eye(3)[axis])])
            values, vectors = np.linalg.eigh(motions.T @ motions)
            if values[0] <= 1e-12 * values[-1]:
                node = self.mesh.nodes["label"].iloc[own.argmax()]
                raise InputError(
                    f"The body is not held: the piece with node {node} can {names[np.abs(vectors[:, 0]).argmax()]}. "
                    "Prescribe a displacement or a symmetry that stops it."
                )
