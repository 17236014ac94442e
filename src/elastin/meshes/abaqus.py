"""From an Abaqus deck to a `Mesh`."""

from collections import Counter

import numpy as np
import scipy  # loads each subpackage at its first use, so that bad input is refused sooner

from elastin.meshes.deck import FREE_FACES, Deck
from elastin.meshes.elements import ELEMENTS
from elastin.meshes.keywords import Card
from elastin.meshes.mesh import Mesh
from elastin.meshes.parts import Scope
from elastin.support import Array


def _placement(card: Card | None) -> tuple[Array, Array]:
    """The rotation and shift of an instance, which is first translated and then turned about an axis."""
    lines = [] if card is None else [card.numbers(line) for line in range(len(card.lines))]
    shift, turn = (np.array((row + [0.0] * 7)[:7]) for row in [*lines, [], []][:2])
    axis = turn[3:6] - turn[:3]
    vector = np.radians(turn[6]) * axis / (np.linalg.norm(axis) or 1)
    rotation = scipy.spatial.transform.Rotation.from_rotvec(vector).as_matrix()
    return rotation, rotation @ (shift[:3] - turn[:3]) + turn[:3]


def deck_mesh(instances: dict[str, Scope], constraints: tuple[str, ...], source: str) -> Mesh:
    """The deck's continuum elements, placed in the assembly."""
    deck = Deck(instances)
    (material, thickness, frames), surfaces, points = deck.sections(), deck.surfaces(), deck.local.copy()
    for name, scope in instances.items():
        rotation, shift = _placement(scope.placement)
        nodes, elements = deck.nodes.labels[name][1], deck.elements.labels[name][1]
        points[nodes], frames[elements] = points[nodes] @ rotation.T + shift, rotation @ frames[elements]

    rigid = np.zeros(deck.elements.count, bool)
    for name, card in deck.each("RIGIDBODY"):
        if "ELSET" in card.parameters:
            rigid[deck.elements.resolve(name, card.name("ELSET"), card)] = True
    blocks: dict[str, list[tuple[Array, Array]]] = {}
    used, foreign, left_out = np.zeros(len(points) + 1, bool), np.zeros(len(points) + 1, bool), Counter[str]()
    for shape, numbers, nodes in deck.blocks:
        dropped = rigid[numbers] | (shape is None)
        foreign[nodes if shape is None else nodes[dropped]] = True
        left_out.update(("rigid " if shape else "") + kind for kind in deck.table["type"].to_numpy()[numbers[dropped]])
        if shape and not dropped.all():
            used[nodes[~dropped]] = True
            blocks.setdefault(shape, []).append((numbers[~dropped], nodes[~dropped]))
    left_out.update("composite sections' plies" for _, card in deck.each("SECTION") if "COMPOSITE" in card.parameters)
    # Unused nodes stay, unless they belong to what is left out.
    bodies = deck.node_table["instance"].isin(deck.node_table["instance"][used[:-1]].unique()).to_numpy()
    kept = used[:-1] | (bodies & ~foreign[:-1])
    order = np.concatenate([np.empty(0, int), *(numbers for parts in blocks.values() for numbers, _ in parts)])
    node, element = np.where(kept, np.cumsum(kept) - 1, -1), np.full(deck.elements.count, -1)
    element[order] = np.arange(len(order))

    def renumbered(sets: dict[str, Array], new: Array) -> dict[str, Array]:
        return {name: own[own >= 0] for name, old in sets.items() if ((own := new[old]) >= 0).any()}

    mesh = Mesh(
        points[kept],
        {shape: node[np.concatenate([nodes for _, nodes in parts])] for shape, parts in blocks.items()},
        deck.node_table[kept].reset_index(drop=True),
        deck.table.assign(material=material, thickness=thickness).iloc[order].reset_index(drop=True),
        renumbered(deck.nodes.sets, node),
        renumbered(deck.elements.sets, element),
        frames=frames[order] if np.isfinite(frames[order]).any() else None,
        left_out=dict(left_out),
        constraints=constraints,
        turned=any(scope.placement and len(scope.placement.lines) > 1 for scope in instances.values()),
        source=source,
    )
    _add_surfaces(mesh, surfaces, element)
    return mesh


def _add_surfaces(mesh: Mesh, surfaces: dict[str, Array], element: Array) -> None:
    """`element` gives the mesh's number for each of the deck's, or -1."""
    faces = np.concatenate([np.full(len(b.numbers), len(ELEMENTS[b.shape].faces)) for b in mesh.blocks()])
    for name, pairs in surfaces.items():
        pairs = np.column_stack([element[pairs[:, 0]], pairs[:, 1]])[element[pairs[:, 0]] >= 0]
        mesh.refuse(
            pairs[pairs[:, 1] >= faces[pairs[:, 0]], 0], f"have no such face as the surface {name} names. Correct it"
        )
        if len(free := pairs[pairs[:, 1] == FREE_FACES, 0]):
            pairs = np.concatenate(
                [pairs[pairs[:, 1] != FREE_FACES], mesh.boundary[np.isin(mesh.boundary[:, 0], free)]]
            )
        if len(pairs):
            mesh.surfaces[name] = pairs
