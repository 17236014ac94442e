"""Finished runs, as curves on the data's inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from elastin.calibration.priors import Priors
from elastin.calibration.settings import fewest_runs
from elastin.calibration.simulators import RunError
from elastin.runs.ledger import fingerprint
from elastin.support import Array, InputError

TRAINING = ("design", "refinement")
FEWEST_FOR_A_SPLINE, WIDE = 4, 4.0


class TooFewRunsError(InputError):
    """Its arguments are the message and the `Runs`, whose failures the user will want to see."""

    def __str__(self) -> str:
        return self.args[0]


def on_grid(x: Array, y: Array, grid: Array) -> Array:
    """A run's outputs at the data's inputs."""
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        raise RunError("not finite", f"{np.count_nonzero(~finite)} of its {len(x)} outputs are NaN or infinite")
    x, first, position = np.unique(x, return_index=True, return_inverse=True)
    # Inputs are often printed with few digits.
    slack = 1e-4 * np.ptp(grid) + 1e-6 * np.abs(grid).max()
    if not len(x) or x[0] > grid[0] + slack or x[-1] < grid[-1] - slack:
        covered = f"{x[0]:g} to {x[-1]:g}" if len(x) else "nothing"
        raise RunError("incomplete", f"it covers {covered}, but the data {grid[0]:g} to {grid[-1]:g}")
    if (np.take(y, first[position]) != y).any():
        raise RunError("incomplete", "it gave several outputs for one input")
    if len(x) == 1:
        return np.full(len(grid), y[0])
    _refuse_gaps(x, grid, slack)
    return CubicSpline(x, np.take(y, first))(grid)


def _refuse_gaps(x: Array, grid: Array, slack: float) -> None:
    """A run may have other inputs than the data, but no rows may be missing where the data need them."""
    steps, step = np.diff(x), (np.searchsorted(x, grid) - 1).clip(0, len(x) - 2)
    unprinted = np.minimum(grid - x[step], x[step + 1] - grid) > slack
    gaps = np.ones(len(steps), bool)
    if len(x) >= FEWEST_FOR_A_SPLINE:
        # Lost rows leave a whole multiple of the step beside them. An adaptive solver's steps change by less than WIDE.
        ratios = steps[:, None] / np.column_stack([[steps[1], *steps[:-1]], [*steps[1:], steps[-2]]])
        multiple = (ratios > 1.5) & np.isclose(ratios, ratios.round(), rtol=1e-3)
        gaps = (ratios.min(1) > WIDE) | multiple.all(1)
        if np.count_nonzero(~unprinted) == len(x):  # it follows the data's inputs, and may only skip them evenly
            skipped = np.diff(np.flatnonzero(~unprinted))
            gaps |= skipped > skipped.min()
    if (lost := unprinted & gaps[step]).any():
        start = step[lost][0]
        raise RunError("incomplete", f"it has no rows between {x[start]:g} and {x[start + 1]:g}, where data lie")


@dataclass(frozen=True, eq=False)
class Runs:
    """`table` has run, purpose, the parameters, status, cause and seconds. `curves` (runs, grid) is NaN on failure.

    `source` is the SHA-256 of the simulator or table, and `reused` counts the runs kept from an earlier start.
    """

    priors: Priors
    table: pd.DataFrame
    curves: Array
    source: str = ""
    reused: int = 0

    @classmethod
    def of(cls, records: Iterable[Mapping[str, Any]], priors: Priors, grid: Array) -> Self:
        """From records with run, purpose, values and either x and y or a failure."""
        rows, curves = [], []
        for record in records:
            try:
                if "failure" in record:
                    raise RunError(*map(str, record["failure"]))
                curve, status, cause = on_grid(record["x"], record["y"], grid), "ok", ""
            except RunError as error:
                curve, (status, cause) = np.full(len(grid), np.nan), error.args
            seconds = float(record.get("seconds", np.nan))
            rows.append([record["run"], record["purpose"], *record["values"], status, cause, seconds])
            curves.append(curve)
        columns = ["run", "purpose", *priors.names, "status", "cause", "seconds"]
        return cls(priors, pd.DataFrame(rows, columns=columns), np.reshape(curves, (-1, len(grid))))

    @classmethod
    def from_table(cls, table: pd.DataFrame, priors: Priors, grid: Array, columns: tuple[str, str]) -> Self:
        """From a row for each point of each run. Without a column `run`, equal parameters mark one run."""
        if missing := [name for name in (*priors.names, *columns) if name not in table]:
            raise InputError(f"The table of runs has no column {missing[0]!r}. It needs the parameters, and {columns}.")
        for name, prior in priors.each.items():
            if not np.isfinite(table[name]).all() or (prior.logarithmic and (table[name] <= 0).any()):
                raise InputError(f"The table of runs has a {name} that is empty or impossible for {prior}. Correct it.")
        groups = table.groupby(["run", *priors.names] if "run" in table else priors.names, sort=False, dropna=False)
        records = (
            {
                "run": key[0] if "run" in table else number,
                "purpose": "design",
                "values": key[-len(priors) :],
                "x": rows[columns[0]].to_numpy(float),
                "y": rows[columns[1]].to_numpy(float),
            }
            for number, (key, rows) in enumerate(groups)
        )
        source = fingerprint(table[[*priors.names, *columns]].to_numpy(float).tobytes())
        return replace(cls.of(records, priors, grid), source=source)

    @property
    def ok(self) -> Array:
        return (self.table["status"] == "ok").to_numpy()

    @property
    def points(self) -> Array:
        return self.priors.coordinates(self.table[self.priors.names].to_numpy(float))

    @property
    def tally(self) -> str:
        kept = f", {self.reused} kept from before" if self.reused else ""
        return f"{len(self.ok)} runs{kept}, {np.count_nonzero(~self.ok)} failed"

    def made_for(self, *purposes: str) -> Array:
        return self.table["purpose"].isin(purposes).to_numpy()

    def nearest_failed(self, points: Array, among: Array) -> Array:
        """For each point, whether the nearest of the runs that a mask marks failed."""
        return ~self.ok[among][KDTree(self.points[among]).query(points)[1]]

    def training(self) -> tuple[Array, Array]:
        """The coordinates and curves from which the surrogate learns."""
        usable, needed = self.ok & self.made_for(*TRAINING), fewest_runs(len(self.priors))
        if (count := len(np.unique(self.points[usable], axis=0))) < needed:
            causes = self.table["cause"][~self.ok]
            failed = f" {len(causes)} failed, most often with: {causes.mode()[0]}." if len(causes) else ""
            raise TooFewRunsError(
                f"Only {count} different runs gave a curve, and the surrogate needs {needed}.{failed} "
                "Give more runs, or narrow the priors to where the simulator works.",
                self,
            )
        return self.points[usable], self.curves[usable]

    def scatter(self) -> Array:
        """The covariance of the repeats along the curve, or 0 without them."""
        repeats = self.curves[self.ok & self.made_for("repeat")]
        return np.atleast_2d(np.cov(repeats.T)) if len(repeats) > 1 else 0.0
