"""Values on a mesh as a file for ParaView."""

import meshio
import numpy as np

from elastin.meshes.mesh import Mesh
from elastin.support import Array, FilePath, atomic


def write_vtu(path: FilePath, mesh: Mesh, point_data: dict[str, Array], cell_data: dict[str, Array]) -> None:
    """The labels of the mesh's source go with the values."""
    instance = {"instance": np.unique(mesh.elements["instance"], return_inverse=True)[1]}
    labelled = {"label": mesh.elements["label"].to_numpy()} | instance | cell_data
    by_block = {name: [values[block.numbers] for block in mesh.blocks()] for name, values in labelled.items()}
    content = meshio.Mesh(mesh.points, mesh.cells, {"label": mesh.nodes["label"].to_numpy()} | point_data, by_block)
    with atomic(path) as scratch:
        meshio.vtu.write(scratch, content, compression=None)
