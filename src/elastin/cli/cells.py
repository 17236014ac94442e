from pathlib import Path
from typing import Annotated, Any

import typer

import elastin
from elastin.cli import options
from elastin.studies.cells_folders import sample_files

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
    shape = _given(box=_numbers(box, "--box"), tube=_numbers(tube, "--tube"), layers=_numbers(layers, "--layers"))
    sample = elastin.pack_cells(output, radius=radius, spacing=spacing, seed=seed, threads=threads, **shape)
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
    options.protect(sample_files(folder), output)
    page = options.report_beside(output) if report else None
    given = _given(theta=_numbers(theta, "--theta"), strains=_numbers(strains, "--strains"), tolerance=tolerance)
    extras = _given(derivatives=derivatives, packings=packings, report=page, vtu=vtu)
    table = elastin.stretch_cells(folder, output, layer=layer, seed=seed, threads=threads, **given, **extras)
    written = ", ".join(str(path) for path in (output, page, vtu) if path)
    options.tell(f"Wrote {written}. No free cell carries more than {table['residual_force'].max():.1e} N.")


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
    layers = {"intima": intima, "media": media, "adventitia": adventitia}
    theta = _given(**{layer: _numbers(text, f"--{layer}") for layer, text in layers.items()})
    loads = _given(pressures=_numbers(pressures, "--pressures"), diameters=_numbers(diameters, "--diameters"))
    given = _given(rings=rings, strut=strut, stent=stent, vtu=vtu, tolerance=tolerance, threads=threads)
    elastin.load_vessel(folder, output, theta=theta, **loads, **given)
    options.tell(f"Wrote {output / 'vessel.csv'} and its report {output / 'report.html'}.")


def _numbers(text: str | None, option: str) -> list[float] | None:
    return None if text is None else options.numbers(text, option)


def _given(**values: Any) -> dict[str, Any]:
    """Leaves out the options that were not given, so that the workflows' defaults apply."""
    return {name: value for name, value in values.items() if value is not None}
