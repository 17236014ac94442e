"""From fitted specimens to a generator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elastin.measurements.readings import Readings
from elastin.mechanics.readings import all_readings
from elastin.population.ansatz import build
from elastin.population.descent import Fit
from elastin.population.generator import Generator, matrix_power
from elastin.population.misfit import Misfit
from elastin.population.score import Network, by_flow
from elastin.support import Array

SHRINKAGE = 22.0
"""With this many specimens, the prior's correlations make up half of the population's covariance."""
MOMENT_DRAWS = 8192
FEWEST_FOR_SCORE = 40
"""With fewer subjects, the held-out fifth is too small to tell whether a learned score helps."""


class Cloud(NamedTuple):
    """Parameters about their mean, to be blurred by a Gaussian of covariance `blur`.

    `metric` gives the mean square change of log stress for a change of parameters.
    """

    offsets: Array
    blur: Array
    metric: Array

    @property
    def covariance(self) -> Array:
        return self.offsets.T @ self.offsets / len(self.offsets) + self.blur


def shrunk(offsets: Array, variance: Array, metric: Array, fit: Fit) -> Cloud:
    """Few specimens span few directions. This lends them the prior's others, at the same spread of stress.

    Overall stiffness and toe length, in which specimens differ most, keep their own scatter, and all other
    directions share the rest. `variance` is each parameter's, free of the bias that fitting the mean leaves.
    """
    offsets = offsets * np.sqrt(variance.sum() / ((offsets**2).mean(0).sum() + 1e-300))
    scatter, prior = offsets.T @ offsets / len(offsets), fit.covariance
    main = np.column_stack([fit.ansatz.column("by_stress"), fit.ansatz.column("by_strain")])
    along = main @ np.linalg.pinv(main.T @ metric @ main, rtol=1e-6) @ main.T @ metric
    across = np.eye(len(metric)) - along

    def lent(part: Array) -> Array:
        """The prior's covariance in these directions, at the specimens' spread of stress in them."""
        seen, expected = (np.trace(metric @ part @ covariance @ part.T) for covariance in (scatter, prior))
        return (seen + 1e-10) / (expected + 1e-6) * part @ prior @ part.T

    # Two specimens lie on a line, which would leave no variation at all in one of the two main directions.
    main_share = 1 / (1 + (len(offsets) - 1) ** 2)
    blur = (1 - main_share) * along @ scatter @ along.T + main_share * lent(along) + lent(across)
    share = 1 / (1 + (len(offsets) / SHRINKAGE) ** 2)
    return Cloud(np.sqrt(1 - share) * offsets, share * blur, metric)


def stress_metric(readings: Readings, predicted: Array, jacobian: Array) -> Array:
    relative = jacobian / np.hypot(predicted, 0.05 * readings.peak[readings.specimen])[:, None]
    return relative.T @ relative / len(relative)


def one_fit(
    fit: Fit, readings: Readings, predicted: Array, jacobian: Array, misfit: Misfit, rng: np.random.Generator
) -> Array:
    """The covariance of a single specimen's parameters, by Laplace's approximation.

    What the tests leave open is narrowed until that approximation holds, or draws would miss the data.
    """
    slopes = jacobian * misfit.slope(predicted)[:, None]
    information = slopes.T @ np.linalg.solve(misfit.covariance(readings), slopes)
    noise = rng.standard_normal((128, len(fit.mean)))
    for narrowing in 2.0 ** np.arange(16):
        covariance = np.linalg.inv(information + narrowing * np.linalg.inv(fit.ansatz.prior_covariance()))
        offsets = noise @ matrix_power(covariance, 0.5)
        drawn = all_readings(build(fit.ansatz, fit.shared, fit.own + offsets), readings.loading)
        linear = offsets @ slopes.T
        if np.linalg.norm(misfit.transform(drawn) - misfit.transform(predicted) - linear) < 0.5 * np.linalg.norm(
            linear
        ):
            break
    return covariance


def with_score(
    generator: Generator, cloud: Cloud, subject: Array, rng: np.random.Generator
) -> tuple[Generator, int, float]:
    """The generator with a learned residual score if one helps, its training steps and its held-out gain."""
    from elastin.population.training import train

    whiten = np.linalg.inv(generator.root)
    blur, emphasis = whiten @ matrix_power(cloud.blur, 0.5), _emphasis(generator, cloud.metric)
    network, steps, gain = train(cloud.offsets @ whiten.T, blur, emphasis, subject, rng)
    return generator if network is None else _with_network(generator, network, rng), steps, gain


def with_maps(generator: Generator, offsets: Array, metric: Array, rng: np.random.Generator) -> Iterator[Generator]:
    """The generator with ever better networks for posterior draws, given as `offsets` from its mean."""
    from elastin.population.training import distil

    for network in distil(offsets @ np.linalg.inv(generator.root).T, _emphasis(generator, metric), rng):
        yield _with_network(generator, network, rng)


def _emphasis(generator: Generator, metric: Array) -> Array:
    """Weights for the whitened directions: mostly by how much they change stress."""
    weights = matrix_power(generator.root.T @ metric @ generator.root, 0.5)
    return weights / np.trace(weights) + 0.1 * np.eye(generator.size) / generator.size


def _with_network(generator: Generator, network: Network, rng: np.random.Generator) -> Generator:
    """A network is imperfect, so the mean and covariance are set back to the data's."""
    # Noise with exactly the right first two moments leaves little sampling error in those of its image.
    half = rng.standard_normal((MOMENT_DRAWS // 2, generator.size))
    half = half @ matrix_power(half.T @ half / len(half), -0.5)
    x = by_flow(network, np.concatenate([half, -half]))
    root = generator.root @ matrix_power(np.atleast_2d(np.cov(x.T)), -0.5)
    return replace(generator, network=network, root=root, means=generator.means - root @ x.mean(0))
