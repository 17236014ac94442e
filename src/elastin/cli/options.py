"""Arguments and checks that several commands share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from elastin.support import InputError, check_size


def _readable(given: Path | list[Path] | None) -> Path | list[Path] | None:
    """Refuses a missing input before any library has loaded."""
    for path in given if isinstance(given, list) else [given] if given else []:
        check_size(path)
    return given


def input_file(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, callback=_readable)


Model = Annotated[Path, input_file("MODEL", "A model file from fit or condition.")]
Tables = Annotated[list[Path], input_file("TESTS...", "Tidy tables, as CSV or workbooks.")]
OutputFile = Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The file to write.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet to read from workbooks.")]
Specimens = Annotated[
    Path | None, typer.Option(help="A sheet of descriptors, with a column 'specimen'.", callback=_readable)
]
Subject = Annotated[str | None, typer.Option(help="The column that names the animal or donor, if not 'subject'.")]
Reference = Annotated[str | None, typer.Option(help="Where stretches are 1: unloaded or preload.")]
Law = Annotated[
    str,
    typer.Option(
        help="neural, neo-hookean, mooney-rivlin, yeoh, reduced-polynomial, may-newman or holzapfel-gasser-ogden."
    ),
]
Symmetry = Annotated[str, typer.Option(help="isotropic, transverse, anisotropic, or auto to choose from the tests.")]
Terms = Annotated[str | None, typer.Option(help="Terms instead of a symmetry, such as I1,I4v,I1+I4w.")]
Fibres = Annotated[str | None, typer.Option(help="Known fibre directions in degrees from x, such as 30 or 40,-40.")]
Prestretch = Annotated[bool, typer.Option("--prestretch", help="Fit the stretch at which specimens were mounted.")]
By = Annotated[str | None, typer.Option(help="Descriptors that the population depends on, such as age,region.")]
Given = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Draw from one group, such as age=young.")]
Study = Annotated[Path, input_file("STUDY.toml", "A study file.")]
StudySeed = Annotated[int | None, typer.Option(min=0, help="Overrides the study's seed.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Local processes; by default one for each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Length = Annotated[str, typer.Option(help="The correlation length in the mesh's unit, or one per axis.")]
Within = Annotated[float | None, typer.Option(help="The share of the variance that varies in space; 0.5 is assumed.")]
Kernel = Annotated[str, typer.Option(help="matern, along the geometry, or squared-exponential.")]
Instance = Annotated[str | None, typer.Option(help="Use only this instance of an Abaqus deck.")]
ElementSet = Annotated[str | None, typer.Option(help="Use only this element set.")]
Frame = Annotated[
    str | None,
    typer.Option(
        help="The material's x: X,Y,Z, or cylindrical:AXIS[:ORIGIN], or vectors in the mesh. Default: the deck's."
    ),
]


def words(text: str | None) -> list[str]:
    return [word.strip() for word in (text or "").split(",") if word.strip()]


def numbers(text: str | None, option: str) -> list[float]:
    try:
        return [float(word) for word in words(text)]
    except ValueError:
        raise InputError(f"{option} is {text!r}. Give numbers separated by commas.") from None


def lengths(text: str) -> Any:
    values = numbers(text, "--length") or [0.0]
    return values if len(values) > 1 else values[0]


def frame(text: str | None) -> Any:
    kind, *vectors = (text or "").split(":")
    if kind == "cylindrical":
        from elastin.meshes.frames import Cylindrical

        return Cylindrical(*(numbers(vector, "--fibres") for vector in vectors[:2]))
    return numbers(text, "--fibres") if "," in kind else text


def assignments(pairs: list[str] | None, option: str = "--given") -> dict[str, str]:
    if wrong := [pair for pair in pairs or [] if "=" not in pair]:
        raise InputError(f"{option} is {wrong[0]!r}. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs or [])}


def report_beside(model: Path) -> Path:
    if model.suffix.lower() == ".html":
        raise InputError(f"{model}: is where the report goes. Give the output another ending.")
    return model.with_suffix(".html")


def protect(inputs: Iterable[Path | None], *outputs: Path) -> None:
    """Refuses an output that would replace an input."""
    for source in inputs:
        if source and source.exists() and any(output.exists() and output.samefile(source) for output in outputs):
            raise InputError(f"{source}: is an input, and the output would replace it. Choose another name with -o.")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished runs are kept: give the same command to resume.", err=True)
        raise


def tell(*lines: object, notes: Iterable[str] = ()) -> None:
    for line in (*lines, *(f"Note: {note}" for note in notes)):
        typer.echo(line)
