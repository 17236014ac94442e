"""Choosing the form of the law from what users declare and what their tests can identify."""

import numpy as np
import pandas as pd

from elastin.measurements.readings import Readings, largest
from elastin.mechanics.loading import IMPOSED
from elastin.population.ansatz import Ansatz
from elastin.population.descent import SMALLEST_MISFIT
from elastin.population.form import Form
from elastin.population.joint import fit_specimens
from elastin.support import Array

TRIAL_SPECIMENS, TRIAL_ITERATIONS = 12, 10


def choose(form: Form, readings: Readings) -> tuple[Ansatz, str]:
    """The ansatz, and its basis: "declared", "assumed" for lack of data, or "found" in them."""
    if (declared := form.declared()) is not None:
        return declared, "declared"
    isotropic, anisotropic = form.neural("isotropic"), form.neural("anisotropic")
    if not several_directions(readings, np.zeros(len(readings), int)).any():
        return isotropic, "assumed"
    telling = np.flatnonzero(several_directions(readings, readings.specimen))
    if not len(telling):
        return anisotropic, "assumed"
    trial = readings.of(telling[:: -(-len(telling) // TRIAL_SPECIMENS)]).thinned(12)
    plain, fibrous = (
        fit_specimens(ansatz, trial, hides_sign(trial), TRIAL_ITERATIONS).error.mean()
        for ansatz in (isotropic, anisotropic)
    )
    # Fibres bring enough parameters to absorb about a fifth of pure noise.
    return anisotropic if fibrous < 0.75 * plain - SMALLEST_MISFIT / 2 else isotropic, "found"


def several_directions(readings: Readings, group: Array) -> Array:
    """For each group, whether it holds normal stresses along two directions, or shear in two ways."""
    i, j = np.divmod(readings.component, 3)
    sheared = np.abs(readings.displacement[:, [1, 2, 3, 5, 6, 7]])
    plane = np.where(sheared.any(1), sheared.argmax(1), -1)
    direction = np.round(np.degrees(readings.loading.angle) + 90 * i * (plane < 0)) % 180 + 0.5 * (i == 2)
    loaded = np.abs(readings.position) > 0.25 * largest(np.abs(readings.position), readings.curve)[readings.curve]
    telling = loaded & np.where(plane < 0, i == j, i != j)
    ways = pd.DataFrame({"group": group, "shear": plane >= 0, "way": plane * 180 + direction})[telling]
    counts = ways.groupby(["group", "shear"])["way"].nunique().groupby("group").max()
    # Shear stress without shear shows oblique fibres directly.
    oblique = largest(1.0 * (loaded & (plane < 0) & (i + j == 1) & (readings.loading.load_axis == IMPOSED)), group)
    return (counts.reindex(range(group.max() + 1), fill_value=0).to_numpy() > 1) | (oblique > 0)


def hides_sign(readings: Readings) -> bool:
    """Whether the tests look the same in a mirror on the material's x axis, and so hide the sign of a fibre angle."""
    F, probe = readings.loading.material_gradient(), readings.loading.probe
    strain, stress = F.mT @ F, F.mT @ probe @ F
    odd = np.abs(np.stack([strain[:, 0, 1], stress[:, 0, 1]]))
    return bool(odd.max() < 1e-3)
