"""The descent that fits all specimens together.

Levenberg-Marquardt moves every specimen's parameters, the shared layers and the population's mean at once.
Each specimen is pulled towards that mean, so parameters that its tests cannot identify stay put and do not
scatter. The loss is the absolute error, in units of the misfit that is left, which loosens the pull as the
fit improves.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from elastin.measurements.readings import Readings, average
from elastin.mechanics.readings import Sheets
from elastin.population.ansatz import Ansatz, Shared, build
from elastin.population.forward import linearise
from elastin.support import Array, ConvergenceError

TRACE_WORTH = 16
"""Misfit is smooth, so a trace counts as at most this many independent points."""
SMALLEST_MISFIT = 1e-3
PRIOR_SPECIMENS = 20
"""The weight of the ansatz's prior in the strength of the pull, in specimens."""
LAYER_SPREAD = 0.3
_STEP_SIZES = np.array([1.0, 0.3, 0.0])


@dataclass(frozen=True, eq=False)
class Fit:
    """`own` (specimens, parameters) is pulled to `mean` with `covariance`; `error` is over each one's peak."""

    ansatz: Ansatz
    shared: Shared
    own: Array
    mean: Array
    covariance: Array
    error: Array = None
    last_gain: float = 0.0


class _Loss(NamedTuple):
    """A smoothed absolute error, on sheets."""

    target: Array
    scale: Array
    worth: Array

    def value(self, predicted: Array) -> Array:
        return 2 * (self.worth * np.hypot((predicted - self.target) / self.scale, 0.5)).sum(-1)

    def weights(self, predicted: Array) -> Array:
        return self.worth / (self.scale**2 * np.hypot((predicted - self.target) / self.scale, 0.5))


class Problem:
    """The readings to fit, and how far laws are from them."""

    def __init__(self, readings: Readings, mirrored: bool) -> None:
        self.readings, self.mirrored = readings, mirrored
        self.sheets = Sheets(readings.loading, readings.specimen)
        self.peak = readings.peak[readings.specimen]
        points = np.bincount(readings.trace)[readings.trace]
        self.worth = np.minimum(TRACE_WORTH / points, 1)

    def error(self, predicted: Array) -> Array:
        """Each specimen's mean absolute error over its peak."""
        return average(np.abs(self.sheets.gather(predicted) - self.readings.stress) / self.peak, self.readings.specimen)

    def loss(self, predicted: Array) -> _Loss:
        error = self.error(predicted)
        misfit = np.hypot(np.sqrt(error * error.mean()), SMALLEST_MISFIT)[self.readings.specimen]
        # The better the fit, the more its errors count relative to the stress, so that the toe is fitted too.
        toe, level = 30 * misfit, np.abs(self.sheets.gather(predicted)) / self.peak
        relative = np.minimum(level, 1) + toe
        scale = misfit * self.peak * relative / average(relative, self.readings.specimen)[self.readings.specimen]
        spread = self.sheets.spread
        return _Loss(spread(self.readings.stress), spread(scale - 1e-300) + (spread(scale) == 0), spread(self.worth))

    def predict(self, fit: Fit, candidates: Array) -> Array:
        """The readings for several candidates (candidates, specimens, parameters) for `fit.own`."""
        return self.sheets.read(build(fit.ansatz, fit.shared, np.concatenate(candidates)), len(candidates))

    def costs(self, fit: Fit, loss: _Loss, candidates: Array, predicted: Array = None) -> Array:
        """Each specimen's loss and pull, shape (candidates, specimens)."""
        predicted = self.predict(fit, candidates) if predicted is None else predicted
        offset = candidates - fit.mean
        with np.errstate(over="ignore", invalid="ignore"):
            total = self.sheets.total(loss.value(predicted).T).T + (
                offset @ np.linalg.inv(fit.covariance) * offset
            ).sum(-1)
        return np.where(np.isnan(total), np.inf, total)


def canonical(fit: Fit, mirrored: bool) -> Fit:
    """Of the angles that give the same readings, the one closest to the population's."""
    if (index := fit.ansatz.angle_index) is None:
        return fit
    own, centre = fit.own.copy(), fit.mean[index]
    offsets = (np.outer([1, -1] if mirrored else [1], own[:, index]) - centre + np.pi / 2) % np.pi - np.pi / 2
    own[:, index] = centre + offsets[np.abs(offsets).argmin(0), np.arange(len(own))]
    return replace(fit, own=own)


