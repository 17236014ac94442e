"""Calibration: the artery from runs to report, effective draws per second, and a large table of runs.

    python benchmarks/calibration.py [artery] [draws] [large] [--pymc PYTHON]

`artery` and `draws`, which needs its runs, are the default. PYTHON is an interpreter with
pymc, GPy and matplotlib.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, command


def artery(folder):
    sample, cache = SHARED / "reference/cell-model", folder / "compiled"
    cost = command("reproduce", "artery", "-o", folder / "artery", "--sample", sample, "--workers", 1, cache=cache)
    print(f"Three layers, compilation included: {cost.cpu_seconds:.0f} CPU s ({cost}); one original curve: 158 CPU s")
    for table in ("table-4", "misfits"):
        print(pd.read_csv(folder / f"artery/report-figures/{table}.csv", dtype=str).T.to_string(header=False))


def draws(folder, peers):
    """The media's posterior. Times include the search for the MAP and warm-up, but no compilation."""
    from elastin.calibration.likelihood import Model
    from elastin.calibration.observations import Observations, Target
    from elastin.calibration.posterior import explore
    from elastin.calibration.priors import Priors
    from elastin.calibration.surrogate import Surrogate
    from elastin.inference.chains import run_chains
    from elastin.inference.modes import find_modes
    from elastin.studies.artery import target_stress
    from elastin.studies.paper_artery import STRAINS, layer_priors
    from elastin.support import one_thread

    priors, rng = Priors(layer_priors("media")), np.random.default_rng(0)
    runs, table = (pd.read_csv(folder / f"artery/media/{name}.csv") for name in ("runs", "curves"))
    runs, curves = runs.query("status == 'ok'"), table.iloc[:, -1].to_numpy().reshape(-1, len(STRAINS))
    training, scatter = runs["purpose"].isin(["design", "refinement"]), np.cov(curves[runs["purpose"] == "repeat"].T)
    points, curves = priors.coordinates(runs[priors.names][training]), curves[training]
    target = Target(Observations(STRAINS, target_stress("media", STRAINS), 0.0))
    model = Model(priors, Surrogate.fit(points, curves), target, scatter=scatter)
    for method in ("nuts", "metropolis"):
        rough = explore(model, rng, method)
        density, start = model.density(rough.region, rough.sizes), time.process_time()
        with one_thread():  # as in `sample`
            chains = run_chains(density, find_modes(density, len(priors) + 2, rng), rng, method=method, persist=False)
        seconds, least = time.process_time() - start, chains.bulk[:-1].min()
        print(f"Elastin {method}: ESS {least:.0f} in {seconds:.1f} CPU s, {least / seconds:.1f} a second", flush=True)
    if peers:
        terms, count, used = density.args[0], len(STRAINS), len(model.surrogate.shapes)
        errors = model.errors(rough.region, np.array([1.0, 0.0]))
        np.savez(
            problem := folder / "problem.npz",
            **model.surrogate.mean._asdict(),
            data=terms.data[:count],
            shapes=terms.shapes[:used, :count],
            fixed=terms.fixed[:count],
            scalable=terms.scalable[0, :count],
            median=terms.medians[0],
            spread=terms.spreads[0],
            strains=STRAINS,
            curves=curves,
            target=target.y,
            inadequacy=errors.pop("inadequacy"),
            others=sum(errors.values()),
        )
        subprocess.run([peers, Path(__file__).with_name("calibration_peers.py"), problem], check=True)


def large(folder):
    """2,000 runs of 100 outputs and 10 parameters, from a CSV file to the report."""
    rng, x, names = np.random.default_rng(0), np.linspace(0, 1, 100), [f"p{k}" for k in range(10)]

    def curves(p):
        return sum(np.sin((k + 1) * x * (1 + p[:, k, None]) + p[:, k - 1, None]) / (k + 1) for k in range(10)).ravel()

    (home := folder / "large").mkdir(parents=True)
    points = rng.random((2000, 10))
    runs = pd.DataFrame(points.repeat(100, 0), columns=names).assign(x=np.tile(x, 2000), y=curves(points))
    runs.to_csv(home / "made.csv", index=False)
    data = pd.DataFrame({"x": x, "y": curves(np.full((1, 10), 0.4)) + rng.normal(0, 0.05, 100)})
    data.to_csv(home / "data.csv", index=False)
    priors = "".join(f"{name} = {{ uniform = [0, 1] }}\n" for name in names)
    (home / "study.toml").write_text(
        f'[simulator]\ntable = "made.csv"\n[parameters]\n{priors}'
        '[data]\nfile = "data.csv"\ninput = "x"\noutput = "y"\nnoise = 0.05\n'
    )
    cost = command("calibrate", home / "study.toml", "-o", home / "out")
    print(f"2,000 runs, 100 outputs, 10 parameters, all truly 0.4: {cost}, {cost.cpu_seconds:.0f} CPU s\n{cost.output}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["artery", "draws"])
    parser.add_argument("--pymc")
    arguments = parser.parse_args()
    parts = {"artery": artery, "draws": lambda folder: draws(folder, arguments.pymc), "large": large}
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            parts[part](Path(scratch))
