"""What a study notices about its data, its simulator's files and its budget."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from elastin import Command, ElastinError, Function, Prior
from elastin.calibration.campaign import open_campaign
from elastin.calibration.priors import Priors
from elastin.calibration.runs import Runs, on_grid
from elastin.calibration.settings import Settings
from elastin.calibration.simulators import RunError
from elastin.runs.ledger import fingerprint
from elastin.studies.calibration_file import DataSection
from elastin.studies.calibration_tables import Units, read_data, read_runs

PRIORS = Priors({"k": Prior("uniform", 1, 2)})
T = np.linspace(0, 5, 11)
GRID = np.array([0.0, 1.0])


def first_run(simulator, folder):
    with open_campaign(simulator, PRIORS, GRID, Settings(), folder) as campaign:
        return campaign.dry_run()


def test_each_column_is_converted_by_its_own_unit(tmp_path):
    (file := tmp_path / "data.csv").write_text("e [%],s [kPa],sd [MPa]\n0,0,0.001\n10,20,0.001\n20,50,0.001\n")
    section = DataSection.model_construct(file=file, input="e", output="s", noise="sd")
    data = read_data(section, Units({"input": "dimensionless", "output": "MPa"}))
    assert np.array([data.x, data.y, data.noise]) == pytest.approx(
        np.array([[0, 0.1, 0.2], [0, 0.02, 0.05], [0.001] * 3])
    )


def test_a_budget_lowered_after_the_dry_run_holds(tmp_path):
    simulator, first = Function(lambda x, k: k * x), []
    for runs in (64, 12):
        with open_campaign(simulator, PRIORS, GRID, Settings(runs=runs), tmp_path) as campaign:
            campaign.dry_run()
            first.append(campaign.planned[0][1])
    assert len(campaign.planned) < 12
    assert first[0] == first[1]


def test_a_table_of_runs_keeps_case_converts_units_and_fails_only_its_infinite_run(tmp_path):
    (file := tmp_path / "runs.csv").write_text("T,t [ms],y [kPa]\n1,0,5\n1,1000,7\n2,0,5\n2,1000,-inf\n")
    columns = ("t [s]", "y [MPa]")
    table = read_runs(file, ["T"], columns, Units({"input": "s", "output": "MPa"}))
    runs = Runs.from_table(table, Priors({"T": Prior("uniform", 1, 2)}), GRID, columns)
    assert runs.table[["T", "status"]].to_numpy().tolist() == [[1, "ok"], [2, "not finite"]]
    assert runs.curves[0] == pytest.approx([0.005, 0.007])


@pytest.mark.parametrize(
    "x",
    [np.delete(T, lost) for lost in ([5], [1], [9], [2, 4], [3, 4, 5, 6], [2, 3, 4, 6, 7, 8], range(1, 10))]
    + [np.delete(np.linspace(0, 5, 38), [15])],
)
def test_a_gap_inside_a_table_is_a_failure(x):
    with pytest.raises(RunError, match="no rows between"):
        on_grid(x, np.cos(x), T)


def test_tables_on_their_own_inputs_have_no_gaps():
    adaptive = [
        solve_ivp(lambda _, y, k=k: [y[1], -k * y[0]], (0, 5), [1, 0], method, rtol=1e-5).t
        for k in np.linspace(0.5, 4, 8)
        for method in ("RK45", "BDF", "LSODA")
    ]
    two_steps = np.append(np.linspace(0, 1, 14)[:-1], np.linspace(1, 5, 14))
    for x in (T[::2], np.linspace(0, 5, 38), np.geomspace(1, 6, 12) - 1, two_steps, *adaptive):
        assert on_grid(x, x**2, T) == pytest.approx(T**2)


@pytest.mark.parametrize("edited", ["installed/solver/core.py", "installed/solver/__init__.py", "helper.py"])
def test_editing_any_of_its_code_changes_the_simulator(tmp_path, monkeypatch, edited):
    (tmp_path / "installed/solver").mkdir(parents=True)
    files = {"__init__": "", "api": "from . import core", "core": "import helper", "__main__": "import solver.api"}
    for name, code in files.items():
        (tmp_path / f"installed/solver/{name}.py").write_text(code)
    (tmp_path / "helper.py").write_text("raise SystemExit('never to be run')")
    (tmp_path / "model.py").write_text("import numpy\nfrom solver.api import curve")
    monkeypatch.syspath_prepend(tmp_path / "installed")
    simulators = [Function("solver.api:curve", home=tmp_path)]
    simulators += [Command(["python", *words, "{k}"], home=tmp_path) for words in (["model.py"], ["-m", "solver"])]
    before = [fingerprint(*simulator.identity(["k"], GRID)) for simulator in simulators]
    (tmp_path / "unrelated.py").touch()
    assert before == [fingerprint(*simulator.identity(["k"], GRID)) for simulator in simulators]
    (tmp_path / edited).write_text("GAIN = 1000")
    assert not set(before) & {fingerprint(*simulator.identity(["k"], GRID)) for simulator in simulators}


def test_a_run_cannot_overwrite_a_file_that_it_is_given(tmp_path):
    (tmp_path / "deck.txt").write_text("0,1\n1,2")
    code = "import sys; print(open(sys.argv[1]).read()); open(sys.argv[1], 'w').write('{k}')"
    runs = first_run(Command([sys.executable, "-S", "-c", code, "deck.txt"], home=tmp_path), tmp_path / "out")
    assert runs.curves.tolist() == [[1, 2]]
    assert (tmp_path / "deck.txt").read_text() == "0,1\n1,2"


@pytest.mark.parametrize(
    ("code", "message"),
    [("raise OSError(28, os.strerror(28))", "disk is full"), ("os.utime(__file__, (0, 0))", "changed during")],
)
def test_a_full_disk_or_an_edit_stops_the_study_and_blames_no_run(tmp_path, code, message):
    (tmp_path / "model.py").write_text(f"import os\n{code}")
    with pytest.raises(ElastinError, match=message):
        first_run(Command([sys.executable, "-S", "model.py", "{k}"], home=tmp_path), tmp_path)
    assert not list(tmp_path.glob("ledger/*/0.npz"))


def test_a_study_file_is_checked_before_any_heavy_library_loads(tmp_path):
    study = '[simulator]\nfunction = "a:b"\n[parameters]\nk = { uniform = [0, 1] }\n[data]\nfile = "lost.csv"\n'
    Path(tmp_path, "study.toml").write_text(study + 'input = "t"\noutput = "y"')
    arguments = [sys.executable, "-X", "importtime", "-m", "elastin", "calibrate", "study.toml", "-o", "out"]
    lines = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True).stderr.splitlines()
    assert "lost.csv" in lines[-1]
    assert not {"numpy", "pandas", "scipy", "jax"} & {line.rpartition("|")[2].strip() for line in lines}
