"""Conditioning a population on a new specimen.

The posterior is sampled in the generator's Gaussian space, where the prior is N(0, I). The result's own map is a
generator of the same kind, fitted to those draws and checked against them.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from elastin.inference.charts import Scale
from elastin.inference.tempering import sample_posterior
from elastin.measurements.readings import CELLS, Readings
from elastin.measurements.tests import Tests
from elastin.mechanics.compiled import in_batches
from elastin.mechanics.loading import IMPOSED
from elastin.mechanics.readings import all_readings
from elastin.population.evidence import Evidence
from elastin.population.generator import Generator, Latent
from elastin.population.likelihood import LAWS_AT_ONCE, Curves, Term, log_likelihood
from elastin.population.observations import FunctionOfLaw, Observation, joined, usable
from elastin.population.population import Population
from elastin.population.posterior_map import fitted_map, folded
from elastin.population.symmetry import hides_sign
from elastin.support import Array, InputError, random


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
    functions = [term for term in terms if isinstance(term, FunctionOfLaw)]
    blind = (readings is None or hides_sign(readings)) and not functions
    sampled, mirror = (replace(prior, mirror=None), prior.mirror) if blind else (prior, None)

    def in_gaussian_space(z: Array) -> Array:
        parameters = sampled.parameters(Latent.split(z))
        return in_batches(partial(log_likelihood, terms), LAWS_AT_ONCE, parameters, population.laws(parameters))

    def meaning(z: Array) -> Array:
        return folded(sampled.parameters(Latent.split(z)), mirror)

    width = Scale(int(Latent.split(np.arange(prior.latent_size)).width), prior.width_error)
    draws, diagnostics = sample_posterior(in_gaussian_space, prior.latent_size, rng, effective, width, meaning)
    parameters = draws.reshape(-1, prior.size)
    generator, gap, widening = fitted_map(population, parameters, mirror, readings, functions, rng)

    distance, misfit = 0.0, 0.0
    if readings is not None:
        distance, misfit = _strangeness(population, prior, parameters, readings, rng)
    specimens = tuple(dict.fromkeys([*(earlier.specimens if earlier else ()), *names]))
    evidence = Evidence(prior, observations, diagnostics, gap, distance, misfit, seed, specimens, widening)
    return replace(population, generator=generator, evidence=evidence)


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
