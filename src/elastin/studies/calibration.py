"""Calibration from Python: from a simulator, priors and data to a folder of results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from elastin.calibration.functions import Function
from elastin.calibration.observations import Observations, Target
from elastin.calibration.prior import Prior
from elastin.calibration.priors import Priors
from elastin.calibration.result import Result, from_simulator, from_table
from elastin.calibration.runs import Runs, TooFewRunsError
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Simulator
from elastin.measurements.writing import write_table
from elastin.mechanics.compiled import precise
from elastin.report.calibration import calibration_report
from elastin.studies.calibration_outputs import outputs
from elastin.support import ConvergenceError, FilePath, InputError, one_thread

Source: TypeAlias = Simulator | Callable | pd.DataFrame
Data: TypeAlias = Observations | Sequence[Observations]


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` returns. `result` holds the runs, surrogate, validation, sensitivity and check."""

    simulator: Source
    result: Result
    report: Path

    @property
    def runs(self) -> Runs:
        """Every run: its `table`, and its `curves` (runs, inputs)."""
        return self.result.runs

    @property
    def draws(self) -> pd.DataFrame:
        """A row for each draw of the posterior, and a column for each parameter and inferred size of error."""
        return self.result.posterior.draws

    @property
    def summary(self) -> pd.DataFrame:
        """Mean, standard deviation, 5th and 95th percentile, R-hat and ESS of each column of `draws`."""
        return self.result.posterior.summary

    @property
    def statement(self) -> str:
        """What the data identify."""
        return self.result.identifiability.statement

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the posterior, worst first."""
        return self.result.notes

    def predict(self, parameters: pd.DataFrame) -> pd.DataFrame:
        """The surrogate's curve for each row of `parameters`, with a column for each of the data's inputs."""
        model = self.result.posterior.model
        curves = model.surrogate.predict(model.priors.coordinates(parameters[model.priors.names]))
        return pd.DataFrame(curves, parameters.index, model.target.grid)

    def update(self, data: Data, **settings: Any) -> "Calibration":
        """The joint posterior given the earlier data and `data`, each counted once. Runs are reused."""
        model = self.result.posterior.model
        joined, settings = [*model.target.given, *Target(data).given], asdict(self.result.settings) | settings
        return calibrate(self.simulator, model.priors.each, joined, self.report.parent, **settings)


def calibrate(
    simulator: Source, parameters: Mapping[str, Prior], data: Data, folder: FilePath, **settings: Any
) -> Calibration:
    """The posterior of a simulator's `parameters` given `data`. Calling it again on the same `folder` resumes.

    `simulator` is a function, a `Function`, a `Command`, a `CellModel`, or a table of runs made elsewhere.
    `settings` are those of `Settings`, such as runs, seed and workers. If sampling fails, the results are written
    for inspection and `ConvergenceError` is raised.
    """
    priors, target, chosen, folder = Priors(parameters), Target(data), Settings(**settings), Path(folder)
    with calibrating(priors, chosen, folder):
        if isinstance(simulator, pd.DataFrame):
            result = from_table(simulator, priors, target, chosen)
        else:
            result = from_simulator(as_simulator(simulator), priors, target, chosen, folder)
    with (
        one_thread(),
        outputs(folder, result.runs, [result.posterior], chosen, {"suggested.csv": result.suggested}) as report,
    ):
        calibration_report(result, report)
    if result.posterior.chains.faults:
        raise ConvergenceError(f"{result.notes[0]} The runs are kept, and {report} shows the traces.")
    return Calibration(simulator, result, report)


@contextmanager
def calibrating(priors: Priors, settings: Settings, folder: Path) -> Iterator[None]:
    """Keeps compiled code between studies, and lists the runs of one that cannot go on."""
    if shared := set(settings.columns) & set(priors.names):
        raise InputError(f"{shared.pop()!r} names both a parameter and one of the columns. Rename either.")
    try:
        with precise():
            yield
    except TooFewRunsError as error:
        # The runs.csv of an earlier posterior belongs to that.
        listing = folder / ("unfinished-runs.csv" if (folder / "posterior.nc").exists() else "runs.csv")
        write_table(error.args[1].table, listing)
        raise InputError(f"{error} {listing} lists the runs.") from error


def as_simulator(simulator: Simulator | Callable) -> Simulator:
    return simulator if isinstance(simulator, Simulator) else Function(simulator)
