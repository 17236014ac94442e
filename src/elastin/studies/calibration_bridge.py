"""From a population of laws to a distribution of a simulator's parameters, one drawn curve at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elastin.calibration.ensemble import Ensemble, calibrate_each
from elastin.calibration.observations import Observations, Target
from elastin.calibration.priors import Prior, Priors
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import Simulator
from elastin.measurements.units import stress_factor
from elastin.measurements.writing import write_table
from elastin.mechanics.laws import Laws
from elastin.mechanics.readings import all_readings
from elastin.mechanics.traits import Gauge
from elastin.population.population import Population
from elastin.report.calibration_ensemble import ensemble_report
from elastin.studies.calibration import as_simulator, calibrating, write_posteriors, write_runs
from elastin.support import Array, ConvergenceError, FilePath, InputError, whole

COLUMNS = ("strain", "stress [MPa]")


@dataclass(frozen=True, eq=False)
class PopulationCalibration:
    """What `calibrate_population` returns. `ensemble.table` has a set of parameters for each drawn curve."""

    ensemble: Ensemble
    notes: list[str]
    report: Path

    @property
    def summary(self) -> pd.DataFrame:
        return self.ensemble.summary

    @property
    def statement(self) -> str:
        return self.ensemble.statement


def nominal_stress(laws: Laws, strains: Array, angle: float = 0.0) -> Array:
    """(laws, strains) in uniaxial tension from rest, at `angle` degrees from the material's x axis."""
    loading = Gauge("uniaxial", 1 + strains.max()).loading(1 + strains, np.radians([angle]))
    return all_readings(replace(laws, prestretch=None), loading) / (1 + strains)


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
    gradients = Gauge("uniaxial", 1 + strains.max()).loading(1 + strains, np.zeros(1)).gradient
    notes = [*ensemble.notes, *population.tested.exceeded_by(gradients)]
    write_runs(ensemble.runs, strains, chosen.columns, folder)
    write_table(ensemble.table, folder / "coefficients.csv")
    write_posteriors(ensemble.posteriors, chosen, folder / "posterior.nc")
    report = ensemble_report(ensemble, notes, folder / "report.html")
    if not ensemble.table["converged"].any():
        raise ConvergenceError(f"Sampling failed for every curve. See {report}, and check the priors.")
    return PopulationCalibration(ensemble, notes, report)
