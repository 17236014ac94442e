"""Derivatives of a reaction with respect to the six coefficients, from one adjoint solve."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, minres

from elastin.cells import forces
from elastin.cells.arguments import ORDER
from elastin.cells.compliance import Compliance
from elastin.cells.equilibrium import MOST_STEPS
from elastin.cells.forces import compiled
from elastin.cells.network import Network
from elastin.support import Array, ConvergenceError

_ANCHOR = 1e-7  # a spring to the ground, in units of a contact's stiffness, for cells that nothing holds


def reaction_derivatives(network: Network, points: Array, compliance: Compliance, weights: Array, place: str) -> Array:
    """The derivatives (6,) of sum(weights * forces) over held cells, while the free ones stay in balance.

    Move the held cells by `weights` and let the others follow linearly. By reciprocity, each derivative is the
    work that its coefficient's own bond forces do over that motion.
    """
    springs = []
    for pairs in network.pairs(points):
        (distance, unit), law = pairs.geometry(points), pairs.law()
        across = forces.tension(distance, *law) / distance
        springs.append((pairs.first, pairs.second, unit, forces.stiffness(distance, *law) - across, across))
    compliance.update(network.blocks(points), network.propped(points))
    anchor = _ANCHOR * forces.MODULUS * network.radius

    def resistance(motion: Array) -> Array:
        total = anchor * motion.reshape(-1, 3)
        for spring in springs:
            _add_resistance(total, motion.reshape(-1, 3), *spring)
        return (total * compliance.mask).ravel()

    def scaled(vector: Array) -> Array:
        compliance.apply(result := vector.copy())
        return result

    # MINRES, since a nearly loose cell can leave the stiffness slightly indefinite within the balance's tolerance.
    stiffness, scaling = (LinearOperator((points.size,) * 2, f, dtype=float) for f in (resistance, scaled))
    following, failed = minres(stiffness, -resistance(weights), M=scaling, rtol=1e-8, maxiter=MOST_STEPS)
    if failed:
        raise ConvergenceError(f"{place}: the derivatives did not converge. Try a tighter tolerance.")
    motion, bonds = weights + following.reshape(-1, 3), network.bonds
    distance, unit = bonds.geometry(points)
    shortening = np.einsum("ij,ij->i", motion[bonds.first] - motion[bonds.second], unit)
    return np.array(
        [forces.attraction(distance, bonds.touching, bonds.per_rest, one) @ shortening for one in np.eye(ORDER)]
    )


@compiled
def _add_resistance(
    total: Array, motion: Array, first: Array, second: Array, unit: Array, along: Array, across: Array
) -> None:
    for p in range(len(first)):
        i, j = first[p], second[p]
        relative = motion[j, 0] - motion[i, 0], motion[j, 1] - motion[i, 1], motion[j, 2] - motion[i, 2]
        pull = along[p] * (relative[0] * unit[p, 0] + relative[1] * unit[p, 1] + relative[2] * unit[p, 2])
        for axis in range(3):
            force = pull * unit[p, axis] + across[p] * relative[axis]
            total[i, axis] -= force
            total[j, axis] += force
