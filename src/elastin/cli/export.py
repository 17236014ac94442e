from pathlib import Path
from typing import Annotated

import typer

import elastin
from elastin.cli import options


def export(
    model: Annotated[Path, options.input_file("MODEL", "A model file or, for CalculiX, a STUDY.toml.")],
    output: options.OutputFolder,
    format: Annotated[str, typer.Option(help="abaqus or calculix.")],
    unit: Annotated[str, typer.Option(help="The deck's unit of stress, such as MPa for mm and N.")],
    specimen: Annotated[str | None, typer.Option(help="Export this specimen's law, not the typical one.")] = None,
    draws: Annotated[int | None, typer.Option("--draws", "-n", min=1, help="Export this many laws or fields.")] = None,
    mesh: Annotated[Path | None, typer.Option(help="Your deck or mesh.")] = None,
    length: Annotated[str | None, typer.Option(help="Export fields with this correlation length.")] = None,
    within: options.Within = None,
    fibres: options.Frame = None,
    instance: options.Instance = None,
    element_set: options.ElementSet = None,
    bulk: Annotated[float | None, typer.Option(help="A bulk modulus in the deck's unit.")] = None,
    name: Annotated[str | None, typer.Option(help="The material's name; by default the deck's own.")] = None,
    given: options.Given = None,
    seed: options.StudySeed = None,
) -> None:
    """Write a subroutine, material cards and one-element checks for another solver."""
    from elastin.studies.export_folder import check_request

    check_request(format, unit, bulk)
    if model.suffix.lower() == ".toml":
        if format != "calculix" or any(
            v is not None for v in (specimen, mesh, length, within, fibres, bulk, name, given)
        ):
            raise elastin.InputError(
                "A study exports to calculix, and holds its own options. Give only --unit, -n and --seed."
            )
        notes = elastin.export_study(model, output, unit=unit, draws=draws, seed=seed)
    else:
        geometry = elastin.read_mesh(mesh, instance=instance, element_set=element_set) if mesh else None
        population = elastin.load(model).given(**options.assignments(given))
        notes = elastin.export_laws(
            population,
            output,
            format=format,
            unit=unit,
            specimen=specimen,
            draws=draws,
            mesh=geometry,
            length=options.lengths(length) if length else None,
            within=within,
            fibres=options.frame(fibres),
            bulk=bulk,
            name=name,
            seed=seed or 0,
        )
    options.tell(f"Read {notes} for how to check and use the export.")
