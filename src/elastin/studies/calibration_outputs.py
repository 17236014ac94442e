"""The files that a calibration leaves in its folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import xarray

from elastin.calibration.posterior import Posterior
from elastin.calibration.runs import Runs
from elastin.calibration.settings import Settings
from elastin.measurements.writing import write_table
from elastin.support import Array, atomic, random


@contextmanager
def outputs(
    folder: Path,
    runs: Runs,
    posteriors: Sequence[Posterior],
    settings: Settings,
    more: Mapping[str, pd.DataFrame | None],
) -> Iterator[Path]:
    """Yields the report's path. The tables and posterior.nc replace earlier ones only once the report is written."""
    grid = posteriors[0].model.target.grid
    tables = {"runs.csv": runs.table, "curves.csv": _curves(runs, grid, settings.columns)}
    tables |= {name: table for name, table in more.items() if table is not None}
    report = folder / "report.html"
    earlier = report.read_text("utf-8", "replace") if report.is_file() else ""
    with ExitStack() as pending:
        for name, table in tables.items():
            write_table(table, pending.enter_context(atomic(folder / name)))
        pending.enter_context(atomic(folder / "posterior.nc")).write_bytes(_netcdf(posteriors, settings))
        yield report
    # Only some kinds of study write these. One that the earlier report names would be taken for this study's.
    for name in {"suggested.csv", "coefficients.csv"} - tables.keys():
        if f"{name} lists them" in earlier:
            (folder / name).unlink(missing_ok=True)


def _curves(runs: Runs, grid: Array, columns: tuple[str, str]) -> pd.DataFrame:
    """A row for each point of each run that worked."""
    points = runs.table.loc[runs.table.index[runs.ok].repeat(len(grid)), ["run", *runs.priors.names]]
    return points.assign(**{columns[0]: np.tile(grid, runs.ok.sum()), columns[1]: runs.curves[runs.ok].ravel()})


def _netcdf(posteriors: Sequence[Posterior], settings: Settings) -> memoryview:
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
    # In memory, since HDF5 does not survive a full disk.
    return xarray.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")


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
