"""From a study to a problem. Everything that can be refused is refused here, before any solving."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from elastin.fem.problem import Boundary, Problem, Region
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import AXES
from elastin.meshes.mesh import Mesh
from elastin.meshes.reading import read_mesh
from elastin.meshes.shapes import SHAPES
from elastin.studies.materials import Tissue, call, tissue
from elastin.studies.simulation_file import WHOLE_BODY, Simulation, Support
from elastin.studies.study_file import read_study
from elastin.support import Array, FilePath, InputError

MEMBERS = 200


@dataclass(frozen=True, eq=False)
class Setup:
    study: Simulation
    problem: Problem
    tissues: dict[str, Tissue]
    seed: int

    @property
    def random(self) -> bool:
        return any(own.spec.random for own in self.tissues.values())

    @property
    def members(self) -> int:
        return self.study.ensemble.members or (MEMBERS if self.random else 1)

    def laws(self, member: int | None) -> list[Laws]:
        return [own.laws(member) for own in self.tissues.values()]

    def prepare(self) -> None:
        for own in self.tissues.values():
            own.prepare()


def set_up(source: FilePath | dict[str, Any] | Simulation, seed: int | None = None) -> Setup:
    study = source if isinstance(source, Simulation) else read_study(source, Simulation)
    seed = study.ensemble.seed if seed is None else seed
    if isinstance(study.mesh, Path):
        mesh = read_mesh(study.mesh, instance=study.deck.instance, element_set=study.deck.element_set)
    else:
        mesh = call(
            SHAPES, "shape", study.mesh.get("shape", ""), {k: v for k, v in study.mesh.items() if k != "shape"}, "mesh"
        )
        mesh = replace(mesh, source=study.mesh["shape"])
    _check_deck(study, mesh)
    boundaries = {name: _boundary(support, mesh) for name, support in study.boundary.items()}
    thickness = np.array(mesh.elements.get("thickness", np.full(len(mesh), np.nan)), float)
    regions, tissues = [], {}
    for number, (name, spec) in enumerate(study.material.items()):
        elements = (
            np.arange(len(mesh))
            if name == WHOLE_BODY
            else np.unique(mesh.named(name, mesh.element_sets, kind="element set"))
        )
        own = mesh if name == WHOLE_BODY else mesh.take(np.isin(np.arange(len(mesh)), elements))
        thickness[elements] = spec.thickness or thickness[elements]
        regions.append(Region(elements, spec.bulk))
        tissues[name] = tissue(spec, own, study.unit, seed + 2**40 * number, f"material.{name}".rstrip("."))
    plane_strain = _types(mesh, "CPE").any() if study.plane_strain is None else study.plane_strain
    problem = Problem(
        mesh, boundaries, regions, thickness, bool(plane_strain), study.solver.steps, study.solver.tolerance
    )
    if not np.nan_to_num(problem.prescribed).any() and not any(boundary.loaded for boundary in boundaries.values()):
        raise InputError(
            "Nothing loads the body. Give a boundary a displacement other than zero, a traction or a pressure."
        )
    return Setup(study, problem, tissues, seed)


def _types(mesh: Mesh, pattern: str) -> Array:
    return (
        mesh.elements["type"].str.match(pattern).to_numpy(bool)
        if "type" in mesh.elements
        else np.zeros(len(mesh), bool)
    )


def _check_deck(study: Simulation, mesh: Mesh) -> None:
    mesh.refuse(np.flatnonzero(_types(mesh, r".*AX\d")), "are axisymmetric, which cannot be solved. Revolve the mesh")
    materials = sorted(set(mesh.elements.get("material", [])) - {""})
    doubts = {
        'shells = "membranes", to solve them without bending': (
            not study.deck.shells and _types(mesh, r"S(\d|TRI)").any()
        )
        and "shells",
        'ties = "ignore", to solve without them': not study.deck.ties and ", ".join(mesh.constraints),
        'connectors = "ignore", to solve without them': not study.deck.connectors and ", ".join(mesh.left_out),
        'materials = "replace", to use one for all; or give each element set a [material.NAME]': (
            not study.deck.materials and WHOLE_BODY in study.material and len(materials) > 1 and ", ".join(materials)
        ),
    }
    if found := [f"It has {what}: add {remedy}." for remedy, what in doubts.items() if what]:
        raise InputError(f"{mesh.source}: say under [deck] how to treat what Elastin does not model. {' '.join(found)}")


def _boundary(support: Support, mesh: Mesh) -> Boundary:
    chosen, faces = np.ones(len(mesh.points), bool), None
    if support.set is not None:
        loaded = bool(support.pressure or support.traction)
        nodes = mesh.named(support.set, *(mesh.surfaces, mesh.node_sets)[:: 1 if loaded else -1])
        if nodes.ndim == 2:
            faces, nodes = nodes, np.concatenate([block.nodes.ravel() for block in mesh.faces(nodes)])
        chosen = np.isin(np.arange(len(chosen)), nodes)
    # Decks round their coordinates to about seven digits.
    slack = min(2e-6 * np.abs(mesh.points).max(), 0.01 * mesh.spacing)
    for axis, place in (support.where or {}).items():
        coordinate = mesh.points[:, AXES.index(axis)]
        chosen &= (coordinate >= np.min(place) - slack) & (coordinate <= np.max(place) + slack)
    if faces is not None and support.where:
        inside = [
            (b.numbers[chosen[b.nodes].all(1)], k)
            for k in np.unique(faces[:, 1])
            for b in mesh.faces(faces[faces[:, 1] == k])
        ]
        faces = np.concatenate([np.column_stack([numbers, np.full(len(numbers), k)]) for numbers, k in inside])
    held: dict[str, float] = {str(axis): value for axis, value in support.displacement.items()}
    held |= {support.symmetry: 0.0} if support.symmetry else {}
    return Boundary(
        np.flatnonzero(chosen), held, [support.traction.get(a, 0.0) for a in ("x", "y", "z")], support.pressure, faces
    )
