"""Figures 2 to 5 and Tables 4 and 5 of Kakhaia et al.: the cell model calibrated to each layer of an artery."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from elastin.calibration.observations import Observations
from elastin.calibration.prior import Prior
from elastin.calibration.result import Result
from elastin.calibration.simulators import Case, Task
from elastin.calibration.validation import Validation
from elastin.cells.arguments import LAYERS
from elastin.cells.packing import pack_box
from elastin.report.calibration_artery import Layer, artery_report
from elastin.runs.ledger import open_ledger
from elastin.runs.pool import run_all
from elastin.studies.artery import target_stress
from elastin.studies.calibration import calibrate
from elastin.studies.calibration_cells import THETA, CellModel
from elastin.studies.calibration_file import COLUMNS
from elastin.studies.cells_files import read_sample
from elastin.support import ConvergenceError, FilePath, InputError, random, unknown, whole

BOX = (0.8, 0.2, 0.4)
STRAINS, DENSE_STRAINS = np.linspace(0, 0.35, 15), np.linspace(0, 0.35, 71)
DENSE_RUNS, PACKINGS, FURTHER_RUNS = 4, 6, 8
# The paper's Table 3
PRELIMINARY = {
    "intima": (0.2, 1, 2, 3, 4, 500),
    "media": (0.2, 1, 2, 3, 4, 1600),
    "adventitia": (0.2, 1, 2, 3, 4, 3200),
}
BOUNDS = {
    "intima": ((0, 2), (0, 2), (0, 4), (0, 4), (0, 8), (300, 700)),
    "media": ((0, 2), (0, 2), (0, 4), (0, 6), (0, 12), (1200, 1800)),
    "adventitia": ((0, 2), (0, 2), (0, 4), (0, 6), (0, 12), (2800, 3500)),
}


def layer_priors(layer: str) -> dict[str, Prior]:
    return {name: Prior("uniform", *bounds, unit="MPa") for name, bounds in zip(THETA, BOUNDS[layer], strict=True)}


def artery(
    folder: FilePath,
    sample: FilePath | None = None,
    layers: Sequence[str] = LAYERS,
    *,
    runs: int = 64,
    workers: int | None = None,
    seed: int = 0,
) -> Path:
    """Each layer's own calibration goes in a subfolder. `runs` counts every run of a layer, whatever it is for."""
    if not layers:
        raise InputError(f"No layer is named. Give some of: {', '.join(LAYERS)}.")
    for name in set(layers) - set(LAYERS):
        raise unknown("layer", name, LAYERS)
    budget = whole("number of runs", runs, 36) - DENSE_RUNS
    # The surrogate is scored over the whole prior, so the design gets all that one round of refinement leaves.
    plan = {"runs": budget, "initial": budget - PACKINGS - FURTHER_RUNS - 1, "repeats": PACKINGS}
    model, done = CellModel(read_sample(sample) if sample else pack_box(BOX, seed=seed)), []
    for name in dict.fromkeys(layers):
        own, data = Path(folder, name), Observations(STRAINS, target_stress(name, STRAINS), noise=0.0, name=name)
        settings: dict[str, Any] = {**plan, "columns": COLUMNS, "workers": workers, "seed": seed}
        result = calibrate(model, layer_priors(name), data, own, **settings).result
        dense = _between_strains(model, name, result, own)
        done.append(Layer(name, result, DENSE_STRAINS, target_stress(name, DENSE_STRAINS), dense))
    return artery_report(done, str(model.sample), Path(folder, "report.html"))


def _between_strains(model: CellModel, layer: str, result: Result, folder: Path) -> Validation:
    """New runs at the paper's 71 strains, against the interpolated surrogate.

    The first has the paper's preliminary set, and the last the set that comes closest to the target.
    """
    priors, surrogate, settings = result.runs.priors, result.posterior.model.surrogate, result.settings
    drawn = priors.draw(DENSE_RUNS - 2, random(settings.seed, 9))
    points = np.vstack([priors.coordinates(PRELIMINARY[layer]), drawn, result.closest])
    cases = {
        run: Case(dict(zip(THETA, theta, strict=True)), DENSE_STRAINS, COLUMNS, 0, folder / "runs" / "dense")
        for run, theta in enumerate(priors.values(points).clip(0))
    }
    with open_ledger(folder, points.tobytes(), *model.identity(THETA, DENSE_STRAINS)) as ledger:
        run_all(Task(model, cases), cases, ledger, workers=settings.workers)
        records = [ledger[run] for run in cases]
    for record in records:
        if "failure" in record:
            raise ConvergenceError(f"A run of the {layer} failed: {record['failure'][1]}")
    predicted = CubicSpline(STRAINS, surrogate.predict(points), axis=1)(DENSE_STRAINS)
    deviation = np.array([np.interp(DENSE_STRAINS, STRAINS, row) for row in surrogate.deviation(points)])
    return Validation(np.array([record["y"] for record in records]), predicted, deviation)
