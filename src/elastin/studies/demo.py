"""The whole chain on generated data."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from elastin.measurements.tidy import read_tests
from elastin.measurements.writing import write_table
from elastin.population.fitting import fit
from elastin.report.fit import fit_report
from elastin.report.page import earlier_figures
from elastin.studies.simulation import simulate
from elastin.studies.synthetic import biaxial_table, skin_like_laws
from elastin.support import FilePath, atomic, random

SPECIMENS = 24
SYNTHETIC = "These data are synthetic: Elastin generated them from Holzapfel-Gasser-Ogden laws. No tissue was tested."
STUDY = """\
# A plate of synthetic skin with a hole, stretched by 12 %. Lengths are in mm.
mesh = { shape = "plate-with-hole", size = 20.0, radius = 3.0, divisions = 10 }
unit = "MPa"

[material]
model = "synthetic_skin.elastin"
length = 5.0
fibres = [1.0, 0.0, 0.0]
thickness = 1.0

[boundary.left]
where = { x = 0.0 }
displacement = { x = 0.0, y = 0.0 }

[boundary.right]
where = { x = 20.0 }
displacement = { x = 2.4, y = 0.0 }

[ensemble]
members = 80
"""


def demo_table(seed: int) -> pd.DataFrame:
    rng = random(seed)
    return biaxial_table(skin_like_laws(SPECIMENS, rng), rng, noise=0.02).assign(reference="unloaded")


def demo(folder: FilePath = "demo", *, seed: int = 0) -> Path:
    """Generates skin-like tests in `folder`, learns their population and runs an ensemble. Returns the fit's report."""
    with atomic(folder, earlier_figures(Path(folder) / "report.html")) as scratch:
        write_table(demo_table(seed), scratch / "synthetic_skin.csv")
        tests = read_tests(scratch / "synthetic_skin.csv")
        population = fit(tests, seed=seed, symmetry="anisotropic")
        population = replace(population, notes=(SYNTHETIC, *population.notes))
        population.save(scratch / "synthetic_skin.elastin")
        fit_report(population, tests, scratch / "report.html", title="Demo: a population of synthetic skin")
        (scratch / "study.toml").write_text(STUDY)
    simulate(Path(folder) / "study.toml", Path(folder) / "ensemble", seed=seed, workers=1)
    return Path(folder) / "report.html"
