"""The cell model as the simulator, a population as the target, and the paper's study."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

import elastin
from elastin import Prior
from elastin.calibration.simulators import Case, RunError
from elastin.cells.packing import pack_box
from elastin.cells.uniaxial import stretch
from elastin.studies.calibration_bridge import nominal_stress
from elastin.studies.cells_files import write_sample
from elastin.studies.paper_artery import STRAINS

STUDY = """
[simulator]
cells = "sample"
theta = [0, 1, 0, 0, 0, 0]
runs = 16
[parameters]
theta1 = { uniform = [0.1, 1] }
theta6 = { loguniform = [300, 3000] }
[data]
file = "curve.csv"
input = "strain"
output = "stress"
noise = 1.0
"""


@pytest.fixture
def sample(command):
    write_sample(packed := pack_box((0.25, 0.08, 0.08)), Path("sample"))
    return packed


@pytest.mark.usefixtures("undrawn")
def test_known_coefficients_and_their_curve_are_recovered(command, sample):
    known = stretch(sample, [0.3, 1, 0, 0, 0, 1200], STRAINS).stress
    pd.DataFrame({"strain": STRAINS, "stress [kPa]": 1000 * known}).to_csv("curve.csv", index=False)
    Path("study.toml").write_text(STUDY)
    done = elastin.calibrate_study("study.toml", "out", workers=1)
    assert list(done.summary["mean"][:2]) == pytest.approx([0.3, 1200], rel=0.02)
    assert done.result.check.curve == pytest.approx(known, abs=0.002 * known.max())


def test_the_cell_model_has_a_time_limit(sample):
    case = Case({"theta1": 0.3}, STRAINS[:3], ("strain", "stress"), 0, Path("run"))
    with pytest.raises(RunError, match="timeout"):
        elastin.CellModel(sample, timeout=0.05).run(case)
    direct = elastin.CellModel(sample).run(case)[1]
    assert elastin.CellModel(sample, timeout=300).run(replace(case, folder=Path("again")))[1] == pytest.approx(direct)


def test_calibrated_curves_have_the_populations_spread(tmp_path):
    strains, moduli = np.linspace(0, 0.3, 7), np.geomspace(20, 60, 6)
    tests = pd.DataFrame(
        {"specimen": f"s{k}", "protocol": "uniaxial", "stretch_x": 1 + strains}
        | {"nominal_xx [kPa]": nominal_stress(elastin.classical.neo_hookean(np.array([mu])), strains)[0]}
        for k, mu in enumerate(moduli)
    ).explode(["stretch_x", "nominal_xx [kPa]"])
    population = elastin.fit(elastin.read_tests(tests), law="neo-hookean")

    def rubber(strain, mu, bend):
        return mu * (1 + strain - (1 + strain) ** -2) + bend * strain**3

    priors = {"mu": Prior("uniform", 0, 0.3), "bend": Prior("normal", 0, 0.1)}
    done = elastin.calibrate_population(rubber, priors, population, strains, tmp_path, curves=4, runs=14, workers=1)
    drawn = nominal_stress(population.sample(4, seed=0), strains)[:, -1] / rubber(0.3, 1000, 0)
    assert list(pd.read_csv(tmp_path / "coefficients.csv")["mu"]) == pytest.approx(drawn, rel=0.005)
    assert done.ensemble.spread == pytest.approx(1, abs=0.01)
    saved = xarray.load_dataset(tmp_path / "posterior.nc", group="posterior")
    assert saved["mu"].mean(["chain", "draw"]).to_numpy() == pytest.approx(drawn, rel=0.005)


@pytest.mark.usefixtures("sample", "undrawn")
def test_the_papers_figures_and_tables(command):
    command(
        "reproduce", "artery", "-o", "out", "--sample", "sample", "--layers", "intima", "--runs", 36, "--workers", 1
    )
    figures = Path("out/report-figures")
    assert {path.stem for path in figures.glob("*.svg")} == {"figure-2", "figure-3", "figure-4-intima", "figure-5"}
    table = pd.read_csv(figures / "table-4.csv").iloc[0]
    assert table["runs in all"] <= 36
    assert table["worst r2 above strain 0"] > 0.99
    assert table["rmse at 71 strains [MPa]"] < 0.005
    errors = pd.read_csv("out/intima/report-figures/errors.csv").iloc[-1]
    assert errors["run to run"] > 10 * errors["surrogate"]
