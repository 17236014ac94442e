"""A three-layer tube, inflated by pressure or opened by a rigid stent."""

from dataclasses import dataclass

import numpy as np

from elastin.cells import arguments
from elastin.cells.arguments import LAYERS, TOLERANCE
from elastin.cells.network import Network
from elastin.cells.sample import Sample, State
from elastin.cells.stents import Rings, Surface, radial
from elastin.cells.walls import Inflated, Stented, Wall
from elastin.support import Array, ConvergenceError, InputError, progress


@dataclass(frozen=True, eq=False)
class Opening:
    """A loaded vessel, with one row per load.

    load      the pressure in MPa, or the stent's outer diameter in mm
    diameter  of the lumen in mm, through the centres of its lining; `lining` is the same as packed
    force     in N, the sum of the outward forces on the wall
    stress    (loads, layers, 3) mean hoop, radial and axial Kirchhoff stress in MPa
    residual  in N, the largest force left on a cell

    Diameters and stresses are means over the whole tube under pressure, and else over its parts level with the stent.
    """

    theta: Array
    stent: Rings | Surface | None
    lining: float
    load: Array
    diameter: Array
    force: Array
    stress: Array
    residual: Array
    states: tuple[State, ...]


class UnfinishedError(ConvergenceError):
    """A load failed after earlier ones had converged. `opening` holds those."""

    def __init__(self, message: str, opening: Opening) -> None:
        super().__init__(message, opening)
        self.opening = opening

    def __str__(self) -> str:
        return self.args[0]


def inflate(
    sample: Sample, theta: Array, pressures: Array, *, tolerance: float = TOLERANCE, threads: int | None = None
) -> Opening:
    """Applies each of `pressures` (MPa) in turn. `theta` (3, 6) holds the coefficients of each of LAYERS.

    If a later load fails, `UnfinishedError` holds those before it.
    """
    pressures, theta = arguments.pressures(pressures), _layered(sample, theta)
    with Network(sample, theta, threads) as network:
        return _opened(Inflated(network), theta, None, pressures, tolerance)


def deploy(
    sample: Sample,
    theta: Array,
    stent: Rings | Surface,
    diameters: Array,
    *,
    tolerance: float = TOLERANCE,
    threads: int | None = None,
) -> Opening:
    """Opens a rigid, frictionless stent to each of the outer `diameters` (mm) in turn, otherwise as `inflate`."""
    diameters, theta = arguments.diameters(diameters), _layered(sample, theta)
    if diameters.max() > 2 * (lumen := 2 * sample.interfaces()[0]):
        raise InputError(f"A stent of {diameters.max():g} mm more than doubles the lumen of {lumen:.3g} mm. Give less.")
    if isinstance(stent, Surface) and not 0.1 < 2 * radial(stent.points)[0].max() / lumen < 10:
        raise InputError(f"The stent's mesh is out of scale with a lumen of {lumen:.3g} mm. Give it in millimetres.")
    with Network(sample, theta, threads) as network:
        return _opened(Stented(network, stent), theta, stent, diameters, tolerance)


def cylindrical(state: State) -> Array:
    """Each cell's hoop, radial and axial stress (n, 3)."""
    outward = radial(state.points - state.points.mean(axis=0))[1]
    in_plane = [np.einsum("ni,nij,nj->n", e, state.stress, e) for e in (np.cross([1, 0, 0], outward), outward)]
    return np.column_stack([*in_plane, state.stress[:, 0, 0]])


def _opened(wall: Wall, theta: Array, stent: Rings | Surface | None, values: Array, tolerance: float) -> Opening:
    network, layers = wall.network, wall.network.sample.layers
    rows: list[tuple[Array, ...]] = []
    states: list[State] = []

    def so_far() -> Opening:
        load, diameter, force, stress, residual = map(np.array, zip(*rows, strict=True))
        return Opening(theta, stent, wall.lumen(network.points), load, diameter, force, stress, residual, tuple(states))

    with progress("Loading the vessel", len(values)) as advance:
        for load in values:
            try:
                found = wall.reach(load, tolerance)
            except ConvergenceError as error:
                if rows:
                    raise UnfinishedError(str(error), so_far()) from None
                raise
            states.append(network.state(found.points))
            stress, (cells, applied) = cylindrical(states[-1]), wall.applied(found.points)
            loaded = wall.loaded(states[-1].points)
            means = [stress[loaded & (layers == k)].mean(axis=0) for k in range(len(LAYERS))]
            outward = np.sum(applied * radial(found.points[cells])[1])
            rows.append((load, wall.lumen(found.points), outward, means, found.residual))
            advance()
    return so_far()


def _layered(sample: Sample, theta: Array) -> Array:
    if sample.layers is None or len(np.unique(sample.layers)) < len(LAYERS):
        raise InputError("This sample is not a tube of three layers. Make one with `cells pack --tube`.")
    if len(theta) != len(LAYERS):
        raise InputError(f"theta has {len(theta)} rows. Give six coefficients for each of {', '.join(LAYERS)}.")
    return np.array([arguments.coefficients(row, f"the {name}") for name, row in zip(LAYERS, theta, strict=True)])
