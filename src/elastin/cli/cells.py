from pathlib import Path
from typing import Annotated, Any

import typer

import elastin
from elastin.cli import options
from elastin.support import InputError, atomic

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="The cell-scale model of arterial tissue.")

Folder = Annotated[Path, typer.Argument(metavar="SAMPLE_DIR", help="A folder with packing.csv and bonds.csv.")]
Theta = Annotated[str | None, typer.Option(metavar="A,B,C,D,E,F", help="Coefficients in MPa, if not the paper's.")]
Tolerance = Annotated[float | None, typer.Option(help="The force left on a cell, as a share of a firm contact's.")]
Threads = Annotated[int | None, typer.Option(min=1, help="The most cores to use; all by default.")]
Vtu = Annotated[Path | None, typer.Option(file_okay=False, help="A folder for one VTU file per load.")]


@app.command()
def pack(
    output: options.OutputFolder,
    box: Annotated[str | None, typer.Option(metavar="X,Y,Z", help="A box's sides in mm, such as 0.8,0.2,0.4.")] = None,
    tube: Annotated[
        str | None, typer.Option(metavar="DIAMETER,LENGTH", help="A tube's lumen and length in mm.")
    ] = None,
    layers: Annotated[str, typer.Option(help="A tube's intima, media and adventitia in mm.")] = "0.1,0.12,0.1",
    radius: Annotated[float, typer.Option(help="The cells' radius in mm.")] = 0.015,
    spacing: Annotated[float, typer.Option(help="The least distance between centres, in radii.")] = 1.6,
    seed: options.Seed = 0,
    threads: Threads = None,
) -> None:
    """Pack, bond and pre-relax a box or a tube of cells."""
    common: dict[str, Any] = {"radius": radius, "spacing": spacing, "seed": seed, "threads": threads}
    if box and not tube:
        sample = elastin.cells.pack_box(options.numbers(box, "--box"), **common)
    elif not box and len(size := options.numbers(tube, "--tube")) == 2:
        sample = elastin.cells.pack_tube(size[0], options.numbers(layers, "--layers"), size[1], **common)
    else:
        raise InputError("Give either --box X,Y,Z or --tube DIAMETER,LENGTH, in mm.")
    elastin.write_sample(sample, output)
    options.tell(f"Wrote {len(sample):,} cells and {len(sample.bonds):,} bonds to {output}.")


@app.command()
def stretch(
    folder: Folder,
    output: options.OutputFile,
    theta: Theta = None,
    layer: Annotated[str | None, typer.Option(help="intima, media or adventitia: its target and coefficients.")] = None,
    strains: Annotated[str | None, typer.Option(help="Such as 0,0.1; 0 to 0.35 in steps of 0.025 by default.")] = None,
    derivatives: Annotated[bool, typer.Option("--derivatives", help="Add those by each coefficient.")] = False,
    packings: Annotated[int, typer.Option(min=0, help="Add the scatter between this many new packings.")] = 0,
    report: Annotated[bool, typer.Option("--report", help="Write a report with pictures beside the table.")] = False,
    vtu: Vtu = None,
    tolerance: Tolerance = None,
    seed: options.Seed = 0,
    threads: Threads = None,
) -> None:
    """Pull a box along x, and write its nominal stress at each strain."""
    from elastin.measurements.writing import write_table
    from elastin.studies.cells import curve_table
    from elastin.studies.cells_files import write_states

    if layer is not None:
        elastin.artery.law(layer)
    elif theta is None:
        raise InputError("The bonds need coefficients. Give --theta A,B,C,D,E,F, or --layer for the paper's.")
    page = options.report_beside(output) if report else None
    options.protect([folder / "packing.csv", folder / "bonds.csv"], output)
    sample, solver = elastin.read_sample(folder), _solver(tolerance, threads)
    values = _theta(theta, "--theta", layer)
    loads = [k / 40 for k in range(15)] if strains is None else options.numbers(strains, "--strains")
    curve = elastin.cells.stretch(sample, values, loads, derivatives=derivatives, states=bool(vtu or page), **solver)
    others = elastin.cells.scatter(sample, values, loads, packings, seed=seed, **solver) if packings else None
    write_table(table := curve_table(curve, layer, others), output)
    if vtu:
        write_states(sample, curve.states, vtu)
    if page:
        from elastin.report.cells import stretch_report

        stretch_report(sample, curve, table, page)
    written = ", ".join(str(path) for path in (output, page, vtu) if path)
    options.tell(f"Wrote {written}. No free cell carries more than {curve.residual.max():.1e} N.")


@app.command()
def vessel(
    folder: Folder,
    output: options.OutputFolder,
    pressures: Annotated[str | None, typer.Option(help="In MPa, such as 0,0.008,0.016.")] = None,
    diameters: Annotated[str | None, typer.Option(help="A stent's outer diameters in mm.")] = None,
    rings: Annotated[int | None, typer.Option(help="A stent of this many rings.")] = None,
    strut: Annotated[float, typer.Option(help="The rings' thickness in mm.")] = 0.08,
    stent: Annotated[Path | None, typer.Option(help="A stent's surface mesh in mm, about the x axis.")] = None,
    intima: Theta = None,
    media: Theta = None,
    adventitia: Theta = None,
    vtu: Vtu = None,
    tolerance: Tolerance = None,
    threads: Threads = None,
) -> None:
    """Inflate a three-layer tube, or open it with a rigid stent."""
    from elastin.measurements.writing import write_table
    from elastin.report.cells import vessel_report
    from elastin.studies.cells import vessel_table
    from elastin.studies.cells_files import read_stent, write_states

    given = [value is not None for value in (pressures, diameters, rings, stent)]
    if given not in ([1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]):
        raise InputError("Give either --pressures, or --diameters with one of --rings and --stent.")
    cells, sample, solver = elastin.cells, elastin.read_sample(folder), _solver(tolerance, threads)
    theta = [
        _theta(text, f"--{name}", name) for name, text in zip(cells.LAYERS, (intima, media, adventitia), strict=True)
    ]
    if pressures is not None:
        opening = cells.inflate(sample, theta, options.numbers(pressures, "--pressures"), **solver)
    else:
        rigid = read_stent(stent) if stent else cells.Rings(rings or 0, strut)
        opening = cells.deploy(sample, theta, rigid, options.numbers(diameters, "--diameters"), **solver)
    with atomic(output) as scratch:
        write_table(table := vessel_table(sample, opening), scratch / "vessel.csv")
        vessel_report(sample, opening, table, scratch / "report.html")
    if vtu:
        write_states(sample, opening.states, vtu)
    options.tell(f"Wrote {output / 'vessel.csv'} and its report {output / 'report.html'}.")


def _theta(text: str | None, option: str, layer: str | None) -> list[float]:
    return list(elastin.artery.THETA[layer]) if text is None and layer else options.numbers(text, option)


def _solver(tolerance: float | None, threads: int | None) -> dict[str, Any]:
    return {"threads": threads} | ({} if tolerance is None else {"tolerance": tolerance})
