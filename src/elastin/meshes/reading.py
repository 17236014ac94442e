"""Mesh files. Abaqus decks have a reader of their own; all else goes through meshio.

A file's syntax is checked before the libraries behind `Mesh` load, so that a damaged one is refused at once.
"""

import re
from dataclasses import replace
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from elastin.meshes.keywords import read_cards
from elastin.meshes.parts import scopes
from elastin.support import FilePath, InputError, check_size, read_text, unknown

if TYPE_CHECKING:
    from elastin.meshes.mesh import Mesh

_READERS = {".msh": "gmsh", ".vtu": "vtu", ".vtk": "vtk", ".stl": "stl", ".ply": "ply", ".obj": "obj"}


def read_mesh(path: FilePath, *, instance: str | None = None, element_set: str | None = None) -> "Mesh":
    """Reads an Abaqus, Gmsh, VTK, STL, PLY or OBJ file, or only one of its instances or element sets.

    The name of a simple shape, such as "letter-p", gives that shape at its default size.
    """
    path = Path(path)
    if not path.suffix:
        from elastin.meshes.shapes import SHAPES

        if str(path) not in SHAPES:
            raise unknown("shape, or mesh file without its ending,", str(path), SHAPES)
        return replace(SHAPES[str(path)](), source=str(path))
    if path.suffix.lower() == ".inp":
        instances, constraints = scopes(read_cards(path))
        from elastin.meshes.abaqus import deck_mesh

        return deck_mesh(instances, constraints, str(path)).select(instance, element_set)
    raw = _through_meshio(path)
    from elastin.meshes.conversion import converted

    return converted(raw, str(path)).select(instance, element_set)


def _through_meshio(path: Path) -> Any:
    if (suffix := path.suffix.lower()) not in _READERS:
        raise unknown("kind of mesh file", suffix, [".inp", *_READERS], str(path))
    check_size(path)
    try:
        # meshio.read exits the process on a bad file, and its test for binary STL overflows on text.
        with np.errstate(over="ignore"):
            return import_module(f"meshio.{_READERS[suffix]}").read(_geometry(path) if suffix == ".obj" else str(path))
    except Exception as error:  # its parsers raise whatever a damaged file leads them to
        raise InputError(f"{path}: is cut off or damaged ({type(error).__name__} {error}). Export it again.") from error


def _geometry(path: Path) -> StringIO:
    """An OBJ file without its textures and normals, which meshio accepts only if there is one for each vertex."""
    return StringIO(re.sub(r"(?m)^\s*v[tn]\s.*$", "", read_text(path)))
