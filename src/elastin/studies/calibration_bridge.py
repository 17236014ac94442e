"""From a population of laws to a distribution of a simulator's parameters, one drawn curve at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elastin.calibration.ensemble import Ensemble, calibrate_each
from elastin.calibration.observations import Observations, Target
from elastin.calibration.prior import Prior
from elastin.calibration.priors import Priors
from elastin.calibration.runs import Runs
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Simulator
from elastin.measurements.units import stress_factor
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import Loading
from elastin.mechanics.readings import all_readings
from elastin.mechanics.traits import Gauge
from elastin.population.population import Population
from elastin.report.calibration_ensemble import ensemble_report
from elastin.studies.calibration import as_simulator, calibrating
from elastin.studies.calibration_file import COLUMNS
from elastin.studies.calibration_outputs import outputs
from elastin.support import Array, ConvergenceError, FilePath, InputError, whole


@dataclass(frozen=True, eq=False)
class PopulationCalibration:
    """What `calibrate_population` returns. `ensemble.table` has a set of parameters for each drawn curve."""

    ensemble: Ensemble
    notes: list[str]
    report: Path

    @property
    def runs(self) -> Runs:
        """Every run: its `table`, and its `curves` (runs, strains)."""
        return self.ensemble.runs

    @property
    def summary(self) -> pd.DataFrame:
        """Each parameter's distribution between the curves."""
        return self.ensemble.summary

    @property
    def statement(self) -> str:
        """How much of the population's spread is reproduced."""
        return self.ensemble.statement


def nominal_stress(laws: Laws, strains: Array, angle: float = 0.0) -> Array:
    """(laws, strains) in uniaxial tension from rest, at `angle` degrees from the material's x axis."""
    return all_readings(replace(laws, prestretch=None), _pull(strains, angle)) / (1 + strains)


def _pull(strains: Array, angle: float) -> Loading:
    return Gauge("uniaxial", 1 + strains.max()).loading(1 + strains, np.radians([angle]))


def checked_strains(strains: Array) -> Array:
    strains = np.unique(np.asarray(strains, float))
    if len(strains) < 2 or not (np.isfinite(strains) & (strains > -1)).all():
        raise InputError(f"The strains are {strains.tolist()}. Give two or more different ones above -1.")
    return strains


def calibrate_population(
    simulator: Simulator | Callable,
    parameters: Mapping[str, Prior],
    population: Population,
    strains: Array,
    folder: FilePath,
    *,
    curves: int = 30,
    angle: float = 0.0,
    **settings: Any,
) -> PopulationCalibration:
    """Draws `curves` uniaxial curves, as nominal stress in MPa, and calibrates the simulator to each on its own."""
    chosen, folder = Settings(**{"columns": COLUMNS, "draws": 400, **settings}), Path(folder)
    strains, laws = checked_strains(strains), population.sample(whole("number of curves", curves, 3), seed=chosen.seed)
    stresses = nominal_stress(laws, strains, angle) * stress_factor(population.unit, "MPa")
    targets = [Target(Observations(strains, stress, noise=0.0, thin=False)) for stress in stresses]
    with calibrating(priors := Priors(parameters), chosen, folder):
        ensemble = calibrate_each(as_simulator(simulator), priors, targets, chosen, folder)
    untested = population.tested.exceeded_by(_pull(strains, angle).gradient)
    notes = [*ensemble.notes, *(f"The strains: {note}" for note in untested)]
    with outputs(folder, ensemble.runs, ensemble.posteriors, chosen, {"coefficients.csv": ensemble.table}) as report:
        ensemble_report(ensemble, notes, report)
    if not ensemble.table["converged"].any():
        raise ConvergenceError(f"Sampling failed for every curve. See {report}, and check the priors.")
    return PopulationCalibration(ensemble, notes, report)
