"""The fit of all specimens together: where its descents start, and in which order they run."""

from dataclasses import replace

import numpy as np

from elastin.measurements.readings import Readings, average, largest
from elastin.mechanics import invariants as kinematics
from elastin.mechanics.loading import diagonal
from elastin.population.ansatz import TYPICAL_PRESTRETCH, Ansatz, Shared
from elastin.population.descent import SMALLEST_MISFIT, Fit, Problem, canonical, descend
from elastin.support import progress

ITERATIONS, SEARCH_ITERATIONS = 25, 5


def fit_specimens(ansatz: Ansatz, readings: Readings, mirrored: bool, iterations: int = ITERATIONS) -> Fit:
    """`mirrored` says that the tests cannot tell a fibre angle from its negative."""
    problem, start = Problem(readings, mirrored), _start(ansatz, readings)
    with progress("Fitting the specimens", None):
        if ansatz.angle_index is not None:
            start = _best_angles(problem, start)
        return descend(problem, start, iterations, together=True)


def fit_pieces(ansatz: Ansatz, readings: Readings, mirrored: bool) -> Fit:
    """For specimens that were each loaded in one direction, so that only together they show the anisotropy.

    One law is fitted to all of them, and each then departs from it, mainly by its overall stiffness.
    """
    pooled = fit_specimens(ansatz, replace(readings, specimen=0 * readings.specimen), mirrored)
    problem, stiffer, mean = Problem(readings, mirrored), ansatz.column("by_stress"), pooled.own[0]
    own = np.tile(mean, (len(readings.peak), 1))
    predicted = problem.sheets.gather(problem.predict(pooled, own[None])[0])
    ratio = average(np.abs(readings.stress), readings.specimen) / average(np.abs(predicted), readings.specimen)
    covariance = ansatz.prior_covariance() / 10 + np.outer(stiffer, stiffer)
    start = replace(pooled, own=own + np.outer(np.log(ratio), stiffer), mean=mean, covariance=covariance)
    return descend(problem, start, ITERATIONS, together=False)


def _start(ansatz: Ansatz, readings: Readings) -> Fit:
    F = readings.loading.gradient * (diagonal(*[TYPICAL_PRESTRETCH] * 2).diagonal() if ansatz.prestretch else 1)
    x, y = np.eye(3)[:2]
    one, two, *_ = kinematics.invariants(kinematics.structure(kinematics.isochoric(kinematics.tensor(F)), x, y))
    fibre = np.linalg.svd(F, compute_uv=False)[:, 0] ** 2 - 1
    logs = np.log([*(largest(value, readings.specimen) + 1e-12 for value in (one, two, fibre, fibre)), readings.peak])
    typical = logs.mean(1)
    strain, stress = (logs[0] - typical[0]) / 2, logs[4] - typical[4]
    mean = ansatz.column("mean")
    own = mean + np.outer(stress, ansatz.column("by_stress")) + np.outer(strain, ansatz.column("by_strain"))
    shared = Shared(ansatz.first_layers(), np.exp(typical[:4]), np.exp(typical[4]))
    return Fit(ansatz, shared, own, mean, ansatz.prior_covariance())


def _best_angles(problem: Problem, start: Fit) -> Fit:
    """Short fits from several angles. The population takes the best one, and each specimen its own best."""
    axis = np.eye(len(start.mean))[start.ansatz.angle_index]
    fits = []
    for angle in np.radians([15, 45, 75] if problem.mirrored else [20, 65, 110, 155]):
        turned = replace(start, own=start.own + angle * axis, mean=start.mean + angle * axis)
        fits.append(descend(problem, turned, SEARCH_ITERATIONS, together=False))
    best = min(fits, key=lambda fit: np.log(fit.error + SMALLEST_MISFIT).sum())
    loss = problem.loss(problem.predict(best, best.own[None])[0])
    rivals = np.array([canonical(replace(best, own=fit.own), problem.mirrored).own for fit in fits])
    return replace(best, own=rivals[problem.costs(best, loss, rivals).argmin(0), np.arange(len(best.own))])
