"""Learning the misfit from the residuals of a fit."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import expit

from elastin.measurements.readings import Readings
from elastin.population.misfit import Misfit, ramps, trace_kinds
from elastin.support import Array

MOST_SPECIMENS, MOST_READINGS, MOST_DIFFERENCES = 40, 60, 20_000


def point_noise(readings: Readings, predicted: Array) -> Misfit:
    """A misfit with its noise and offset read from the raw curves, and the rest at first guesses."""
    order = np.lexsort((readings.stress.astype(np.float32), readings.position, readings.trace))
    residual, trace, scale = (
        (readings.stress - predicted)[order],
        readings.trace[order],
        np.median(readings.peak),
    )
    whole = np.flatnonzero(trace[2:] == trace[:-2])
    whole = whole[:: len(whole) // MOST_DIFFERENCES + 1]
    squares = (np.diff(residual, 2)[whole] / scale) ** 2 / 6
    level = (predicted[order][whole + 1] / scale) ** 2
    variances = np.array([1e-4, 1e-4])
    for _ in range(100 if len(whole) else 0):
        variance = variances[0] + variances[1] * level
        parts = np.stack([1 / variance, level / variance])
        # Capping the ratio keeps a few spikes from setting the noise of every point.
        variances = np.maximum(
            variances * (parts @ np.minimum(squares / variance, 25)) / (parts.sum(1) + 1e-300), 1e-10
        )
    reach = np.median(np.abs(readings.position[readings.position != 0]))
    points = float(np.median(np.bincount(readings.trace)))
    noise, rate = np.sqrt(variances)
    misfit = Misfit(0.1 * scale, 0.1, reach, 0.3, 1.0, reach / 4, noise * scale, rate, points, readings.peak.max())
    shape = misfit.expectation(readings).offset
    return replace(misfit, offset=shape**2 @ (readings.stress - predicted) / (np.sum(shape**3) + 1e-300))


def _with_kinds(misfit: Misfit, readings: Readings, predicted: Array) -> Misfit:
    """The mean and relative size of each kind's residuals, trusted as far as its number of specimens allows."""
    level = replace(misfit, kinds={}).expectation(readings)(predicted)
    residual, basis = misfit.transform(readings.stress) - level, np.column_stack(ramps(level))
    names, kind = trace_kinds(readings)
    found, total = [], np.mean(residual**2) + 1e-300
    for rows in (kind == k for k in range(len(names))):
        A, count = basis[rows], len(np.unique(readings.specimen[rows]))
        mean = np.linalg.solve(A.T @ A + 0.02 * len(A) * np.eye(2), A.T @ residual[rows]) * (count - 1) / (count + 1)
        found.append((*mean, np.mean((residual[rows] - A @ mean) ** 2), count))
    early, late, square, count = np.array(found).T
    typical = square[kind].mean() + 1e-300
    factor = np.sqrt((count * square / typical + 3) / (count + 3))
    kinds = {name: (early[k], late[k], factor[k]) for k, name in enumerate(names)}
    return replace(misfit, kinds=kinds, other=max(np.sqrt(total / typical), 1.0))


def learn_misfit(
    start: Misfit, readings: Readings, predicted: Array, jacobian: Array, offsets: Array, spread: Array
) -> Misfit:
    """The misfit under which the readings are likeliest, with each specimen's parameters integrated out.

    A fit absorbs part of the misfit, so its residuals alone would give too small a one. `offsets` are the
    specimens' parameters less their mean, `spread` their covariance, and `jacobian` the readings' derivatives.
    """
    cases = []
    for specimen in np.unique(np.linspace(0, len(offsets) - 1, MOST_SPECIMENS).round().astype(int)):
        rows = np.flatnonzero(readings.specimen == specimen)
        rows = rows[np.lexsort((readings.position[rows], readings.trace[rows]))]
        rows = rows[:: -(-len(rows) // MOST_READINGS)]
        J = jacobian[rows]
        cases.append((readings.take(rows), predicted[rows], J @ offsets[specimen], J @ spread @ J.T))

    def misfit(x: Array) -> Misfit:
        knee, size, length = np.exp(x[:3]) * [start.knee, start.size, start.length]
        return _with_kinds(
            replace(start, knee=knee, size=size, length=length, together=expit(x[3])), readings, predicted
        )

    def deviance(x: Array) -> float:
        model, total = misfit(x), (x / 2) @ (x / 2)
        for own, fitted, shift, between in cases:
            expected = model.expectation(own)
            slope = model.slope(fitted + expected.offset)
            residual = model.transform(own.stress) - expected(fitted) + slope * shift
            factor = cho_factor(model.covariance(own) + between * np.outer(slope, slope), check_finite=False)
            total += residual @ cho_solve(factor, residual, check_finite=False)
            total += 2 * np.log(factor[0].diagonal() / model.slope(own.stress) / start.knee).sum()
        return float(total / len(cases))

    bounds = [(-5, 3), (-3, 2.5), (-1.5, 2), (-4, 2)]
    best = misfit(minimize(deviance, np.zeros(len(bounds)), method="L-BFGS-B", bounds=bounds, options={"eps": 1e-6}).x)
    # A protocol that strays on average does so unevenly, and the fits have absorbed that part. Without it, bands
    # for one test given another are too narrow.
    size = best.size * best.other
    # Means and sizes from n specimens are uncertain. For a new one, Student's t has 1 + 3/n times the variance,
    # to first order. A lone specimen's misfit serves only itself.
    return replace(best, size=size * np.sqrt(1 + 3 * (len(offsets) - 1) / len(offsets) ** 2))
