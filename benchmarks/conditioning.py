"""Held-out mice given their equibiaxial test, and the cost of `condition` and `validate` beside `fit`.

With the argument `all-tests`, it also times conditioning on each specimen's three protocols.
"""

import sys

import pandas as pd
from common import MURINE, PRELOADED, mouse_folds, reference, timed

import elastin

score = reference("population/score.py").score


def held_out_mice(path):
    table, measured, draws, costs = pd.read_csv(path), [], [], []

    def conditioned(population, rows, given):
        seconds, posterior = timed(population.condition, elastin.read_tests(rows))
        costs.append({"given": given, "seconds": seconds, "widening": posterior.evidence.widening})
        return posterior

    for train, held in mouse_folds(table):
        population = elastin.fit(elastin.read_tests(train))
        for name, rows in held.groupby("specimen"):
            known = rows["protocol"] == "equibiaxial"
            posterior = conditioned(population, rows[known], "equibiaxial")
            measured.append(rows[~known])
            draws.append(posterior.predict(elastin.read_tests(rows[~known]), 200, noise=True, seed=len(draws)))
            if "all-tests" in sys.argv:
                try:
                    conditioned(population, rows, "all tests")
                except elastin.ConvergenceError as error:
                    print(name, error)
    scores = score(pd.concat(measured, ignore_index=True), pd.concat(draws)).mean()
    fit, _ = timed(elastin.fit, elastin.read_tests(table))
    print(f"{path.name}: CRPS {scores['crps']:.3f}, coverage {scores['coverage']:.3f}; fit {fit:.1f} s")
    print(pd.DataFrame(costs[1:]).groupby("given").agg(["median", "max"]).round(2))  # the first call compiles


def validation():
    tests = elastin.read_tests(MURINE, specimens=MURINE.with_name("specimens.csv"), subject="mouse")
    fit, _ = timed(elastin.fit, tests)
    folds, _ = timed(elastin.validate, tests, comparators=False, protocols=False)
    comparators, result = timed(elastin.validate, tests, protocols=False)
    protocols, _ = timed(elastin.validate, tests, comparators=False)
    print(f"five folds: {folds:.1f} s, or {folds / fit:.1f} fits")
    print(f"comparators add {comparators - folds:.1f} s, and protocols {protocols - folds:.1f} s")
    print(result.summary.round(3))


if __name__ == "__main__":
    held_out_mice(MURINE)
    held_out_mice(PRELOADED)
    validation()
