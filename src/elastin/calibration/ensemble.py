"""Many targets, each calibrated on its own through one surrogate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from elastin.calibration.campaign import open_campaign
from elastin.calibration.observations import Target
from elastin.calibration.posterior import Posterior, explore, sample
from elastin.calibration.priors import Priors
from elastin.calibration.refinement import check_runs, model_of, refine
from elastin.calibration.result import failure_notes, pressed_bounds, representative
from elastin.calibration.runs import Runs
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Simulator
from elastin.support import Array, progress, random

GUIDES = 3
"""The lowest, the middle and the highest target guide the further runs, and are checked with the real simulator."""
POOR_MATCH, LARGE_GAP = 0.05, 0.02
"""As shares of a target's peak."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A posterior for each target, and `points` that stand for them. `checked` maps targets to real runs' curves."""

    settings: Settings
    runs: Runs
    posteriors: list[Posterior]
    points: Array
    checked: dict[int, Array]

    @property
    def targets(self) -> Array:
        return np.array([posterior.model.target.y for posterior in self.posteriors])

    @cached_property
    def curves(self) -> Array:
        model = self.posteriors[0].model
        return model.surrogate.predict(self.points)[:, model.target.index]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each target's parameters, and the RMSE over its peak through the surrogate and, if checked, the simulator."""
        priors, targets = self.runs.priors, [posterior.model.target for posterior in self.posteriors]
        table = pd.DataFrame(priors.values(self.points), columns=priors.names).assign(
            misfit=[target.misfit(curve) for target, curve in zip(targets, self.curves, strict=True)],
            checked_misfit=pd.Series({k: targets[k].misfit(curve) for k, curve in self.checked.items()}, dtype=float),
            converged=[not posterior.chains.faults for posterior in self.posteriors],
        )
        return table.rename_axis("curve").reset_index()

    @property
    def summary(self) -> pd.DataFrame:
        """The parameters' distribution between targets."""
        return self.table[self.runs.priors.names].describe([0.05, 0.5, 0.95]).T.drop(columns="count")

    @property
    def spread(self) -> float:
        """The calibrated curves' standard deviation between targets, over the targets' own."""
        return float(np.sqrt(self.curves.var(0).sum() / self.targets.var(0).sum()))

    @property
    def statement(self) -> str:
        return (
            f"The {len(self.points)} calibrated curves have {self.spread:.0%} of the drawn curves' spread, and miss "
            f"them by a median of {self.table['misfit'].median():.1%} of their peaks."
        )

    @property
    def notes(self) -> list[str]:
        count, priors = len(self.points), self.runs.priors
        notes = []
        if failed := np.count_nonzero(~self.table["converged"]):
            notes.append(f"Sampling failed for {failed} of {count} curves. Do not use the rows that are not converged.")
        if poor := np.count_nonzero(self.table["misfit"] > POOR_MATCH):
            notes.append(
                f"The simulator misses {poor} of {count} curves by more than {POOR_MATCH:.0%} of their peaks, so their "
                "spread is not reproduced. Widen the priors, or use a smaller range of inputs."
            )
        gaps = [np.abs(real - self.curves[k]).max() / np.abs(self.targets[k]).max() for k, real in self.checked.items()]
        if not gaps:
            notes.append("The check's runs failed, so the real simulator has not confirmed these parameters.")
        elif max(gaps) > LARGE_GAP:
            notes.append(f"A real run lies up to {max(gaps):.1%} of its peak from the surrogate. Allow more runs.")
        pressed = pd.Series([b for posterior in self.posteriors for b in pressed_bounds(priors, posterior.coordinates)])
        if len(pressed):
            listed = ", ".join(f"{n} on {bound}" for bound, n in pressed.value_counts().items())
            notes.append(f"Of the {count} posteriors, some press on the priors: {listed}.")
        return notes + failure_notes(self.runs, self.points)


def calibrate_each(
    simulator: Simulator, priors: Priors, targets: Sequence[Target], settings: Settings, folder: Path
) -> Ensemble:
    """The targets share their inputs."""
    guides = np.argsort([target.peak for target in targets])[np.linspace(0, len(targets) - 1, GUIDES).astype(int)]
    budget, posteriors = replace(settings, runs=max(settings.runs - (GUIDES - 1), 1)), []
    with open_campaign(simulator, priors, targets[0].grid, budget, folder) as campaign:
        stage, _ = refine(campaign, [targets[k] for k in guides])
        with progress("Calibrating curves", len(targets)) as advance:
            for number, target in enumerate(targets):
                model, rng = model_of(stage.runs, stage.surrogate, target, settings), random(settings.seed, 3, number)
                posteriors.append(sample(explore(model, rng, settings.sampler), rng, settings.draws))
                advance()
        points = np.array([representative(posterior)[1] for posterior in posteriors])
        runs, rows = check_runs(campaign, points[guides])
    checked = {int(k): runs.curves[row] for k, row in zip(guides, rows, strict=True) if runs.ok[row]}
    return Ensemble(settings, runs, posteriors, points, checked)
