"""The uniaxial test of a box of cells."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from elastin.cells import arguments
from elastin.cells.arguments import TOLERANCE
from elastin.cells.compliance import Compliance
from elastin.cells.equilibrium import balance, extrapolated
from elastin.cells.network import Network
from elastin.cells.packing import repack
from elastin.cells.sample import Sample, State
from elastin.cells.sensitivity import reaction_derivatives
from elastin.support import Array, InputError, one_thread, progress, random, whole


@dataclass(frozen=True, eq=False)
class Curve:
    """A uniaxial test, with one row per strain.

    grip_force   in N, the mean of the two grips' pulls
    stress       in MPa, nominal: the grip force over the unstrained area
    residual     in N, the largest force left on a free cell
    steps        of the solver
    derivatives  (strains, 6) of the stress with respect to theta, if asked for
    states       the cells at each strain, if asked for
    """

    theta: Array
    strain: Array
    grip_force: Array
    stress: Array
    residual: Array
    steps: Array
    derivatives: Array | None
    states: tuple[State, ...]


def stretch(
    sample: Sample,
    theta: Array,
    strains: Array,
    *,
    derivatives: bool = False,
    states: bool = False,
    tolerance: float = TOLERANCE,
    threads: int | None = None,
) -> Curve:
    """Pulls a box along x to each of `strains` in turn. `theta` holds the six coefficients of attraction, in MPa.

    Large samples use all cores unless `threads` limits them; the result does not depend on their number.
    """
    theta, strains = arguments.coefficients(theta), arguments.strains(strains)
    _check_gripped(sample)
    rows, slopes, kept = [], [], []
    with one_thread(), Network(sample, theta, threads) as network, progress("Stretching", len(strains)) as advance:
        grips = sample.grips[network.order]
        compliance = Compliance(network, np.repeat(grips[:, None] == 0, 3, axis=1))
        weights = np.outer(grips, [-0.5, 0, 0])
        along_x = network.points * [1, 0, 0]
        history: list[tuple[float, Array]] = []
        for strain in strains:
            place, affine = f"Strain {strain:g}", network.points + strain * along_x
            found = balance(network, affine + extrapolated(history, strain), compliance, tolerance, place)
            history = [*history[-2:], (strain, found.points - affine)]
            rows.append((np.sum(weights * found.forces), found.residual, found.steps))
            if derivatives:
                slopes.append(reaction_derivatives(network, found.points, compliance, weights, place) / sample.area)
            if states:
                kept.append(network.state(found.points))
            advance()
    force, residual, steps = map(np.array, zip(*rows, strict=True))
    jacobian = np.array(slopes) if derivatives else None
    return Curve(theta, strains, force, force / sample.area, residual, steps, jacobian, tuple(kept))


def scatter(
    sample: Sample,
    theta: Array,
    strains: Array,
    packings: int,
    *,
    seed: int = 0,
    tolerance: float = TOLERANCE,
    threads: int | None = None,
) -> Array:
    """The stresses (packings, strains) of new packings with the box, cells and spacing of `sample`."""
    curves = []
    with progress("Packings", whole("number of packings", packings, 2)) as advance:
        for own in random(seed, 1).integers(2**62, size=packings):
            other = repack(sample, seed=own, threads=threads)
            curves.append(stretch(other, theta, strains, tolerance=tolerance, threads=threads).stress)
            advance()
    return np.array(curves)


def _check_gripped(sample: Sample) -> None:
    if sample.layers is not None:
        raise InputError("This sample is a tube. Load it as a vessel, or pack a box to stretch.")
    low, high = sample.grips == -1, sample.grips == 1
    if not (low.any() and high.any() and (sample.grips == 0).any()):
        raise InputError("The sample needs cells in both grips and free cells between them. Pack a longer box.")
    if sample.points[low, 0].mean() >= sample.points[high, 0].mean():
        raise InputError("The sample's grips are the wrong way round. Mark cells at low x with -1, at high x with 1.")
    if not sample.area > 0:
        raise InputError("The sample's cells lie in a plane, so it has no cross-section. Pack a thicker box.")
    graph = coo_array((sample.rest, tuple(sample.bonds.T)), shape=(len(sample),) * 2)
    piece = connected_components(graph, directed=False)[1]
    if not np.isin(piece[low], piece[high]).any():
        raise InputError("No chain of bonds joins the sample's grips. Pack a thicker box, or pack it more closely.")
