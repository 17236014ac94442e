"""Studies as a user runs them."""

import re
import shlex
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from test_runs import is_alive, wait_until

import elastin
from elastin import Command, ConvergenceError, Function, InputError, Observations, Prior
from elastin.calibration.campaign import open_campaign
from elastin.calibration.priors import Priors
from elastin.calibration.settings import Settings

MANUAL = (Path(__file__).parents[1] / "docs/calibration.md").read_text(encoding="utf-8")
X, UNIT = np.linspace(0, 1, 5), {"a": Prior("uniform", 0, 1), "b": Prior("uniform", 0, 1)}
UNRELIABLE = """
import os, subprocess, sys, time
a, b = map(float, open("input.txt").read().split()[1::2])
assert sys.argv[1] == "$(x); {unknown}"
if a < 0.1: sys.exit("<b>mesh</b> is tangled")
if a > 0.95: subprocess.run([sys.executable, "-c", "import time; time.sleep(600)", os.getcwd()])
with open("result.csv", "w") as out:
    print("x,y", file=out)
    for x in (0, 0.25, 0.5, 0.75, 1)[: 3 if b < 0.1 else 5]:
        print(f"{x},{'nan' if b > 0.9 else a + b * x}", file=out)
"""
# From the sixth run on, the tutorial's simulator hangs until the test lets it go.
HELD = """import os, time
home = os.path.dirname(__file__)
with open(home + "/started", "a") as log:
    log.write(os.path.basename(os.getcwd()) + "\\n")
while int(os.path.basename(os.getcwd())) > 4 and not os.path.exists(home + "/go"):
    time.sleep(0.1)
"""


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def finished(simulator, folder, **settings):
    with open_campaign(simulator, Priors(UNIT), X, Settings(**{"workers": 1} | settings), folder) as campaign:
        campaign.dry_run()
        return campaign.finish()


def processes_in(folder):
    lines = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return [line for line in lines if any(word.startswith(str(folder)) for word in line)]


@pytest.fixture
def tutorial(command, monkeypatch):
    (folder := Path("étude à moi")).mkdir()
    monkeypatch.chdir(folder)
    for name, language in (("model.py", "python"), ("observed.csv", "csv"), ("study.toml", "toml")):
        Path(name).write_text(blocks(language)[0])
    return Path("study.toml")


def kill_midway(arguments):
    study = subprocess.Popen([sys.executable, "-m", "elastin", *arguments])
    try:
        wait_until(lambda: {"5", "6"} <= set(Path("started").read_text().split()))
        wait_until(lambda: len(list(Path().glob("spring/ledger/*/[0-4].npz"))) == 5)
        descendants = psutil.Process(study.pid).children(recursive=True)
    finally:
        study.kill()
        study.wait()
    wait_until(lambda: not any(map(is_alive, descendants)))


@pytest.mark.usefixtures("undrawn")
def test_the_tutorial_with_its_interruption_and_its_runs_as_a_table(command, tutorial):
    Path("model.py").write_text(HELD + blocks("python")[0])
    dry, interrupted, resumed = (shlex.split(block)[1:] for block in blocks("sh")[:3])
    assert "The dry run worked" in command(*dry).stdout
    kill_midway(interrupted)
    assert not Path("spring/posterior.nc").exists()
    Path("started").unlink()
    Path("go").touch()
    whole = command(*resumed)
    assert "5 kept from before" in whole.stdout
    assert "identify every parameter" in whole.stdout
    with warnings.catch_warnings(action="ignore"):
        import arviz
    saved = arviz.from_netcdf("spring/posterior.nc")
    summary = arviz.summary(saved, ["k", "c"], round_to="none")
    assert (abs(summary["mean"] - [2, 0.3]) < 3 * summary["sd"]).all()
    assert summary["sd"].max() < 0.04
    assert summary["r_hat"].max() <= 1.01
    assert summary[["ess_bulk", "ess_tail"]].min(axis=None) >= 400
    assert not saved.sample_stats["diverging"].any()
    runs = pd.read_csv("spring/runs.csv")
    assert len(runs) <= 40
    assert sorted(map(int, Path("started").read_text().split())) == list(range(5, len(runs)))
    assert list(runs["purpose"].unique()) == ["design", "refinement", "check"]

    with_command = tutorial.read_text()
    tutorial.write_text(re.sub(r"command = .*\nruns = 40", 'table = "spring/curves.csv"', tutorial.read_text()))
    again = elastin.calibrate_study(tutorial, "again")
    assert (abs(again.summary["mean"][:2] - summary["mean"]) < 0.2 * summary["sd"]).all()
    assert abs(pd.read_csv("again/suggested.csv")["k"] - 2).max() < 0.2
    assert "is an input" in command("calibrate", tutorial, "-o", "spring", fails=True).stderr

    tutorial.write_text(with_command)
    shutil.copytree("spring/ledger", "again/ledger")
    elastin.calibrate_study(tutorial, "again")
    assert not Path("again/suggested.csv").exists()


@pytest.mark.usefixtures("undrawn")
def test_the_manuals_python_example(command):
    exec(blocks("python")[1], names := {})
    first, second = names["first"], names["second"]
    assert second.summary.at["a", "sd"] < 0.7 * first.summary.at["a", "sd"]
    assert names["curves"].mean().to_numpy() == pytest.approx(1.457 * np.exp(-0.9 * names["t"]), abs=0.01)
    earlier = first.result.runs.table
    assert second.result.runs.table[: len(earlier)].equals(earlier)


