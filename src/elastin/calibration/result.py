"""A finished calibration, and what its user should know about it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from elastin.calibration.campaign import open_campaign
from elastin.calibration.observations import Target
from elastin.calibration.posterior import Posterior, sample
from elastin.calibration.prior import WIDTH
from elastin.calibration.priors import Priors
from elastin.calibration.refinement import NEGLIGIBLE, Stage, check_runs, refine
from elastin.calibration.runs import TRAINING, Runs
from elastin.calibration.sensitivity import Identifiability, Sobol
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Simulator
from elastin.calibration.validation import Validation, compare_kernels
from elastin.inference.modes import REACH
from elastin.support import Array, random

POOR_COVERAGE = 0.8
LARGE_INADEQUACY = 0.05
"""As a share of the data's range."""


@dataclass(frozen=True, eq=False)
class Check:
    """The real simulator's `curve` at the posterior's `place`.

    misfit    its RMSE against the data, as a share of their peak
    gap       the same against the surrogate
    surprise  that gap in the standard deviations that the surrogate had claimed
    """

    place: str
    curve: Array
    misfit: float
    gap: float
    surprise: float


@dataclass(frozen=True, eq=False)
class Result:
    """`history` holds the surrogate's share of the error by round; `suggested`, runs to add to a table of them."""

    settings: Settings
    runs: Runs
    posterior: Posterior
    history: pd.DataFrame
    check: Check | None = None
    suggested: pd.DataFrame | None = None

    @cached_property
    def validation(self) -> Validation:
        return Validation.by_folds(self.posterior.model.surrogate, *self.runs.training(), random(self.settings.seed, 4))

    @cached_property
    def kernels(self) -> pd.Series:
        return compare_kernels(*self.runs.training())

    @cached_property
    def sobol(self) -> Sobol:
        return Sobol.of(self.posterior.model.surrogate, self.runs.priors, random(self.settings.seed, 5))

    @cached_property
    def identifiability(self) -> Identifiability:
        return Identifiability.of(self.posterior)

    @cached_property
    def closest(self) -> Array:
        """The coordinates of least RMSE within the priors, which ignores how the errors are correlated."""
        model = self.posterior.model
        target, reach = model.target, np.where(model.priors.bounded, WIDTH / 2, REACH)

        def residuals(point: Array) -> Array:
            return (model.surrogate.predict(point[None])[0, target.index] - target.y) / target.peak

        return least_squares(residuals, self.posterior.mean.clip(-reach, reach), "3-point", (-reach, reach)).x

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the posterior, worst first."""
        posterior, target, notes = self.posterior, self.posterior.model.target, []
        if faults := posterior.chains.faults:
            notes.append(
                f"Sampling failed: {'; '.join(faults)}. Do not use these draws. If the traces lie apart, narrow the "
                "priors to one mode; otherwise state the noise, or ask for more draws."
            )
        if pressed := pressed_bounds(self.runs.priors, posterior.coordinates):
            notes.append(f"The posterior presses on {', '.join(pressed)}. Widen the prior unless it is physical.")
        if posterior.model.unknown[0] and posterior.sizes[0] > LARGE_INADEQUACY * target.range:
            notes.append(
                f"The simulator cannot follow the data: its inadequacy is {posterior.sizes[0] / target.range:.0%} of "
                "their range. Check the units, the priors and the model."
            )
        if self.history["surrogate_share"].iloc[-1] > NEGLIGIBLE:
            notes.append(
                f"The surrogate's error still matters: in places its variance is {posterior.surrogate_share:.2g} times "
                "that of the other errors. The posterior allows for it, and more runs would narrow it."
            )
        if (coverage := self.validation.pooled["coverage"]) < POOR_COVERAGE:
            notes.append(f"The surrogate is too sure: its 95 % intervals hold {coverage:.0%} of the held-out outputs.")
        if self.check is None:
            reason = "The check's run failed" if self.runs.made_for("check").any() else "The runs came as a table"
            notes.append(f"{reason}, so the real simulator has not confirmed this posterior.")
        elif self.check.surprise > 3:
            notes.append(
                f"At the {self.check.place} the real simulator lies {self.check.surprise:.1f} standard deviations from "
                "the surrogate, so the posterior may be too narrow. Allow more runs, or replicates if it is random."
            )
        return notes + self._closest_notes() + failure_notes(self.runs, posterior.region) + target.notes

    def _closest_notes(self) -> list[str]:
        model = self.posterior.model
        least = model.target.misfit(model.surrogate.predict(self.closest[None])[0])
        if self.check is None or self.check.misfit < max(1.5 * least, least + 0.01):
            return []
        values = zip(model.priors.names, model.priors.values(self.closest), strict=True)
        return [
            f"The {self.check.place} misses the data by {self.check.misfit:.2%} of their peak, as it leaves smooth "
            f"misfit to inadequacy. Least squares within the priors reach {least:.2%}, with "
            f"{', '.join(f'{name} = {value:.4g}' for name, value in values)}."
        ]


def pressed_bounds(priors: Priors, coordinates: Array) -> list[str]:
    """The bounds against which draws pile up, and the tails of unbounded priors into which they have moved."""
    found = []
    for (name, prior), draws in zip(priors.each.items(), coordinates.T, strict=True):
        for side, sign, bound in (("lower", -1, prior.first), ("upper", 1, prior.second)):
            gap = 0.5 - sign * draws / WIDTH
            # A narrow peak that merely lies near a bound is more than two standard deviations from it.
            if prior.bounded and np.mean(gap < 0.05) > 0.12 and gap.mean() < 2 * gap.std():
                found.append(f"the {side} bound of {name} ({bound:g})")
            elif not prior.bounded and sign * draws.mean() > 2.5:
                found.append(f"the {side} tail of the prior of {name}")
    return found


def failure_notes(runs: Runs, region: Array) -> list[str]:
    if runs.ok.all():
        return []
    counts = ", ".join(f"{n} {status}" for status, n in runs.table["status"][~runs.ok].value_counts().items())
    near = runs.nearest_failed(region, runs.made_for(*TRAINING)).mean()
    warning = f" {near:.0%} of the posterior lies nearest to one of them, where the surrogate only guesses."
    failed = f"{np.count_nonzero(~runs.ok)} of {len(runs.ok)} runs failed ({counts})."
    return [failed + warning if near > 0.05 else failed]


def from_simulator(simulator: Simulator, priors: Priors, target: Target, settings: Settings, folder: Path) -> Result:
    with open_campaign(simulator, priors, target.grid, settings, folder) as campaign:
        stage, history = refine(campaign, [target])
        posterior, surrogate = sample(stage.rough[0], random(settings.seed, 3), settings.draws), stage.surrogate
        place, point = representative(posterior)
        runs, (row,) = check_runs(campaign, point[None])
    if not runs.ok[row]:
        return Result(settings, runs, posterior, history)
    curve, gap = runs.curves[row], runs.curves[row] - surrogate.predict(point[None])[0]
    claimed = np.sqrt(np.mean(surrogate.deviation(point[None]) ** 2)) + 1e-5 * target.range
    rmse = float(np.sqrt(np.mean(gap**2)))
    check = Check(place, curve, float(target.misfit(curve)), rmse / target.peak, rmse / claimed)
    return Result(settings, runs, posterior, history, check)


def from_table(table: pd.DataFrame, priors: Priors, target: Target, settings: Settings) -> Result:
    stage = Stage.of(Runs.from_table(table, priors, target.grid, settings.columns), [target], settings)
    posterior = sample(stage.rough[0], random(settings.seed, 3), settings.draws)
    history = pd.DataFrame([{"runs": np.count_nonzero(stage.runs.ok), "surrogate_share": stage.share}])
    suggested = pd.DataFrame(priors.values(stage.proposals(2 * len(priors) + 2)), columns=priors.names)
    return Result(settings, stage.runs, posterior, history, None, suggested)


def representative(posterior: Posterior) -> tuple[str, Array]:
    """The posterior mean or, where a curved ridge leaves that outside the posterior, the MAP."""
    model = posterior.model
    misfits = model.target.misfit(model.surrogate.predict(np.vstack([posterior.mean, posterior.region])))
    inside = misfits[0] <= np.quantile(misfits[1:], 0.95)
    return ("posterior mean", posterior.mean) if inside else ("MAP", posterior.best)
