from pathlib import Path
from typing import Annotated

import typer

from elastin.cli import options


def calibrate(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The simulator, its priors and the data.")],
    output: options.OutputFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the study on one case, and stop.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Make the runs that failed again.")] = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Find a slow simulator's parameters from data, through a surrogate. Run it again to resume."""
    from elastin.studies.calibration_study import calibrate_study, dry_run_study

    settings = {"seed": seed, "workers": workers, "scheduler": scheduler, "retry": retry}
    if dry_run:
        options.tell(dry_run_study(study, output, **settings))
        return
    with options.resumable():
        done = calibrate_study(study, output, **settings)
    options.tell(
        done.summary.to_string(float_format="{:.4g}".format),
        done.statement,
        f"{done.runs.tally}. Wrote the tables, {output / 'posterior.nc'} and the report {done.report}.",
        notes=done.notes,
    )