def _common_prior(fit: Fit) -> tuple[Array, Array]:
    """How far the mean and the shared layers lie from their prior's centre, and its precision."""
    ansatz = fit.ansatz
    precision = np.diag(
        np.where(np.arange(len(fit.mean)) == ansatz.angle_index, 0, ansatz.column("spread") ** -2.0) / 2
    )
    offset = np.append(fit.mean - ansatz.column("mean"), fit.shared.layers - ansatz.first_layers())
    return offset, block_diag(precision, np.eye(len(fit.shared.layers)) / LAYER_SPREAD**2)


def _common_cost(fit: Fit) -> float:
    offset, precision = _common_prior(fit)
    return float(offset @ precision @ offset)


def descend(problem: Problem, fit: Fit, iterations: int, together: bool) -> Fit:
    """Without `together`, only the specimens' own parameters move."""
    sheets, (count, size) = problem.sheets, fit.own.shape
    damping, common_damping = np.ones(count), 1.0
    for iteration in range(iterations):
        fit = canonical(fit, problem.mirrored)
        predicted, jacobian = linearise(fit.ansatz, fit.shared, fit.own, sheets)
        if not np.isfinite(jacobian).all():
            raise ConvergenceError(
                "The fit met a stress that is not finite. Check for stretches that are typing errors."
            )
        loss = problem.loss(predicted)
        weighted = jacobian * loss.weights(predicted)[..., None]
        curvature = sheets.total(weighted.mT @ jacobian)
        slope = sheets.total(((predicted - loss.target)[:, None] @ weighted)[:, 0])
        if together and 0 < iteration < 0.7 * iterations:
            fit = replace(fit, covariance=_learned_covariance(fit, curvature[:, :size, :size]))
        before = problem.costs(fit, loss, fit.own[None], predicted[None]).sum() + _common_cost(fit)

        for attempt in range(3):
            moving = together and attempt < 2
            trial, own_step = _step(fit, curvature, slope, damping, common_damping if moving else None)
            costs = problem.costs(trial, loss, trial.own + _STEP_SIZES[:, None, None] * own_step)
            after = costs.min(0).sum() + _common_cost(trial)
            if after <= before or not moving:
                break
            common_damping *= 8
        common_damping = np.clip(common_damping / 2.5, 1e-3, 1e6)
        choice = costs.argmin(0)
        damping = np.clip(damping * np.array([0.4, 3, 10])[choice], 1e-2, 1e8)
        fit = replace(trial, own=trial.own + _STEP_SIZES[choice, None] * own_step, last_gain=1 - after / before)
    predicted = problem.predict(fit, fit.own[None])[0]
    return replace(canonical(fit, problem.mirrored), error=problem.error(predicted))


def _learned_covariance(fit: Fit, curvature: Array) -> Array:
    """A step of expectation-maximisation, with each specimen's posterior taken as Gaussian."""
    offset = fit.own - fit.mean
    scatter = offset.T @ offset + np.linalg.inv(curvature + np.linalg.inv(fit.covariance)).sum(0)
    return (scatter + PRIOR_SPECIMENS * fit.ansatz.prior_covariance()) / (len(offset) + PRIOR_SPECIMENS)


def _step(fit: Fit, curvature: Array, slope: Array, damping: Array, common_damping: float | None) -> tuple[Fit, Array]:
    """The fit after a step in what is common, with every specimen following it; and the specimens' own steps."""
    count, size = fit.own.shape
    precision = np.linalg.inv(fit.covariance)
    metric = np.diag(fit.ansatz.column("spread") ** -2.0)
    compliance = np.linalg.inv(curvature[:, :size, :size] + precision + damping[:, None, None] * metric)
    pull = (fit.own - fit.mean) @ precision
    own_step = -(compliance @ (slope[:, :size] + pull)[..., None])[..., 0]
    if common_damping is None:
        return fit, own_step

    coupling = np.concatenate([np.broadcast_to(-precision, compliance.shape), curvature[:, :size, size:]], axis=2)
    following = -compliance @ coupling
    offset, prior = _common_prior(fit)
    schur = block_diag(count * precision, curvature[:, size:, size:].sum(0)) + prior
    schur += np.tensordot(coupling, following, ((0, 1), (0, 1))) + common_damping * count * np.eye(len(schur))
    force = np.append(-pull.sum(0), slope[:, size:].sum(0)) + prior @ offset + np.tensordot(own_step, coupling, 2)
    step = -np.linalg.solve(schur, force)
    shared = fit.shared._replace(layers=fit.shared.layers + step[size:])
    return replace(fit, shared=shared, mean=fit.mean + step[:size], own=fit.own + following @ step), own_step
