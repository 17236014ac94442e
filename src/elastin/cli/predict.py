from typing import Annotated

import typer

import elastin
from elastin.cli import options
from elastin.population.model_file import Archive


def predict(
    model: options.Model,
    tests: options.Tables,
    output: options.OutputFile,
    draws: Annotated[int, typer.Option("--draws", "-n", min=1, help="The number of laws to draw.")] = 100,
    noise: Annotated[bool, typer.Option("--noise", help="Add misfit and measurement noise.")] = False,
    fitted: Annotated[bool, typer.Option("--fitted", help="One draw, from each named specimen's own law.")] = False,
    given: options.Given = None,
    reference: options.Reference = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
) -> None:
    """Write the rows of TESTS once per draw, with predicted stresses."""
    options.protect([model, *tests], output)
    archive, group = Archive.read(model), options.assignments(given)
    data = elastin.read_tests(tests, reference=reference, sheet=sheet)
    population = archive.population().given(**group)
    from elastin.measurements.writing import write_table

    write_table(population.predictions(data, draws, seed=seed, noise=noise, fitted=fitted), output)
    options.tell(
        f"Wrote {output}.",
        notes=population.tested.exceeded_by(data.deformation.gradient @ population.typical().mounting()),
    )
