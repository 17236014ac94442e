"""Posterior draws for a standard normal prior, by sequential Monte Carlo.

Particles start from the prior and meet the likelihood a little at a time, so every mode keeps its weight. Their
moves are Crank-Nicolson steps around a Gaussian fitted to them, which cost no gradients and do not shrink with the
dimension. Islands of particles never exchange members, so their disagreement measures the error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elastin.inference.charts import UNSCALED, Chart, Scale
from elastin.support import Array, ConvergenceError, progress

ISLANDS = 16
PARTICLES = (2048, 4096, 8192, 16384)
"""Further swarms join the first where moves cannot cross between modes, so that only more particles help."""
MOST_STAGES, MOST_ROUNDS, MOST_MOVES = 60, 12, 40
STALLED = 1.15
"""Moving stops when two rounds raise the effective draws by less than this factor."""
_IMPOSSIBLE = -1e300


@dataclass(frozen=True)
class Diagnostics:
    """`effective_draws` is the least, and `r_hat` across islands the largest, over values and likelihood.

    Each follows from the other: 800 effective draws give an R-hat of 1.01.
    """

    effective_draws: float
    r_hat: float
    acceptance: float
    stages: int
    evaluations: int


class _Particles:
    def __init__(
        self, log_likelihood: Callable[[Array], Array], start: Array, scale: Scale, rng: np.random.Generator
    ) -> None:
        self.log_likelihood, self.scale, self.rng = log_likelihood, scale, rng
        self.power, self.step, self.acceptance, self.stages, self.evaluations = 0.0, 0.8, 1.0, 0, 0
        self.position, self.value = start, self._value(start)

    def _value(self, position: Array) -> Array:
        self.evaluations += len(position)
        return np.nan_to_num(self.log_likelihood(position), nan=_IMPOSSIBLE, neginf=_IMPOSSIBLE).clip(_IMPOSSIBLE)

    def temper(self) -> None:
        """Raises the likelihood's power as far as half of the particles survive, and resamples each island."""
        from scipy.optimize import brentq  # late, since every loaded model needs `Diagnostics`

        values, self.stages = self.value.reshape(ISLANDS, -1), self.stages + 1
        if (values.max(1) == _IMPOSSIBLE).any() or self.stages > MOST_STAGES:
            raise ConvergenceError(
                "The sampler failed to reach the observation from the population's laws. Check its values and units."
            )

        def weights(rise: float) -> Array:
            raw = np.exp(rise * (values - values.max(1, keepdims=True))) * (values > _IMPOSSIBLE)
            return raw / raw.sum(1, keepdims=True)

        def surplus(log_rise: float) -> float:
            return float((1 / (weights(np.exp(log_rise)) ** 2).sum(1)).sum() - (values > _IMPOSSIBLE).sum() / 2)

        rest = np.log(1 - self.power)
        log_rise = rest if surplus(rest) >= 0 else brentq(surplus, -740, rest)
        self.power = 1.0 if log_rise == rest else self.power + np.exp(log_rise)
        each = values.shape[1]
        edges = (weights(np.exp(log_rise)).cumsum(1) + np.arange(ISLANDS)[:, None]).ravel()
        pointers = (np.arange(values.size) + self.rng.random(ISLANDS).repeat(each)) / each
        survivors = np.searchsorted(edges, pointers).clip(0, values.size - 1)
        self.position, self.value = self.position[survivors], self.value[survivors]

    def wander(self, distance: float) -> None:
        """Moves until the particles have travelled `distance`, in squared standard deviations."""
        chart = Chart(self.position, self.scale)
        white = chart.white(self.position)
        count, prior = len(white), chart.position(white)[1]
        for _ in range(MOST_MOVES):
            step = np.minimum(self.step * self.rng.lognormal(0, 0.6, (count, 1)), 1)
            proposal = np.sqrt(1 - step**2) * white + step * self.rng.standard_normal(white.shape, np.float32)
            position, proposed_prior = chart.position(proposal)
            value = self._value(position)
            gain = self.power * (value - self.value) + proposed_prior - prior
            moved = gain > -self.rng.exponential(size=count)
            white[moved], self.position[moved], self.value[moved] = proposal[moved], position[moved], value[moved]
            prior[moved] = proposed_prior[moved]
            self.acceptance = float(moved.mean())
            self.step = min(self.step * np.exp(1.5 * (self.acceptance - 0.35)), 1.5)
            if (distance := distance - np.mean(moved * 2 * (1 - np.sqrt(1 - step[:, 0] ** 2)))) <= 0:
                break


def sample_posterior(
    log_likelihood: Callable[[Array], Array],
    size: int,
    rng: np.random.Generator,
    effective: int = 1000,
    scale: Scale = UNSCALED,
    meaning: Callable[[Array], Array] = np.asarray,
) -> tuple[Array, Diagnostics]:
    """Draws (rounds, particles, values) that are worth at least `effective` independent ones.

    `log_likelihood` maps points (n, size) to values (n,). The draws are the points' `meaning`, and only that need
    mix: peaks that mean the same may keep their particles.
    """
    with progress("Sampling the posterior", None):
        swarms, spent = list[Array](), 0
        for count in PARTICLES:
            particles = _Particles(log_likelihood, rng.standard_normal((count, size)), scale, rng)
            while particles.power < 1:
                particles.temper()
                particles.wander(1.0)
            rounds, worth = list[Array](), list[float]()
            while len(rounds) < 3 or (len(rounds) < MOST_ROUNDS and worth[-1] > STALLED * worth[-3]):
                particles.wander(1.5)
                rounds.append(np.column_stack([meaning(particles.position), particles.value]))
                draws = _pooled([*swarms, np.array(rounds[len(rounds) // 3 :])])
                found = Diagnostics(
                    *_mixing(draws), particles.acceptance, particles.stages, spent + particles.evaluations
                )
                if found.effective_draws >= effective:
                    return draws[..., :-1], found
                worth.append(found.effective_draws)
            swarms.append(np.array(rounds[len(rounds) // 3 :]))
            spent = found.evaluations
            if worth[-1] * sum(PARTICLES) / draws.shape[1] < effective:
                break
    raise ConvergenceError(
        f"The sampler failed: {found.effective_draws:.0f} effective draws of {effective}, R-hat {found.r_hat:.3f}. "
        "The observation fits distant laws alike, or is far more precise than the population's laws can follow. "
        "Check its units and any stated error, accept fewer --effective-draws, or fit the specimen on its own."
    )


def _pooled(swarms: list[Array]) -> Array:
    """The last rounds of independent swarms as one, with their islands joined in turn."""
    rounds, width = min(map(len, swarms)), swarms[0].shape[-1]
    islands = [swarm[-rounds:].reshape(rounds, ISLANDS, -1, width) for swarm in swarms]
    return np.concatenate(islands, axis=2).reshape(rounds, -1, width)


def _mixing(draws: Array) -> tuple[float, float]:
    """The effective number of draws and the nested R-hat, both from the scatter of the islands' means."""
    draws = draws[..., np.ptp(draws, axis=(0, 1)) > 0]
    islands = draws.mean(0).reshape(ISLANDS, -1, draws.shape[-1]).mean(1)
    scatter = (islands.var(0, ddof=1) / draws.var((0, 1))).max()
    return float(ISLANDS / scatter), float(np.sqrt(1 + scatter))
