"""The cell model's three workflows, from files to files. Each checks its arguments before the heavy libraries load."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elastin import cells
from elastin.cells import arguments
from elastin.cells.arguments import LAYERS, RADIUS, SPACING, TOLERANCE
from elastin.studies.cells_folders import check_vacant, sample_files
from elastin.support import Array, ConvergenceError, FilePath, InputError, check_size, unknown, whole

if TYPE_CHECKING:
    import pandas as pd

STRAINS = tuple(k / 40 for k in range(15))
THICKNESSES = (0.1, 0.12, 0.1)


def pack_cells(
    output: FilePath,
    *,
    box: Sequence[float] | None = None,
    tube: Sequence[float] | None = None,
    layers: Sequence[float] = THICKNESSES,
    radius: float = RADIUS,
    spacing: float = SPACING,
    seed: int = 0,
    threads: int | None = None,
) -> "cells.Sample":
    """Packs a `box` (x, y, z), or a `tube` (lumen's diameter, length) of three `layers`, into the folder `output`.

    Lengths are in mm. A sample that is already there is never replaced.
    """
    check_vacant(output)
    common: dict[str, Any] = {"radius": radius, "spacing": spacing, "seed": seed, "threads": threads}
    if box is not None and tube is None:
        arguments.box(box, radius, spacing)
        sample = cells.pack_box(box, **common)
    elif box is None and tube is not None and len(tube) == 2:
        arguments.tube(tube[0], layers, tube[1], radius, spacing)
        sample = cells.pack_tube(tube[0], layers, tube[1], **common)
    else:
        raise InputError("Give either --box X,Y,Z or --tube DIAMETER,LENGTH, in mm.")

    from elastin.studies.cells_files import write_sample

    write_sample(sample, output)
    return sample


def stretch_cells(
    folder: FilePath,
    output: FilePath,
    *,
    theta: Array = None,
    layer: str | None = None,
    strains: Array = STRAINS,
    derivatives: bool = False,
    packings: int = 0,
    report: FilePath | None = None,
    vtu: FilePath | None = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    threads: int | None = None,
) -> "pd.DataFrame":
    """Stretches the box in `folder`, and writes its table to `output` as CSV. Returns that table, in mm, N and MPa.

    A `layer` adds its target curve, and supplies the six coefficients unless `theta` does. `packings` adds the scatter
    between that many new samples. `report` names an HTML file, and `vtu` a folder for one file per strain.
    """
    if layer is None and theta is None:
        raise InputError("The bonds need coefficients. Give --theta A,B,C,D,E,F, or --layer for the paper's.")
    if layer is not None and layer not in LAYERS:
        raise unknown("layer", layer, LAYERS)
    if packings:
        whole("number of packings", packings, 2)
    theta, strains = None if theta is None else arguments.coefficients(theta), arguments.strains(strains)
    solver = _solver(folder, tolerance, threads)

    from elastin.studies import artery
    from elastin.studies.cells_files import read_sample, staged_results
    from elastin.studies.cells_tables import curve_table

    sample, theta = read_sample(folder), artery.THETA[str(layer)] if theta is None else theta
    others = cells.scatter(sample, theta, strains, packings, seed=seed, **solver) if packings else None
    curve = cells.stretch(sample, theta, strains, derivatives=derivatives, states=bool(vtu or report), **solver)
    with staged_results(table := curve_table(curve, layer, others), output, sample, curve.states, vtu):
        if report:
            from elastin.report.cells import stretch_report

            record: dict[str, object] = {"Seed": seed if packings else "none used", "Tolerance": tolerance}
            stretch_report(sample, curve, table, record, report)
    return table


def load_vessel(
    folder: FilePath,
    output: FilePath,
    *,
    pressures: Array = None,
    diameters: Array = None,
    rings: int | None = None,
    strut: float = 0.08,
    stent: FilePath | None = None,
    theta: Mapping[str, Array] | None = None,
    vtu: FilePath | None = None,
    tolerance: float = TOLERANCE,
    threads: int | None = None,
) -> "pd.DataFrame":
    """Loads the tube in `folder`, and writes vessel.csv and report.html to `output`. Returns that table.

    Give `pressures` in MPa, or the outer `diameters` in mm of either a number of `rings` or the mesh file `stent`.
    `theta` replaces the paper's six coefficients for the layers that it names. If a load fails, those before it are
    written and the rest marked as not converged; then `ConvergenceError` is raised.
    """
    given = [value is not None for value in (pressures, diameters, rings, stent)]
    if given not in ([1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]):
        raise InputError("Give either --pressures, or --diameters with one of --rings and --stent.")
    loads = arguments.pressures(pressures) if diameters is None else arguments.diameters(diameters)
    own = {layer: arguments.coefficients(values, f"the {layer}") for layer, values in (theta or {}).items()}
    for layer in own.keys() - LAYERS:
        raise unknown("layer", layer, LAYERS)
    rigid: Any = None if rings is None else cells.Rings(rings, strut)
    solver = _solver(folder, tolerance, threads)
    if stent is not None:
        check_size(Path(stent))

    from elastin.report.cells import vessel_report
    from elastin.studies import artery
    from elastin.studies.cells_files import read_sample, read_stent, staged_results
    from elastin.studies.cells_tables import vessel_table

    sample, rigid = read_sample(folder), rigid if stent is None else read_stent(stent)
    by_layer, failure = [own.get(layer, artery.THETA[layer]) for layer in LAYERS], ""
    try:
        if rigid is None:
            opening = cells.inflate(sample, by_layer, loads, **solver)
        else:
            opening = cells.deploy(sample, by_layer, rigid, loads, **solver)
    except cells.UnfinishedError as error:
        opening, failure = error.opening, str(error)
    table, path = vessel_table(sample, opening, loads), Path(output) / "vessel.csv"
    with staged_results(table, path, sample, opening.states, vtu):
        record = {"Seed": "none used", "Tolerance": tolerance}
        vessel_report(sample, opening, table, failure, record, path.with_name("report.html"))
    if failure:
        raise ConvergenceError(f"{failure} The loads before it, {len(opening.load)} of {len(loads)}, are in {path}.")
    return table


def _solver(folder: FilePath, tolerance: float, threads: int | None) -> dict[str, Any]:
    """The solver's options, once they and the sample's files are known to be usable."""
    for path in sample_files(folder):
        check_size(path)
    return {"tolerance": arguments.tolerance(tolerance), "threads": threads}
