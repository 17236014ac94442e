"""A cheap estimate of how far forces move the cells: the preconditioner of every solve.

Each cell's own stiffness answers for motion against its neighbours. A coarse grid answers for smooth motion of the
whole sample, which would otherwise spread by one cell in each step. Only the grid's scale follows the load, so its
Laplacian is seldom factorised: a full elastic stiffness on the same grid saves no steps.
"""

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu

from elastin.cells.forces import compiled
from elastin.cells.network import Network
from elastin.support import Array

_SPACING = 12.0  # radii between the grid's nodes
_SHARE = 0.35  # of the grid's answer, since the cells' own stiffness already gives part of it
_ANCHOR = 3e-3  # ties each node to the ground, for samples that nothing holds


class Compliance:
    """For the cells of `network`, of which only the coordinates that `free` (n, 3) marks may move."""

    def __init__(self, network: Network, free: Array) -> None:
        self.mask, count = free.astype(np.float32), len(free)
        self._nodes, self._weights = _tetrahedra(network.points, _SPACING * network.radius)
        self._spread = csr_array((self._weights.ravel(), self._nodes.ravel(), 4 * np.arange(count + 1)), dtype=float)
        ends = network.bonds.first, network.bonds.second
        bonded = csr_array((np.ones(len(ends[0])), ends), shape=(count, count))
        self._bonds_per_cell = 2 * bonded.nnz / count
        grid = self._spread.T @ (laplacian(bonded + bonded.T).tocsr() @ self._spread)
        self._laplacian = grid + _ANCHOR * max(grid.diagonal().mean(), 1) * eye_array(grid.shape[0])
        self._propped: Array = None

    def update(self, blocks: Array, propped: Array) -> None:
        """Takes each cell's present stiffness (n, 6). Cells `propped` on something rigid do not follow the grid."""
        if not np.array_equal(propped, self._propped):
            self._propped, self._follows = propped, self.mask.copy()
            self._follows[propped] = 0
            ties = (self._spread[np.flatnonzero(follows == 0)] for follows in self._follows.T)
            self._grid = splu(block_diag([self._laplacian + tie.T @ tie for tie in ties], "csc"), "MMD_AT_PLUS_A", 0)
        self._inverses = _inverted(blocks, self.mask)
        mean = np.array([own.sum() - own[propped].sum() for own in blocks.T[:3]]) / len(blocks)
        self._scale = _SHARE * self._bonds_per_cell / mean

    def apply(self, vector: Array) -> None:
        """Turns a flat `vector` of forces into displacements, in place."""
        loads = np.zeros(self._grid.shape[0])
        _collect(loads, vector, self._follows, self._nodes, self._weights, self._scale)
        _displace(vector, self._grid.solve(loads), self._follows, self._nodes, self._weights, self._inverses)


def _tetrahedra(points: Array, spacing: float) -> tuple[Array, Array]:
    """The nodes (n, 4) around each point and its weights (n, 4), in a grid of boxes cut into six tetrahedra each."""
    extent = np.ptp(points, axis=0) + 1e-6 * spacing
    boxes = np.maximum(np.round(extent / spacing), 1).astype(np.int64)
    within, box = np.modf((points - points.min(axis=0)) / extent * boxes)
    strides = np.array([(boxes[1] + 1) * (boxes[2] + 1), boxes[2] + 1, 1])
    # The corners lie on a walk along the box's edges, taking first the axis along which the point is furthest.
    walk = np.argsort(-within, axis=1)
    corners = np.cumsum(np.column_stack([box.astype(np.int64) @ strides, strides[walk]]), axis=1)
    weights = -np.diff(np.take_along_axis(within, walk, axis=1), prepend=1, append=0)
    return np.unique(corners, return_inverse=True)[1].astype(np.uint32), weights.astype(np.float32)


@compiled
def _inverted(blocks: Array, mask: Array) -> Array:
    """The inverse of the free part of each symmetric block, with zeros for what is held."""
    inverse = np.empty(blocks.shape, np.float32)
    for i in range(len(blocks)):
        x, y, z = mask[i, 0], mask[i, 1], mask[i, 2]
        xx, yy, zz = blocks[i, 0], blocks[i, 1], blocks[i, 2]
        xy, xz, yz = blocks[i, 3] * x * y, blocks[i, 4] * x * z, blocks[i, 5] * y * z
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        determinant = xx * a + xy * b + xz * c
        cofactors = a * x, (xx * zz - xz * xz) * y, (xx * yy - xy * xy) * z, b, c, xy * xz - xx * yz
        for k in range(6):
            inverse[i, k] = cofactors[k] / determinant
    return inverse


@compiled
def _collect(loads: Array, forces: Array, mask: Array, nodes: Array, weights: Array, scale: Array) -> None:
    """Shares the cells' forces among the nodes. `loads` holds all x components, then all y, then all z."""
    on_x, on_y, on_z = loads.reshape(3, -1)
    for i in range(len(nodes)):
        x, y, z = forces[3 * i] * mask[i, 0], forces[3 * i + 1] * mask[i, 1], forces[3 * i + 2] * mask[i, 2]
        for corner in range(4):
            node, weight = nodes[i, corner], weights[i, corner]
            on_x[node] += weight * x
            on_y[node] += weight * y
            on_z[node] += weight * z
    on_x *= scale[0]
    on_y *= scale[1]
    on_z *= scale[2]


@compiled
def _displace(vector: Array, moves: Array, mask: Array, nodes: Array, weights: Array, inverses: Array) -> None:
    """Replaces each cell's force by its own response to it, plus the grid's `moves` at its place."""
    along_x, along_y, along_z = moves.reshape(3, -1)
    for i in range(len(nodes)):
        u = v = w = 0.0
        for corner in range(4):
            node, weight = nodes[i, corner], weights[i, corner]
            u, v, w = u + weight * along_x[node], v + weight * along_y[node], w + weight * along_z[node]
        x, y, z = vector[3 * i], vector[3 * i + 1], vector[3 * i + 2]
        vector[3 * i] = u * mask[i, 0] + inverses[i, 0] * x + inverses[i, 3] * y + inverses[i, 4] * z
        vector[3 * i + 1] = v * mask[i, 1] + inverses[i, 3] * x + inverses[i, 1] * y + inverses[i, 5] * z
        vector[3 * i + 2] = w * mask[i, 2] + inverses[i, 4] * x + inverses[i, 5] * y + inverses[i, 2] * z
