"""Force balance by L-BFGS, preconditioned by a `Compliance`.

The line search reads slopes only. Energies would cost a logarithm for each contact, and near balance their
differences are lost in rounding.
"""

from typing import NamedTuple, Protocol

import numpy as np

from elastin.cells import arguments
from elastin.cells.compliance import Compliance
from elastin.cells.forces import compiled, force_scale
from elastin.support import Array, ConvergenceError

MOST_STEPS = 20_000
_MEMORY = 5
_RESCALE_EVERY = 15
_LONGEST_MOVE = 0.3  # radii in one step, so that no cell jumps through another


class System(Protocol):
    radius: float

    def forces(self, points: Array) -> Array:
        """The total force (n, 3) on each cell."""

    def blocks(self, points: Array) -> Array:
        """Each cell's stiffness (n, 6) with the others held."""

    def propped(self, points: Array) -> Array:
        """The cells that rest on something rigid."""


class Balance(NamedTuple):
    points: Array
    forces: Array
    residual: float
    steps: int


def balance(system: System, points: Array, compliance: Compliance, tolerance: float, place: str) -> Balance:
    """Moves the coordinates that `compliance` leaves free downhill from `points`, until no cell is out of balance."""
    limit = arguments.tolerance(tolerance) * force_scale(system.radius)
    # Single precision halves the memory traffic. It blurs only the direction, never the forces or the positions.
    moves, changes = np.zeros((2, _MEMORY, points.size), np.float32)
    curvatures, direction = np.zeros(_MEMORY), np.zeros(points.size, np.float32)
    mask, newest = compliance.mask, 0
    forces = system.forces(points)
    for step in range(MOST_STEPS):
        if not _unbalanced(forces, mask, limit):
            return Balance(points, forces, _residual(forces, mask), step)
        if step % _RESCALE_EVERY == 0:
            compliance.update(system.blocks(points), system.propped(points))
        weights = _discount(direction, forces.ravel(), moves, changes, curvatures, newest)
        compliance.apply(direction)
        slope, longest = _restore(direction, forces.ravel(), moves, changes, curvatures, newest, weights)
        if not (slope > 0 and 0 < longest < np.inf):
            if not curvatures.any():
                break
            curvatures[:] = 0
            continue
        length, newest = min(1.0, _LONGEST_MOVE * system.radius / longest), (newest + 1) % _MEMORY
        for _ in range(20):
            trial = _moved(points.ravel(), direction, length).reshape(-1, 3)
            after = system.forces(trial)
            drop = _record(moves[newest], changes[newest], direction, length, forces.ravel(), after.ravel())
            if drop < 1.8 * slope:  # a parabola with these two slopes ends lower than it starts
                break
            length *= max(0.1, slope / drop)
        curvatures[newest] = max(length * drop, 0.0)
        points, forces = trial, after
    raise ConvergenceError(
        f"{place}: no force balance after {step + 1:,} steps. A cell still carries {_residual(forces, mask):.2g} N, "
        f"where {limit:.2g} N is allowed. Try smaller loads, smaller steps between them or a looser tolerance."
    )


def extrapolated(history: list[tuple[float, Array]], load: float) -> Array:
    """The secant through the last two (load, displacement), followed no further than twice their distance."""
    if len(history) < 2 or history[-1][0] == history[-2][0]:
        return history[-1][1] if history else 0.0
    (earlier, before), (latest, now) = history[-2:]
    return now + np.clip((load - latest) / (latest - earlier), -2, 2) * (now - before)


def _residual(forces: Array, mask: Array) -> float:
    left = forces * mask
    return float(np.sqrt(np.einsum("ij,ij->i", left, left).max()))


@compiled
def _unbalanced(forces: Array, mask: Array, limit: float) -> bool:
    for i in range(len(forces)):
        x, y, z = forces[i, 0] * mask[i, 0], forces[i, 1] * mask[i, 1], forces[i, 2] * mask[i, 2]
        if not x * x + y * y + z * z <= limit * limit:
            return True
    return False


@compiled
def _dot(a: Array, b: Array) -> float:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total  # type: ignore[return-value]


@compiled
def _add(vector: Array, factor: float, other: Array) -> None:
    single = np.float32(factor)
    for k in range(len(vector)):
        vector[k] += single * other[k]


@compiled
def _discount(direction: Array, forces: Array, moves: Array, changes: Array, curvatures: Array, newest: int) -> Array:
    """The first loop of the recursion: takes from `forces` what earlier steps explain, and returns their weights."""
    for k in range(len(forces)):
        direction[k] = forces[k]
    weights = np.empty(len(moves))
    for age in range(len(moves)):
        m = (newest - age) % len(moves)
        if curvatures[m] > 0:
            weights[m] = _dot(moves[m], direction) / curvatures[m]
            _add(direction, -weights[m], changes[m])
    return weights


@compiled
def _restore(
    direction: Array, forces: Array, moves: Array, changes: Array, curvatures: Array, newest: int, weights: Array
) -> tuple[float, float]:
    """The second loop. Returns the force along `direction`, and its largest component."""
    for age in range(len(moves) - 1, -1, -1):
        m = (newest - age) % len(moves)
        if curvatures[m] > 0:
            _add(direction, weights[m] - _dot(changes[m], direction) / curvatures[m], moves[m])
    slope, longest = 0.0, np.float32(0)
    for k in range(len(forces)):
        slope += direction[k] * forces[k]
    for component in direction:
        if abs(component) > longest:
            longest = abs(component)
    return slope, float(longest)


@compiled
def _moved(points: Array, direction: Array, length: float) -> Array:
    trial = np.empty(len(points))
    for k in range(len(points)):
        trial[k] = points[k] + length * direction[k]
    return trial


@compiled
def _record(move: Array, change: Array, direction: Array, length: float, before: Array, after: Array) -> float:
    """Stores a step and the change in the gradient over it. Returns the drop in the force along `direction`."""
    drop = 0.0
    for k in range(len(move)):
        move[k], change[k] = length * direction[k], before[k] - after[k]
        drop += direction[k] * (before[k] - after[k])
    return drop
