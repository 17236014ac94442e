"""Conditioning a population on a new specimen.

The posterior is sampled in the generator's Gaussian space, where the prior is N(0, I). The result's own map is a
generator of the same kind, fitted to those draws and checked against them.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from elastin.inference.tempering import sample_posterior
from elastin.measurements.readings import CELLS, Readings
from elastin.measurements.tests import Tests
from elastin.mechanics.compiled import in_batches
from elastin.mechanics.loading import IMPOSED, Loading
from elastin.mechanics.readings import all_readings
from elastin.population import spread
from elastin.population.evidence import GOOD_MAP, Evidence
from elastin.population.generator import Generator, Latent, matrix_power
from elastin.population.likelihood import Curves, Term, log_likelihood
from elastin.population.observations import FunctionOfLaw, Observation, joined, usable
from elastin.population.population import Population
from elastin.population.symmetry import hides_sign
from elastin.support import Array, ConvergenceError, InputError, random

LAWS_AT_ONCE, CHECK_DRAWS = 512, 1000
USABLE_MAP = 0.25
"""The largest gap between the map's and the posterior's distribution functions that is not a failure."""


def new_specimen(population: Population, tests: Tests) -> tuple[Population, Readings]:
    """The population of the group that the one specimen in `tests` belongs to, and its thinned readings."""
    if len(tests.specimens) > 1:
        raise InputError(
            f"{', '.join(tests.sources)}: holds {len(tests.specimens)} specimens "
            f"({', '.join(tests.specimens.index[:3])}), but conditioning describes one. "
            "Choose it with --specimen, or with tests.select(name)."
        )
    own = tests.specimens.iloc[0]
    known = {name: own[name] for name in population.dependence.design.levels if own.get(name)}
    # Averaging over a longer stretch of a curve is harmless where the misfit is larger than its bias.
    cells = CELLS if population.misfit.size < 0.1 else CELLS // 3
    readings = usable(population.compatible(tests).readings, population.ansatz.prestretch).thinned(cells)
    return population if population.evidence else population.given(**known), readings


def condition(
    population: Population, new: list[Observation], names: list[str], seed: int, effective: int
) -> Population:
    rng, earlier = random(seed, 2), population.evidence
    prior, observations = (
        (earlier.prior, (*earlier.observations, *new)) if earlier else (population.generator, tuple(new))
    )
    parts = [observation for observation in observations if isinstance(observation, Readings)]
    readings = joined(parts) if parts else None
    terms: list[Term] = [o for o in observations if not isinstance(o, Readings)]
    if readings is not None:
        ansatz = population.ansatz
        relax = bool((ansatz.families or ansatz.prestretch) and (readings.loading.load_axis != IMPOSED).any())
        terms.append(Curves.of(readings, population.misfit, relax))

    # The sign of the angle stays a coin's toss unless something observed could depend on it.
    blind = (readings is None or hides_sign(readings)) and not any(isinstance(o, FunctionOfLaw) for o in terms)
    sampled = replace(prior, mirror=None) if blind else prior

    def in_gaussian_space(z: Array) -> Array:
        parameters = sampled.parameters(Latent.split(z))
        return in_batches(partial(log_likelihood, terms), LAWS_AT_ONCE, parameters, population.laws(parameters))

    z, diagnostics = sample_posterior(in_gaussian_space, prior.latent_size, rng, effective)
    parameters = sampled.parameters(Latent.split(z.reshape(-1, z.shape[-1])))

    generator, gap = _fitted_map(population, parameters, _probes(population, readings), rng)
    generator = replace(generator, mirror=prior.mirror if blind else None)

    distance, misfit = 0.0, 0.0
    if readings is not None:
        distance, misfit = _strangeness(population, prior, parameters, readings, rng)
    specimens = tuple(dict.fromkeys([*(earlier.specimens if earlier else ()), *names]))
    evidence = Evidence(prior, observations, diagnostics, gap, distance, misfit, seed, specimens)
    return replace(population, generator=generator, evidence=evidence)


def _probes(population: Population, readings: Readings | None) -> Loading:
    """The tests in which a map must follow the posterior: the gauge in four directions, and the specimen's own."""
    gauge = population.gauge
    probes = gauge.loading(gauge.stretch ** np.array([[0.5], [1]]), np.radians([0, 45, 90, 135]))
    if readings is None:
        return probes
    own = readings.loading.take(np.linspace(0, len(readings) - 1, 24).astype(int))
    return Loading(*map(np.concatenate, zip(probes, own, strict=True)))


