from pathlib import Path
from typing import Annotated, Any

import typer

import elastin
from elastin.cli import options


def _option(help: str, metavar: str = "TEXT") -> Any:
    return typer.Option(help=help, metavar=metavar)


def import_(
    output: options.OutputFile,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILES...", help="Files or folders of them.")] = None,
    recipe: Annotated[Path | None, _option("Options saved by an earlier import.", "FILE")] = None,
    specimens: Annotated[Path | None, _option("A sheet of dimensions and descriptors.", "FILE")] = None,
    protocol: Annotated[str | None, _option("uniaxial, compression, pure-shear, equibiaxial or simple-shear.")] = None,
    stress: Annotated[str | None, _option("The stress measure: cauchy, nominal or second-piola.")] = None,
    unit: Annotated[str | None, _option("The unit of stresses that state none, and of the output.")] = None,
    strain: Annotated[str | None, _option("The strain measure: engineering, green or logarithmic.")] = None,
    column: Annotated[
        list[str] | None, _option('What a column holds, as in "Fx=force x [mN]".', "HEADING=KIND")
    ] = None,
    ignore: Annotated[list[str] | None, _option("A column to leave out.", "HEADING")] = None,
    negate: Annotated[str | None, _option("Flip the sign of the stress, the strain, or both.")] = None,
    zero: Annotated[str | None, _option("Count displacement from its first value, or as recorded.")] = None,
    gauge: Annotated[str | None, _option('The initial length, such as "20 mm".', "SIZE")] = None,
    width: Annotated[str | None, _option("The initial width.", "SIZE")] = None,
    thickness: Annotated[str | None, _option("The initial thickness.", "SIZE")] = None,
    diameter: Annotated[str | None, _option("The initial diameter.", "SIZE")] = None,
    area: Annotated[str | None, _option('The initial area, such as "12 mm^2".', "SIZE")] = None,
    gauge_y: Annotated[str | None, _option("In biaxial tests, the initial length along y.", "SIZE")] = None,
    width_y: Annotated[str | None, _option("In biaxial tests, the width that the y force acts on.", "SIZE")] = None,
    area_y: Annotated[str | None, _option("In biaxial tests, the area that the y force acts on.", "SIZE")] = None,
    names: Annotated[str | None, _option('How to read file names, such as "{subject}/{specimen}_{protocol}".')] = None,
    sheet: Annotated[str | None, _option("The sheet to read from workbooks, or all.")] = None,
    branch: Annotated[
        str | None, _option("loading (the last full one), unloading, loading:N, unloading:N or all.")
    ] = None,
    max_stretch: Annotated[float | None, _option("Cut curves at this stretch.", "NUMBER")] = None,
    preload: Annotated[str | None, _option('Count stretch from this stress or force, such as "50 mN".', "SIZE")] = None,
    reference: options.Reference = None,
    exclude: Annotated[
        list[str] | None, _option("A specimen, or a file by its specimen's name, to leave out.", "NAME")
    ] = None,
) -> None:
    """Turn machine exports into a tidy table, with a contact sheet to check."""
    given: dict[str, Any] = locals() | {"files": files or (), "column": options.assignments(column, "--column")}
    imported = elastin.import_tests(**given)
    options.tell(
        f"Wrote {imported.table['specimen'].nunique()} specimens to {output}. "
        f"Check their curves in {output.with_name(output.stem + '-import.html')}.",
        f'To repeat this: elastin import --recipe "{output.with_suffix(".toml")}" -o "{output}"',
        notes=imported.notes,
    )
