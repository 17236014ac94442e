"""Calibration from Python: from a simulator, priors and data to a folder of results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray

from elastin.calibration.functions import Function
from elastin.calibration.observations import Observations, Target
from elastin.calibration.posterior import Posterior
from elastin.calibration.priors import Prior, Priors
from elastin.calibration.result import Result, from_simulator, from_table
from elastin.calibration.runs import Runs, TooFewRunsError
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Simulator
from elastin.measurements.writing import write_table
from elastin.mechanics.compiled import precise
from elastin.report.calibration import calibration_report
from elastin.support import Array, ConvergenceError, FilePath, InputError, atomic, random

Source: TypeAlias = Simulator | Callable | pd.DataFrame
Data: TypeAlias = Observations | Sequence[Observations]


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` returns. `result` holds the runs, surrogate, validation, sensitivity and check."""

    simulator: Source
    result: Result
    report: Path

    @property
    def draws(self) -> pd.DataFrame:
        return self.result.posterior.draws

    @property
    def summary(self) -> pd.DataFrame:
        return self.result.posterior.summary

    @property
    def statement(self) -> str:
        """What the data identify."""
        return self.result.identifiability.statement

    @property
    def notes(self) -> list[str]:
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
    write_runs(result.runs, target.grid, chosen.columns, folder)
    if result.suggested is not None:
        write_table(result.suggested, folder / "suggested.csv")
    write_posteriors([result.posterior], chosen, folder / "posterior.nc")
    report = calibration_report(result, folder / "report.html")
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
        write_table(error.args[1].table, folder / "runs.csv")
        raise


def as_simulator(simulator: Simulator | Callable) -> Simulator:
    return simulator if isinstance(simulator, Simulator) else Function(simulator)


def write_runs(runs: Runs, grid: Array, columns: tuple[str, str], folder: Path) -> None:
    """runs.csv has a row for each run; curves.csv, for each point of each run that worked."""
    write_table(runs.table, folder / "runs.csv")
    points = runs.table.loc[runs.table.index[runs.ok].repeat(len(grid)), ["run", *runs.priors.names]]
    curves = {columns[0]: np.tile(grid, runs.ok.sum()), columns[1]: runs.curves[runs.ok].ravel()}
    write_table(points.assign(**curves), folder / "curves.csv")


def write_posteriors(posteriors: Sequence[Posterior], settings: Settings, path: Path) -> None:
    """A file for `arviz.from_netcdf`. Several posteriors lie along a last dimension, `curve`."""
    each = [_groups(posterior, random(settings.seed, 6, k)) for k, posterior in enumerate(posteriors)]
    groups = each[0]
    if len(each) > 1:
        joined = {name: xarray.concat([own[name] for own in each], "curve", join="inner") for name in groups}
        groups = {name: group.transpose(..., "curve") for name, group in joined.items()}
    faults = [fault for posterior in posteriors for fault in posterior.chains.faults]
    about = {"inference_library": "elastin", "sampler": settings.sampler, "seed": str(settings.seed)}
    groups["posterior"].attrs = about | {"faults": "; ".join(faults)}
    for name in ("observed_data", "posterior_predictive"):
        groups[name]["output"].attrs["long_name"] = settings.columns[1]
    with atomic(path) as scratch:
        xarray.DataTree.from_dict(groups).to_netcdf(scratch, engine="h5netcdf")


def _groups(posterior: Posterior, rng: np.random.Generator) -> dict[str, xarray.Dataset]:
    priors, target, (chains, draws, _) = posterior.model.priors, posterior.model.target, posterior.chains.draws.shape

    def sampled(variables: Mapping[str, Array]) -> xarray.Dataset:
        arrays = {name: (("chain", "draw", "point")[: values.ndim], values) for name, values in variables.items()}
        return xarray.Dataset(arrays, {"chain": range(chains), "draw": range(draws)})

    prior = priors.values(priors.draw(chains * draws, rng)).T.reshape(-1, chains, draws)
    return {
        "posterior": sampled(posterior.variables),
        "sample_stats": sampled(posterior.chains.statistics),
        "prior": sampled(dict(zip(priors.names, prior, strict=True))),
        "posterior_predictive": sampled({"output": posterior.predictive(rng)[1].astype(np.float32)}),
        "observed_data": xarray.Dataset({"output": ("point", target.y)}),
        "constant_data": xarray.Dataset({"input": ("point", target.x), "experiment": ("point", target.experiment)}),
    }
