"""A study's runs on disk.

Runs come in batches. Each batch is entered in the ledger, under a negative number, before any of its runs starts.
A study that starts again therefore finishes what it had planned, and never plans the same thing twice.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress, count, takewhile
from pathlib import Path

import loky
import numpy as np
from scipy.special import ndtri

from elastin.calibration.design import latin_hypercube
from elastin.calibration.priors import Priors
from elastin.calibration.runs import Runs
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Case, Simulator, Task
from elastin.runs.ledger import Ledger, fingerprint, open_ledger
from elastin.runs.pool import run_all
from elastin.support import Array, InputError, random

TRIALS = 5
"""If this many first runs all fail, the simulator is taken as broken."""
SLOW = 30.0
"""Seconds for a run, beyond what compiling can explain."""


class Campaign:
    """`source` is the simulator's fingerprint, and `found` the number of runs that the ledger held at the start."""

    def __init__(
        self, simulator: Simulator, source: str, priors: Priors, grid: Array, settings: Settings, ledger: Ledger
    ) -> None:
        self.simulator, self.source, self.ledger = simulator, source, ledger
        self.priors, self.grid, self.settings = priors, grid, settings
        self.batches = [ledger[key] for key in takewhile(ledger.__contains__, count(-1, -1))]
        self.found = len(self.made())

    @property
    def planned(self) -> list[tuple[str, Array]]:
        """Each run's purpose and coordinates."""
        return [(str(batch["purpose"]), point) for batch in self.batches for point in batch["points"]]

    def made(self) -> list[int]:
        return [run for run in range(len(self.planned)) if run in self.ledger]

    def count(self, *purposes: str) -> int:
        return sum(purpose in purposes for purpose, _ in self.planned)

    def plan(self, purpose: str, points: Array, **more: Array) -> None:
        self.batches.append({"purpose": purpose, "points": points, **more})
        self.ledger[-len(self.batches)] = self.batches[-1]

    def shrink_design(self) -> None:
        """A budget that is lowered after a dry run holds: the design is planned anew around the runs made."""
        settings, size = self.settings, self.settings.design_size(len(self.priors))
        if len(self.batches) != 1 or len(self.batches[0]["cube"]) <= size:
            return
        if (made := max(self.made(), default=-1) + 1) <= TRIALS:
            kept = self.batches.pop()["cube"][:made]
            self._plan_cube(np.vstack([kept, latin_hypercube(size - made, kept, random(settings.seed, 0, made))]))

    def _plan_cube(self, cube: Array) -> None:
        self.plan("design", np.tile(self.priors.from_normals(ndtri(cube)), (self.settings.replicates, 1)), cube=cube)

    def plan_design(self) -> None:
        """Extends the Latin hypercube to the size that the settings ask for, as far as the budget lasts."""
        settings, size = self.settings, len(self.priors)
        cube = np.vstack([np.empty((0, size)), *(batch["cube"] for batch in self.batches if "cube" in batch)])
        missing = min(settings.design_size(size) - len(cube), self.spare // settings.replicates)
        if missing > 0:
            new = latin_hypercube(missing, cube, random(settings.seed, 0, len(cube)))
            # The most central case goes first, as the one most likely to work.
            self._plan_cube(np.roll(new, -np.linalg.norm(new - 0.5, axis=1).argmin(), axis=0))

    @property
    def spare(self) -> int:
        """What is left of the budget, once the repeats and a check are set aside."""
        return self.settings.runs - self.count("design", "refinement") - self.settings.repeats - 1

    def folder(self, run: int) -> Path:
        return self.ledger.folder.parents[1].resolve() / "runs" / self.ledger.folder.name[:8] / str(run)

    def _read(self, numbers: Sequence[int]) -> Runs:
        planned = self.planned
        records = (
            {"run": run, "purpose": planned[run][0], "values": self.priors.values(planned[run][1]), **self.ledger[run]}
            for run in numbers
        )
        return replace(Runs.of(records, self.priors, self.grid), source=self.source, reused=self.found)

    def _make(self, numbers: range, workers: int | None) -> Runs:
        settings, planned, cases = self.settings, self.planned, {}
        for run in numbers:
            purpose, point = planned[run]
            values = dict(zip(self.priors.names, self.priors.values(point).tolist(), strict=True))
            seed = int(random(settings.seed, 1, run).integers(2**31))
            cases[run] = Case(values, self.grid, settings.columns, seed, self.folder(run), purpose == "repeat")
        run_all(
            Task(self.simulator, cases),
            numbers,
            self.ledger,
            workers=workers,
            scheduler=settings.scheduler,
        )
        return self._read(numbers)

    def finish(self) -> Runs:
        """Makes every planned run that is missing, and returns all."""
        # Left to itself, the pool would time a run of every batch before using more cores.
        slow = 0 in self.ledger and self.ledger.read(0, "seconds") > SLOW
        return self._make(range(len(self.planned)), self.settings.workers or (loky.cpu_count() if slow else None))

    def dry_run(self) -> Runs:
        """Makes the first runs one at a time until one works, before the budget is spent on a mistake."""
        never_worked = TRIALS not in self.ledger
        for trials in range(1, TRIALS + 1):
            if (runs := self._make(range(trials), workers=1)).ok.any():
                return runs
        # The runs of a study that has gone further stay: they may only fail to cover new data.
        for run in range(TRIALS) if never_worked else ():
            del self.ledger[run]
        first = runs.table.iloc[0]
        case = ", ".join(f"{name} = {first[name]:.6g}" for name in self.priors.names)
        kept = f" Its output is in {self.folder(0)}." if self.folder(0).exists() else ""
        raise InputError(
            f"The dry run failed, as did {TRIALS - 1} more cases. With {case}: {first['cause']}.{kept} "
            "Correct the simulator, and run again."
        )

    def forget_failures(self) -> None:
        """So that they are tried again."""
        made = self.made()
        for run in compress(made, ~self._read(made).ok):
            del self.ledger[run]
        self.found = len(self.made())


@contextmanager
def open_campaign(
    simulator: Simulator, priors: Priors, grid: Array, settings: Settings, folder: Path
) -> Iterator[Campaign]:
    """The study's campaign, with its design planned. Runs are kept for as long as simulator, priors and seed stay."""
    settings.design_size(len(priors))
    causes = repr((priors.each, settings.seed, settings.columns, settings.replicates))
    identity = simulator.identity(priors.names, grid)
    with open_ledger(folder, causes, *identity) as ledger:
        campaign = Campaign(simulator, fingerprint(*identity), priors, grid, settings, ledger)
        if settings.retry:
            campaign.forget_failures()
        campaign.shrink_design()
        campaign.plan_design()
        yield campaign