def test_failed_runs_are_recorded_and_the_study_goes_on(tmp_path, browse):
    (tmp_path / "model.py").write_text(UNRELIABLE)
    (tmp_path / "input.txt").write_text("a= {a}\nb= {b}\n")
    options = {"template": "input.txt", "output": "result.csv", "timeout": 2, "home": tmp_path}
    simulator = Command([sys.executable, "-S", "model.py", "$(x); {unknown}"], **options)
    done = elastin.calibrate(simulator, UNIT, Observations(X, 0.4 + 0.6 * X, 0.02), tmp_path, initial=20, workers=1)
    runs = pd.read_csv(tmp_path / "runs.csv")
    conditions = [runs["a"] < 0.1, runs["a"] > 0.95, runs["b"] > 0.9, runs["b"] < 0.1]
    assert list(runs["status"]) == list(np.select(conditions, ["crashed", "timeout", "not finite", "incomplete"], "ok"))
    assert list(done.summary["mean"][:2]) == pytest.approx([0.4, 0.6], abs=0.01)
    assert not processes_in(tmp_path)
    assert "exit status 1: <b>mesh</b> is tangled" in browse(done.report).inner_text("#failures")


def test_a_larger_budget_extends_the_hypercube(tmp_path):
    simulator = Function(lambda x, a, b: a + b * x)
    first, second = (finished(simulator, tmp_path, runs=runs).table for runs in (13, 24))
    assert second[:8].equals(first)
    assert sorted((second["a"] * 16).astype(int)) == list(range(16))


def test_runs_on_dask_equal_local_ones(tmp_path):
    distributed = pytest.importorskip("distributed")
    simulator = Function(lambda x, a, b, seed: a + b * x + seed % 7)
    with distributed.LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, host="127.0.0.1", protocol="tcp"
    ) as cluster:
        remote = finished(simulator, tmp_path / "dask", runs=9, scheduler=cluster.scheduler_address)
    assert remote.curves.tolist() == finished(simulator, tmp_path / "local", runs=9).curves.tolist()


def test_a_named_function_cannot_take_the_study_down(tmp_path):
    (tmp_path / "own.py").write_text("import os\ndef f(t, a, b):\n    return os._exit(3) if a < 0.25 else a + b * t")
    runs = finished(Function("own:f", home=tmp_path), tmp_path, runs=9)
    assert list(runs.table["cause"][~runs.ok]) == ["exit status 3"] * 2
    assert runs.curves[runs.ok, -1] == pytest.approx(runs.table.eval("a + b")[runs.ok])


@pytest.mark.usefixtures("undrawn")
def test_two_modes_are_a_failure_in_plain_view(tmp_path):
    priors, data = {"a": Prior("uniform", -1, 1), "b": Prior("uniform", 0, 1)}, Observations(X, 0.5 + 0.5 * X, 0.01)
    with pytest.raises(ConvergenceError, match="R-hat is"):
        elastin.calibrate(lambda x, a, b: a * a + b * x, priors, data, tmp_path, runs=30, draws=100, inadequacy=0)
    assert "Do not use these draws" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noise", "nois", "Did you mean 'noise'"),
        ("[0.5, 4.0]", "[4.0, 0.5]", "parameters.k: uniform [4, 0.5] is empty"),
        ("uniform = [0.0", "loguniform = [0.0", "Give positive bounds"),
        ("{ uniform = [0.0, 1.0] }", "3", "is no prior"),
        (', "{c}"', "", "never receives c"),
        ('"python"', '"no-such-program"', "on the PATH"),
        ('"model.py"', '"missing.py"', "The dry run failed"),
        ("runs = 40", "runs = 5", "Allow at least 9"),
        ("runs = 40", 'function = "a:b"', "exactly one of"),
        ('command = ["python", "model.py", "{k}", "{c}"]', 'function = "modle:curve"', "module 'modle' is not in"),
        ("[data]", '[[data]]\nfile = "observed.csv"\ninput = "t"\noutput = "v"\n[[data]]', "has one output"),
        ('output = "y"', 'output = "z"', "unknown column 'z'"),
    ],
)
def test_mistakes_name_their_remedy(command, tutorial, old, new, message):
    tutorial.write_text(tutorial.read_text().replace(old, new))
    assert message in command("calibrate", tutorial, "-o", "out", fails=True).stderr
    assert not Path("out/runs.csv").exists()


@pytest.mark.usefixtures("undrawn")
def test_a_report_that_cannot_be_written_leaves_the_earlier_outputs_together(tmp_path):
    for name in ("report.html", "runs.csv", "posterior.nc"):
        (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match="no Elastin report"):
        elastin.calibrate(lambda x, a, b: a + b * x, UNIT, Observations(X, X, 0.1), tmp_path, runs=9, draws=100)
    assert [path.read_text() for path in tmp_path.iterdir() if path.is_file()] == ["earlier"] * 3


def test_a_failed_dry_run_is_not_remembered(tmp_path):
    simulator = Function(lambda x, a, b, path=tmp_path / "scale": a * x * float(path.read_text()))
    with pytest.raises(InputError, match="FileNotFoundError"):
        finished(simulator, tmp_path, runs=9)
    (tmp_path / "scale").write_text("2")
    assert finished(simulator, tmp_path, runs=9).ok.all()


def test_a_study_with_too_few_good_runs_lists_them(tmp_path):
    with pytest.raises(InputError, match="Only 4 different runs"):
        elastin.calibrate(lambda x, a, b: a * x + b / (a < 0.5), UNIT, Observations(X, X), tmp_path, runs=9)
    assert pd.read_csv(tmp_path / "runs.csv")["cause"].str.contains("ZeroDivisionError").sum() == 4
