"""A generator fitted to posterior draws, and checked against them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from elastin.measurements.readings import Readings
from elastin.mechanics.compiled import in_batches
from elastin.mechanics.loading import Loading
from elastin.mechanics.readings import all_readings
from elastin.population import spread
from elastin.population.bend import Bend, straightened
from elastin.population.generator import Generator, matrix_power
from elastin.population.likelihood import LAWS_AT_ONCE, residuals
from elastin.population.observations import FunctionOfLaw
from elastin.population.population import Population
from elastin.support import Array, ConvergenceError

FITTED_DRAWS, CHECK_DRAWS = 8192, 2000
WIDEST = 1.1
CLOSE_MAP, FAIR_MAP, USABLE_MAP = 0.08, 0.15, 0.25
"""Gaps between distribution functions: to do without a network at, to stop training at, and to fail above."""


class Map(NamedTuple):
    """`gap` and `widening` are explained in `Evidence`."""

    generator: Generator
    gap: float
    widening: float


def fitted_map(
    population: Population,
    parameters: Array,
    mirror: int | None,
    readings: Readings | None,
    functions: list[FunctionOfLaw],
    rng: np.random.Generator,
) -> Map:
    """Follows `folded` draws in stress and in the observed `functions`. `mirror` is an angle of unknown sign."""
    probes = _probes(population, readings)

    def stresses(parameters: Array) -> Array:
        laws = population.laws(folded(parameters, mirror))
        observed = [in_batches(partial(residuals, term), LAWS_AT_ONCE, parameters, laws) for term in functions]
        return np.hstack([population.misfit.transform(all_readings(laws, probes)), *observed])

    parameters = parameters[np.linspace(0, len(parameters) - 1, min(len(parameters), FITTED_DRAWS)).astype(int)]
    posterior, tried = stresses(parameters), list[Map]()
    widths = _widths(posterior)
    for generator in _maps(parameters, posterior, rng):
        drawn = stresses(generator.parameters(generator.noise(CHECK_DRAWS, rng)))
        widening = _widths(drawn) / widths
        # The gap hardly feels a band's width, which is what shows that a plain Gaussian blurs a ridge.
        if generator.bend is None and generator.network is None and (widening > WIDEST).any():
            continue
        gap = largest_gap(drawn, posterior)
        tried.append(Map(replace(generator, mirror=mirror), gap, float(np.nanmedian(widening))))
        best = min(tried, key=lambda own: own.gap)
        if best.gap <= (CLOSE_MAP if generator.network is None else FAIR_MAP):
            break
    if best.gap > USABLE_MAP:
        raise ConvergenceError(
            f"The posterior was sampled, but no map follows it: their distributions differ by {best.gap:.2f}. "
            "Condition on more points, or state a larger error for the observation."
        )
    return best


def _maps(parameters: Array, stresses: Array, rng: np.random.Generator) -> Iterator[Generator]:
    """From the cheapest to the most pliant. Where draws have two peaks, fewer straightened directions serve better."""
    standard = (stresses - stresses.mean(0)) / (stresses.std(0) + 1e-12)

    def gaussian(draws: Array, bend: Bend | None = None) -> Generator:
        root = matrix_power(np.atleast_2d(np.cov(draws.T)), 0.5)
        return Generator(draws.mean(0)[None], np.zeros(0), root, np.zeros(1), 0.0, bend=bend)

    def networks(draws: Array, bend: Bend | None = None) -> Iterator[Generator]:
        offsets = draws - draws.mean(0)
        slopes = np.linalg.lstsq(offsets, standard)[0]
        return spread.with_maps(gaussian(draws, bend), offsets, slopes @ slopes.T, rng)

    yield gaussian(parameters)
    yield gaussian(*straightened(parameters, standard, 6))
    yield next(networks(*straightened(parameters, standard, 3)))
    yield from networks(parameters)


def _widths(stresses: Array) -> Array:
    """Of the 90 % bands, and never zero."""
    return np.ptp(np.quantile(stresses, [0.05, 0.95], axis=0), axis=0) + 1e-9


def folded(parameters: Array, mirror: int | None) -> Array:
    """With the unsigned angle in the first quadrant, so that its mirror images count as one."""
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
