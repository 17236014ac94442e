"""From what meshio reads to a `Mesh`."""

from typing import Any

import numpy as np

from elastin.meshes.mesh import Mesh
from elastin.support import Array, InputError


def converted(raw: Any, source: str) -> Mesh:
    top = max((block.dim for block in raw.cells if len(block)), default=0)
    inside = np.zeros(len(raw.points) + 1, bool)
    for block in raw.cells:
        inside[np.clip(block.data, -1, len(raw.points))] |= block.dim == top
    # Elements on the skin of the body only mark its faces and edges.
    kept = [(b.dim > 0) & ((b.dim == top) | ~inside[np.clip(b.data, -1, len(raw.points))].all(1)) for b in raw.cells]
    order = [
        k
        for shape in dict.fromkeys(b.type for b in raw.cells)
        for k, b in enumerate(raw.cells)
        if b.type == shape and kept[k].any()
    ]
    if not order:
        raise InputError(f"{source}: has no elements. Export it again, with its cells.")
    cells: dict[str, list[Array]] = {}
    numbers, count = [np.full(len(block), -1) for block in raw.cells], 0
    for k in order:
        cells.setdefault(raw.cells[k].type, []).append(raw.cells[k].data[kept[k]])
        numbers[k][kept[k]] = count + np.arange(kept[k].sum())
        count += kept[k].sum()

    groups = {name: members for name, members in raw.cell_sets.items() if not name.startswith("gmsh:")}
    if "gmsh:physical" in raw.cell_data:
        for name, (tag, dimension) in raw.field_data.items():
            tags = zip(raw.cells, raw.cell_data["gmsh:physical"], strict=True)
            groups.setdefault(name, [np.flatnonzero((own == tag) & (block.dim == dimension)) for block, own in tags])
    node_sets, element_sets = dict(raw.point_sets), {}
    for name, members in groups.items():
        members = [np.asarray([] if own is None else own, int) for own in members]
        node_sets[name] = np.unique(
            np.concatenate([b.data[own].ravel() for b, own in zip(raw.cells, members, strict=True)])
        ).astype(int)
        elements = np.concatenate([all_[own] for all_, own in zip(numbers, members, strict=True)])
        if (elements >= 0).any():
            element_sets[name] = elements[elements >= 0]

    joined = {shape: np.concatenate(parts) for shape, parts in cells.items()}
    return Mesh(
        raw.points,
        _stitched(raw.points, joined),
        node_sets=node_sets,
        element_sets=element_sets,
        point_data={name: values for name, values in raw.point_data.items() if not name.startswith("gmsh:")},
        cell_data={
            n: np.concatenate([v[k][kept[k]] for k in order])
            for n, v in raw.cell_data.items()
            if not n.startswith("gmsh:")
        },
        source=source,
    )


def _stitched(points: Array, cells: dict[str, Array]) -> dict[str, Array]:
    """If no two elements share a node, coincident nodes are one. Otherwise they may be the sides of a slit."""
    used = np.concatenate([nodes.ravel() for nodes in cells.values()])
    if len(used) > len(points) or len(np.unique(used)) < len(used) or used.max() >= len(points):
        return cells
    _, first, same = np.unique(points, axis=0, return_index=True, return_inverse=True)
    return {shape: first[same][nodes] for shape, nodes in cells.items()}
