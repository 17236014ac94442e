"""How well populations fit real tests, predict held-out mice and recover known distributions.

The last takes twenty fits of 500 specimens, and runs only with the argument `known`.
"""

import sys

import numpy as np
import pandas as pd
from common import MURINE, PRELOADED, SHARED, mouse_folds, reference

import elastin
from elastin.mechanics.loading import diagonal
from elastin.population.scores import energy_distance
from elastin.studies.synthetic import biaxial_table, skewed_laws, two_peaked_laws

score = reference("population/score.py").score
TABLES = ["murine-skin/murine*", "porcine-skin/*", "blood-clot/*clot.csv", "brain/*", "mushroom/*", "treloar-rubber/*"]
STRETCHES = np.array([1.05, 1.1, 1.15, 1.2, 1.25])


def own_fits():
    for path in (path for pattern in TABLES for path in sorted((SHARED / "data").glob(pattern))):
        tests = elastin.read_tests(path)
        error = score(pd.read_csv(path), elastin.fit(tests).predict(tests, fitted=True))["error"].mean()
        print(f"{path.name}: own-fit error {error:.4f}")


def held_out_mice():
    for path in (MURINE, PRELOADED):
        folds = mouse_folds(pd.read_csv(path))
        populations = [elastin.fit(elastin.read_tests(train)) for train, _ in folds]
        measured, scores = pd.concat([held for _, held in folds], ignore_index=True), []
        for seed in range(5):
            draws = [
                p.predict(elastin.read_tests(held), 200, noise=True, seed=seed)
                for p, (_, held) in zip(populations, folds, strict=True)
            ]
            scores.append(score(measured, pd.concat(draws)).mean())
        print(f"{path.name}, held-out mice, five seeds of the draws:")
        print(pd.DataFrame(scores).agg(["mean", "min", "max"]).round(4))
        print(f"runaway among 20,000 draws: {runaway(populations, folds, measured):.2%}")


def runaway(populations, folds, measured):
    """The reference's share from more draws: of its 200 a seed, one more runaway law adds 0.5 %."""
    stress = measured.filter(like="cauchy_").abs()
    limit, shares = 10 * stress.max(axis=None), []
    for population, (_, held) in zip(populations, folds, strict=True):
        for _, rows in held.groupby("specimen"):
            ends = rows.loc[np.unique(rows.groupby("protocol")[["stretch_x", "stretch_y"]].idxmax())]
            drawn = population.predict(elastin.read_tests(ends), 20_000, noise=True, seed=len(shares))
            shares.append((drawn[stress.columns].abs() > limit).any(axis=1).groupby(drawn["draw"]).any().mean())
    return np.mean(shares)


def log_stress(laws):
    stress = laws.stress(diagonal(STRETCHES, STRETCHES))
    return np.log(stress[..., 0, 0] - stress[..., 2, 2])


def known_population(source, noise, seed):
    rng = np.random.default_rng(seed)
    sample = source(500, rng)
    population = elastin.fit(elastin.read_tests(biaxial_table(sample, rng, noise=noise)), seed=seed)
    truth, sample = log_stress(source(10_000, rng)), log_stress(sample)
    new = biaxial_table(source(2000, rng), rng, points=6, noise=noise).query("stretch_x > 1")
    drawn = population.predict(elastin.read_tests(new[:15]), 4000, noise=bool(noise))
    low, high = np.quantile(drawn["cauchy_xx [MPa]"].to_numpy().reshape(-1, 15), [0.05, 0.95], axis=0)
    seen = new["cauchy_xx [MPa]"].to_numpy().reshape(-1, 15)
    return {
        "sample": energy_distance(sample, truth),
        "elastin": energy_distance(log_stress(population.sample(10_000, seed=seed)), truth),
        "gaussian": energy_distance(rng.multivariate_normal(sample.mean(0), np.cov(sample.T), 2000), truth),
        "coverage": ((low <= seen) & (seen <= high)).mean(),
    }


def known_populations():
    for source in (skewed_laws, two_peaked_laws):
        for noise in (0.0, 0.02):
            result = pd.DataFrame([known_population(source, noise, seed) for seed in range(5)]).mean()
            print(f"{source.__name__}, noise {noise}: {result.round(4).to_dict()}")


if __name__ == "__main__":
    if "known" in sys.argv:
        known_populations()
    else:
        own_fits()
        held_out_mice()
