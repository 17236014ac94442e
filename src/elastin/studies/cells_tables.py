"""The cell model's results as tables."""

import numpy as np
import pandas as pd

from elastin.cells import LAYERS, Curve, Opening, Sample
from elastin.studies import artery
from elastin.support import Array


def curve_table(curve: Curve, layer: str | None = None, packings: Array | None = None) -> pd.DataFrame:
    """A uniaxial test, beside a `layer`'s target curve and the scatter of other `packings` (n, strains) if given."""
    table = pd.DataFrame({name: getattr(curve, name) for name in ("strain", "grip_force", "stress")})
    if layer is not None:
        valid = artery.in_range(curve.strain)
        table["target"] = np.where(valid, artery.target_stress(layer, curve.strain * valid), np.nan)
    if packings is not None:
        table["packings_mean"], table["packings_sd"] = packings.mean(axis=0), packings.std(axis=0, ddof=1)
    if curve.derivatives is not None:
        table[[f"dstress_dtheta{k + 1}" for k in range(len(curve.theta))]] = curve.derivatives
    return table.assign(residual_force=curve.residual)


def vessel_table(sample: Sample, opening: Opening, loads: Array) -> pd.DataFrame:
    """The lumen and each layer's stresses by load; under pressure, beside the continuum tube's.

    Those of the `loads` asked for that `opening` did not reach are left empty.
    """
    table = pd.DataFrame({"diameter": opening.diameter, "radial_force": opening.force})
    for k, layer in enumerate(LAYERS):
        table[[f"{layer}_{direction}" for direction in ("hoop", "radial", "axial")]] = opening.stress[:, k]
    if opening.stent is None:
        table["continuum_diameter"], hoop = artery.continuum_tube(sample.interfaces(), opening.load, opening.lining)
        table[[f"continuum_{layer}_hoop" for layer in LAYERS]] = hoop
    name = "pressure" if opening.stent is None else "stent_diameter"
    asked = pd.DataFrame({name: loads, "converged": np.arange(len(loads)) < len(table)})
    return asked.join(table.assign(residual_force=opening.residual))
