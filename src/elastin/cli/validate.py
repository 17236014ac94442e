from pathlib import Path
from typing import Annotated

import typer

import elastin
from elastin.cli import options
from elastin.cli.fit import Inputs, with_inputs


@with_inputs
def validate(
    inputs: Inputs,
    output: options.OutputFolder = Path("validation"),
    group: Annotated[str, typer.Option(help="The column whose groups are held out whole.")] = "subject",
    folds: Annotated[int, typer.Option(min=2, help="The number of folds.")] = 5,
    comparators: Annotated[bool, typer.Option(help="Also score simpler models.")] = True,
    protocols: Annotated[bool, typer.Option(help="Also hold out each protocol.")] = True,
) -> None:
    """Score predictions of held-out specimens and protocols, beside simpler models."""
    data, settings = inputs.read()
    result = elastin.validate(data, group=group, folds=folds, comparators=comparators, protocols=protocols, **settings)
    report = elastin.validation_report(result, data, output / "report.html")
    options.tell(result.summary.round(3).to_string(index=False), *result.verdicts, f"Wrote {report}.")
