"""What the element loops share. A pass gives the internal forces and, on request, the tangent or the points' states.

Both loops take the same arguments and return False at an inverted element. An element's unknowns are the three
displacements of each node, and then its pressures.
"""

from typing import NamedTuple

import numpy as np

from elastin.fem.lanes import WIDTH, Lanes, lanes
from elastin.fem.material import called, inlined, kernel
from elastin.mechanics.invariants import Symmetric, Vector
from elastin.support import Array


class Patch(NamedTuple):
    """Elements of one shape and material. The first five arrays are `grouped`, and filling elements have no volume.

    unknowns   (e, n) in the whole state
    slots      (e, n (n + 1) / 2) of the upper triangle's entries among the tangent's values, or -1
    gradients  (e, q, nodes, 3) of the shape functions at rest; for a membrane 2, in its own `axes` (e, q, 2, 3)
    volumes    (e, q)
    shapes     (q, pressures) the pressure's shape functions, with their `mass` and `smoothing` per unit volume
    softness   1 / bulk
    """

    unknowns: Array
    slots: Array
    gradients: Array
    axes: Array
    volumes: Array
    shapes: Array
    mass: Array
    smoothing: Array
    softness: float
    planar: bool


class Output(NamedTuple):
    """What a pass adds to or fills. It skips what is empty.

    forces  in all unknowns
    values  of the tangent's lower triangle
    points  (13, groups, q, WIDTH): the Cauchy stress, the isochoric left Cauchy-Green tensor in any frame, and det F
    """

    forces: Array
    values: Array
    points: Array


class Work(NamedTuple):
    """One group's unknowns, with the force on them and the upper triangle of its derivative."""

    own: Array
    force: Array
    stiffness: Array


@kernel
def work_for(patch: Patch) -> Work:
    size = patch.unknowns.shape[1]
    return Work(np.empty((size, WIDTH)), np.zeros((size, WIDTH)), np.zeros((size, size, WIDTH)))


@inlined
def plus(a: Vector, b: Vector, factor: Lanes) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@called
def gather(patch: Patch, group: int, state: Array, work: Work) -> None:
    for i in range(len(work.own)):
        for lane in range(WIDTH):
            work.own[i, lane] = state[patch.unknowns[group, i, lane]]


@called
def scatter(patch: Patch, group: int, work: Work, output: Output) -> None:
    """Adds the group's force and stiffness to the whole, and clears them."""
    size = len(work.force)
    for i in range(size):
        for lane in range(WIDTH):
            output.forces[patch.unknowns[group, i, lane]] += work.force[i, lane]
            work.force[i, lane] = 0
    if len(output.values):
        at = 0
        for i in range(size):
            for j in range(i, size):
                for lane in range(WIDTH):
                    slot = patch.slots[group, at, lane]
                    if slot >= 0:
                        output.values[slot] += work.stiffness[i, j, lane]
                    work.stiffness[i, j, lane] = 0
                at += 1


@inlined
def record(output: Output, group: int, q: int, cauchy: Symmetric, left: Symmetric, volume: Lanes) -> None:
    points = lanes(output.points)
    for k in range(6):
        points[k, group, q], points[6 + k, group, q] = cauchy[k], left[k]
    points[12, group, q] = volume


@kernel
def find_slots(equations: Array, starts: Array, rows: Array) -> Array:
    """Where each pair of an element's `equations` lies in a lower triangle stored by columns."""
    size = equations.shape[1]
    slots = np.full((len(equations), size * (size + 1) // 2), -1, np.int32)
    for e in range(len(equations)):
        at = 0
        for i in range(size):
            for j in range(i, size):
                column, row = min(equations[e, i], equations[e, j]), max(equations[e, i], equations[e, j])
                if column >= 0:
                    low, high = starts[column], starts[column + 1] - 1
                    while low < high:
                        middle = (low + high) // 2
                        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
                    slots[e, at] = low
                at += 1
    return slots
