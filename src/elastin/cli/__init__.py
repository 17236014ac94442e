"""The command line: one thin file per command. Each imports its work late, so that help is quick."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

import elastin
from elastin.cli import (
    calibrate,
    cells,
    compare,
    condition,
    demo,
    export,
    field,
    fit,
    importing,
    predict,
    reproduce,
    simulate,
    validate,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("import")(importing.import_)
for command in (
    demo.demo,
    fit.fit,
    predict.predict,
    condition.condition,
    compare.compare,
    validate.validate,
    field.field,
    simulate.simulate,
    export.export,
    calibrate.calibrate,
):
    app.command()(command)
app.add_typer(cells.app, name="cells")
app.add_typer(reproduce.app, name="reproduce")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"elastin {elastin.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """From soft-tissue tests to simulations with honest uncertainty."""


def main() -> None:
    # Libraries create millions of lasting objects, which the collector would search again and again, and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Unwinding on termination removes the scratch files of unfinished outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="elastin")
    except elastin.ElastinError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except OSError as error:  # outside Elastin's own files, as in a library's cache
        typer.echo(f"Error: {error}. Free some space, or check the path's permissions.", err=True)
        sys.exit(1)
