"""Material frames: where a law's x, y and z axes point in each element.

Fields, simulation and export all take their frames from here. On a surface, x is projected onto it and z is its
normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy  # loads each subpackage at its first use, so that bad input is refused sooner

from elastin.meshes.elements import ELEMENTS, tangents
from elastin.meshes.mesh import ELEMENTS_AT_ONCE, Mesh
from elastin.meshes.orientation import triad
from elastin.support import Array, InputError


@dataclass(frozen=True)
class Cylindrical:
    """The material's x runs around the `axis` through `origin`, and its y along it."""

    axis: Sequence[float] = (0.0, 0.0, 1.0)
    origin: Sequence[float] = (0.0, 0.0, 0.0)


Fibres: TypeAlias = Sequence[float] | Array | Cylindrical | str | None
"""A direction, a direction per element, a cylindrical frame, the name of vectors in the mesh, or the deck's frames."""


def material_frames(mesh: Mesh, fibres: Fibres = None) -> Array | None:
    """Frames (elements, 3, 3) whose columns are the material's axes, or None if nothing gives any."""
    if fibres is None and mesh.frames is None:
        return None
    if fibres is None:
        assert mesh.frames is not None
        first, second = mesh.frames[..., 0], mesh.frames[..., 1]
    elif isinstance(fibres, Cylindrical):
        second = _vectors(fibres.axis, mesh)
        first = np.cross(second, mesh.centres - _vectors(fibres.origin, mesh))
    else:
        first = _vectors(_stored(mesh, fibres) if isinstance(fibres, str) else fibres, mesh)
        # In a solid, the material's x-y plane lies as close to the mesh's as its x allows.
        second = np.cross([0, 0, 1], first)
        second[np.linalg.norm(second, axis=1) < 1e-6 * np.linalg.norm(first, axis=1)] = [0, 1, 0]
    frames, normal = triad(first, second), normals(mesh)
    surface = normal.any(1)
    if fibres is None or isinstance(fibres, Cylindrical):
        normal *= np.where(np.vecdot(normal, frames[..., 2]) < 0, -1, 1)[:, None]
    frames[surface] = np.roll(triad(normal[surface], first[surface]), -1, axis=-1)
    mesh.refuse(
        np.flatnonzero(~np.isfinite(frames).all((1, 2))),
        "have no fibre direction, or one along their normal. Give one with fibres, or choose an element set",
    )
    return frames


def default_frames(mesh: Mesh) -> Array:
    """The mesh's axes. On a surface, x is projected onto it, or z where x is its normal."""
    along_normal = np.abs(normals(mesh)[:, :1]) > 0.999
    return material_frames(mesh, np.where(along_normal, [0, 0, 1], [1, 0, 0]))


def _vectors(values: Array, mesh: Mesh) -> Array:
    array = np.asarray(values, float)
    if array.shape not in ((3,), (len(mesh), 3)):
        raise InputError(f"A direction has the shape {array.shape}. Give three numbers, or three for each element.")
    return np.broadcast_to(array, (len(mesh), 3))


def _stored(mesh: Mesh, name: str) -> Array:
    vectors = [{key: v for key, v in data.items() if v.shape[1:] == (3,)} for data in (mesh.cell_data, mesh.point_data)]
    values = mesh.named(name, *vectors, kind="vector field")
    if any(values is own for own in vectors[0].values()):
        return values
    # A fibre has no head or tail, so nodal vectors are aligned before they are averaged.
    at_nodes = (values[block.nodes] for block in mesh.blocks())
    return np.concatenate([(v * np.where(np.vecdot(v, v[:, :1]) < 0, -1, 1)[..., None]).mean(1) for v in at_nodes])


def normals(mesh: Mesh) -> Array:
    """Unit normals (elements, 3) of surface elements, all to one side of each piece; zero for other elements."""
    result = np.zeros((len(mesh), 3))
    for block in mesh.blocks(ELEMENTS_AT_ONCE):
        if ELEMENTS[block.shape].dimension == 2:
            base = tangents(block.shape, mesh.points[block.nodes]).mean(1)
            normal = np.cross(base[:, 0], base[:, 1])
            result[block.numbers] = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    if not result[:, :2].any():
        return np.abs(result)
    return result * np.where(wound_backwards(mesh), -1, 1)[:, None]


def wound_backwards(mesh: Mesh) -> Array:
    """Marks the surface elements that are wound against most of their piece."""
    blocks = [block for block in mesh.blocks() if ELEMENTS[block.shape].dimension == 2]
    ends = np.concatenate([block.nodes[:, ELEMENTS[block.shape].edges].reshape(-1, 2) for block in blocks])
    owner = np.concatenate([block.numbers.repeat(ELEMENTS[block.shape].corners) for block in blocks])
    key = ends.min(1) * len(mesh.points) + ends.max(1)
    order, count = np.argsort(key), len(mesh)
    shared = np.flatnonzero(np.diff(key[order]) == 0)
    a, b = order[shared], order[shared + 1]
    # Each element appears twice, once for each winding; neighbours that agree run their edge in opposite senses.
    clash = count * (ends[a, 0] == ends[b, 0])
    rows, columns = np.append(owner[a], owner[a] + count), np.append(owner[b] + clash, owner[b] + count - clash)
    piece = scipy.sparse.csgraph.connected_components(
        scipy.sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), (2 * count,) * 2), directed=False
    )[1]
    votes = np.bincount(piece[:count], minlength=piece.max() + 1) - np.arange(piece.max() + 1) / (2 * count + 1)
    return votes[piece[:count]] < votes[piece[count:]]
