"""`simulate`: a study's ensemble, from its file to its tables, fields and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from elastin.studies.simulation_file import Simulation
from elastin.studies.study_file import read_study
from elastin.support import FilePath

if TYPE_CHECKING:
    from elastin.studies.simulation_results import Results


def simulate(
    study: FilePath | dict[str, Any],
    folder: FilePath,
    *,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> "Results":
    """Runs a study, given as a file or as a dictionary with the same keys. Run again, it resumes.

    `workers` limits the local processes, and `scheduler` is the address of a Dask scheduler to use instead.
    """
    # Each stage loads its libraries only once the one before has accepted the input.
    checked = read_study(study, Simulation)
    from elastin.studies.setup import set_up

    setup = set_up(checked, seed)
    from elastin.runs.ledger import open_ledger
    from elastin.studies.simulation_members import causes, run_members
    from elastin.studies.simulation_results import write_results

    with open_ledger(Path(folder), *causes(setup)) as ledger:
        run_members(setup, ledger, workers, scheduler)
        return write_results(setup, ledger, Path(folder))