def _fitted_map(
    population: Population, parameters: Array, probes: Loading, rng: np.random.Generator
) -> tuple[Generator, float]:
    """A generator for the draws, and its largest gap from them over the stresses at `probes`."""

    def stresses(parameters: Array) -> Array:
        return population.misfit.transform(all_readings(population.laws(parameters), probes))

    def gap(generator: Generator) -> float:
        return largest_gap(stresses(generator.parameters(generator.noise(CHECK_DRAWS, rng))), posterior)

    checked = parameters[np.linspace(0, len(parameters) - 1, 2 * CHECK_DRAWS).astype(int)]
    posterior, mean = stresses(checked), parameters.mean(0)
    root = matrix_power(np.atleast_2d(np.cov(parameters.T)), 0.5)
    candidates = [Generator(mean[None], np.zeros(0), root, np.zeros(1), 0.0)]
    gaps = [gap(candidates[0])]
    if gaps[0] > GOOD_MAP:
        slopes = np.linalg.lstsq(checked - mean, (posterior - posterior.mean(0)) / (posterior.std(0) + 1e-12))[0]
        candidates.append(spread.with_map(candidates[0], parameters - mean, slopes @ slopes.T, rng))
        gaps.append(gap(candidates[1]))
    if min(gaps) > USABLE_MAP:
        raise ConvergenceError(
            f"The posterior was sampled, but no map follows it: their distributions differ by {min(gaps):.2f}. "
            "Condition on more points, or state a larger error for the observation."
        )
    return candidates[int(np.argmin(gaps))], min(gaps)


def largest_gap(a: Array, b: Array) -> float:
    """The largest Kolmogorov-Smirnov distance between matching columns that vary."""
    both = np.concatenate([a, b])
    steps = np.where(np.argsort(both[:, np.ptp(both, axis=0) > 1e-9], axis=0) < len(a), 1 / len(a), -1 / len(b))
    return float(np.abs(steps.cumsum(0)).max(initial=0))


def _strangeness(
    population: Population, prior: Generator, posterior: Array, readings: Readings, rng: np.random.Generator
) -> tuple[float, float]:
    """How far the specimen lies from the population, and how much worse than usual its laws fit it."""
    misfit = population.misfit
    drawn = all_readings(population.laws(prior.parameters(prior.noise(400, rng))), readings.loading)
    everything = misfit.transform(np.vstack([readings.stress, misfit.perturb(drawn, readings, rng)]))
    # The level of the loaded half of each trace, and of all of them.
    side = np.sign(readings.stress) * (np.abs(readings.stress) >= np.abs(readings.stress).max() / 4)
    levels = everything @ np.column_stack(
        [side, side[:, None] * (readings.trace[:, None] == np.unique(readings.trace[side != 0]))]
    )
    low, middle, high = np.quantile(levels[1:], [0.025, 0.5, 0.975], axis=0)
    distance = 1.96 * np.maximum((levels[0] - middle) / (high - middle), (middle - levels[0]) / (middle - low))

    fitted = all_readings(population.laws(posterior[-48:]), readings.loading)
    residuals = misfit.expectation(readings)(fitted) - everything[0]
    return float(distance.max()), float(np.sqrt(np.mean(residuals**2 / misfit.covariance(readings).diagonal())))
