"""A generator fitted to posterior draws, and checked against them."""

from dataclasses import replace

import numpy as np

from elastin.measurements.readings import Readings
from elastin.mechanics.loading import Loading
from elastin.mechanics.readings import all_readings
from elastin.population import spread
from elastin.population.evidence import GOOD_MAP
from elastin.population.generator import Generator, matrix_power
from elastin.population.population import Population
from elastin.support import Array, ConvergenceError

CHECK_DRAWS = 1000
FAIR_MAP, USABLE_MAP = 0.15, 0.25
"""Gaps between the map's and the posterior's distribution functions: to stop training at, and to fail above."""


def fitted_map(
    population: Population, parameters: Array, mirror: int | None, readings: Readings | None, rng: np.random.Generator
) -> tuple[Generator, float]:
    """A generator for the draws, and its largest gap from them in stress. `mirror` is an angle of unknown sign."""
    probes, parameters = _probes(population, readings), _folded(parameters, mirror)

    def stresses(parameters: Array) -> Array:
        return population.misfit.transform(all_readings(population.laws(_folded(parameters, mirror)), probes))

    def gap(generator: Generator) -> float:
        return largest_gap(stresses(generator.parameters(generator.noise(CHECK_DRAWS, rng))), posterior)

    checked = parameters[np.linspace(0, len(parameters) - 1, 2 * CHECK_DRAWS).astype(int)]
    posterior, mean = stresses(checked), parameters.mean(0)
    root = matrix_power(np.atleast_2d(np.cov(parameters.T)), 0.5)
    gaussian = Generator(mean[None], np.zeros(0), root, np.zeros(1), 0.0)
    gaps = {gaussian: gap(gaussian)}
    if gaps[gaussian] > GOOD_MAP:
        slopes = np.linalg.lstsq(checked - mean, (posterior - posterior.mean(0)) / (posterior.std(0) + 1e-12))[0]
        for generator in spread.with_maps(gaussian, parameters - mean, slopes @ slopes.T, rng):
            gaps[generator] = gap(generator)
            if min(gaps.values()) <= FAIR_MAP:
                break
    best, least = min(gaps.items(), key=lambda item: item[1])
    if least > USABLE_MAP:
        raise ConvergenceError(
            f"The posterior was sampled, but no map follows it: their distributions differ by {least:.2f}. "
            "Condition on more points, or state a larger error for the observation."
        )
    return replace(best, mirror=mirror), least


def _folded(parameters: Array, mirror: int | None) -> Array:
    """With the unsigned angle in the first quadrant, so that the map need not learn its mirror images."""
    if mirror is None:
        return parameters
    folded = parameters.copy()
    folded[:, mirror] = np.abs((parameters[:, mirror] + np.pi / 2) % np.pi - np.pi / 2)
    return folded


def _probes(population: Population, readings: Readings | None) -> Loading:
    """The tests in which a map must follow the posterior: the gauge in four directions, and the specimen's own."""
    gauge = population.gauge
    probes = gauge.loading(gauge.stretch ** np.array([[0.5], [1]]), np.radians([0, 45, 90, 135]))
    if readings is None:
        return probes
    own = readings.loading.take(np.linspace(0, len(readings) - 1, 24).astype(int))
    return Loading(*map(np.concatenate, zip(probes, own, strict=True)))


def largest_gap(a: Array, b: Array) -> float:
    """The largest Kolmogorov-Smirnov distance between matching columns that vary."""
    both = np.concatenate([a, b])
    steps = np.where(np.argsort(both[:, np.ptp(both, axis=0) > 1e-9], axis=0) < len(a), 1 / len(a), -1 / len(b))
    return float(np.abs(steps.cumsum(0)).max(initial=0))
