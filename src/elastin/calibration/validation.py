"""How well a surrogate predicts whole runs that it has not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from elastin.calibration.gaussian_process import TUNED_ON
from elastin.calibration.kernels import KERNELS
from elastin.calibration.surrogate import Surrogate
from elastin.support import Array, progress

FOLDS = 8
ENOUGH_HELD_OUT = 250


@dataclass(frozen=True, eq=False)
class Validation:
    """The held-out runs (runs, outputs), with the surrogate's prediction and standard deviation for each."""

    actual: Array
    predicted: Array
    deviation: Array

    @classmethod
    def by_folds(cls, surrogate: Surrogate, points: Array, curves: Array, rng: np.random.Generator) -> Self:
        """Components and hyperparameters are fitted again without each fold. Replicates stay together."""
        group = np.unique(points, axis=0, return_inverse=True)[1].ravel()
        fold = (rng.permutation(group.max() + 1) % FOLDS)[group]
        parts: list[tuple[Array, Array, Array]] = []
        with progress("Validating the surrogate", None):
            for held in fold == np.unique(fold)[:, None]:
                fitted = Surrogate.fit(points[~held], curves[~held], surrogate.kernel, surrogate)
                parts.append((curves[held], fitted.predict(points[held]), fitted.deviation(points[held])))
                if sum(len(part[0]) for part in parts) >= ENOUGH_HELD_OUT:
                    break
        return cls(*map(np.vstack, zip(*parts, strict=True)))

    def _scores(self, axis: int | None) -> dict[str, Array]:
        errors, spread = self.predicted - self.actual, self.actual.std(axis)
        rmse, rounding = np.sqrt((errors**2).mean(axis)), 1e-12 * np.abs(self.actual).max()
        srmse = rmse / np.where(spread > rounding, spread, np.nan)
        covered = np.abs(errors) <= 1.96 * self.deviation + rounding
        return {"rmse": rmse, "srmse": srmse, "r2": 1 - srmse**2, "coverage": covered.mean(axis)}

    @property
    def by_point(self) -> pd.DataFrame:
        """RMSE, that over the runs' standard deviation, R^2, and the share of runs within the 95 % interval."""
        return pd.DataFrame(self._scores(0))

    @property
    def pooled(self) -> dict[str, float]:
        """The same over all outputs at once, where the curve's own rise flatters R^2."""
        return {name: float(value) for name, value in self._scores(None).items()}


def compare_kernels(points: Array, curves: Array) -> pd.Series:
    """Each kernel's leave-one-out SRMSE, as the root mean square over outputs."""
    some = np.random.default_rng(0).permutation(len(points))[:TUNED_ON]
    points, curves = points[some], curves[some]
    spread = curves.std(0)
    varying = spread > 1e-9 * spread.max()
    missed = {kernel: Surrogate.fit(points, curves, kernel).missed[:, varying] / spread[varying] for kernel in KERNELS}
    return pd.Series({kernel: np.sqrt(np.mean(errors**2)) for kernel, errors in missed.items()})
