"""Markov chains from the MAP: BlackJAX's kernels, tuned together and run until they can be trusted.

Warm-up and sampling are the same short compiled block, called many times. The chains share one dense metric and one
step size, so each of them needs only a short warm-up.
"""

from dataclasses import dataclass, replace
from functools import partial

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.base import array_stats

from elastin.inference.modes import Density, Modes
from elastin.support import Array, progress

CHAINS, BLOCK = 4, 50
LEAST_EFFECTIVE, LARGEST_R_HAT = 400, 1.01
ACCEPTANCE = {"nuts": (0.9, 0.98, 0.997), "metropolis": (0.25,)}
"""What the step size is tuned for. After a divergence, sampling starts again with the next."""
WINDOWS = (1, 1, 2, 2)
"""Blocks of warm-up between estimates of the metric."""
MOST_DOUBLINGS = 3
METROPOLIS_STEPS = 40
"""Proposals for each draw that is kept."""


@dataclass(frozen=True, eq=False)
class Chains:
    """`draws` (chains, draws, size), with `statistics` (chains, draws) under ArviZ's names."""

    method: str
    draws: Array
    statistics: dict[str, Array]
    r_hat: Array
    bulk: Array
    tail: Array

    @classmethod
    def of(cls, method: str, draws: Array, statistics: dict[str, Array]) -> "Chains":
        series = np.moveaxis(draws, -1, 0)
        with np.errstate(all="ignore"):  # a chain that never moved gives NaN, which fails below
            bulk, tail = array_stats.ess(series), array_stats.ess(series, method="tail", prob=(0.05, 0.95))
            return cls(method, draws, statistics, array_stats.rhat(series), bulk, tail)

    @property
    def divergences(self) -> int:
        return int(self.statistics["diverging"].sum())

    @property
    def faults(self) -> list[str]:
        """Why the draws cannot be trusted. Empty if they can."""
        checks = {
            f"R-hat is {self.r_hat.max():.3f}, above {LARGEST_R_HAT}": self.r_hat.max() <= LARGEST_R_HAT,
            f"bulk ESS is {self.bulk.min():.0f}, below {LEAST_EFFECTIVE}": self.bulk.min() >= LEAST_EFFECTIVE,
            f"tail ESS is {self.tail.min():.0f}, below {LEAST_EFFECTIVE}": self.tail.min() >= LEAST_EFFECTIVE,
            f"{self.divergences} transitions diverged": not self.divergences,
        }
        return [fault for fault, passed in checks.items() if not passed]


@partial(jax.jit, static_argnums=0)
def _block(
    method: str, density: Density, seed: Array, start: Array, metric: Array, step: Array, target: Array, gain: Array
) -> tuple[Array, dict[str, Array]]:
    """BLOCK draws of one chain. With a `gain`, the step size moves towards the `target` acceptance."""

    def nuts(key: Array, state: Array, step: Array) -> tuple[Array, dict[str, Array]]:
        state, info = blackjax.nuts(density, step, metric).step(key, state)
        found = {"diverging": info.is_divergent, "n_steps": info.num_integration_steps, "energy": info.energy}
        return state, {"acceptance_rate": info.acceptance_rate, **found}

    def metropolis(key: Array, state: Array, step: Array) -> tuple[Array, dict[str, Array]]:
        walk = blackjax.normal_random_walk(density, step * jnp.linalg.cholesky(metric))
        state, info = jax.lax.scan(lambda s, k: walk.step(k, s), state, jax.random.split(key, METROPOLIS_STEPS))
        return state, {"acceptance_rate": info.acceptance_rate.mean(), "diverging": jnp.array(False)}

    def draw(carry: Array, key: Array) -> tuple[Array, tuple[Array, dict[str, Array]]]:
        state, step = carry
        state, found = (nuts if method == "nuts" else metropolis)(key, state, step)
        tuned = step * jnp.exp(gain * (jnp.nan_to_num(found["acceptance_rate"]) - target))
        return (state, tuned), (state.position, {**found, "lp": state.logdensity, "step_size": step})

    state = (blackjax.nuts if method == "nuts" else blackjax.additive_step_random_walk).init(start, density)
    return jax.lax.scan(draw, (state, step), jax.random.split(jax.random.key(seed), BLOCK))[1]


@dataclass
class _Walkers:
    method: str
    density: Density
    rng: np.random.Generator
    positions: Array
    metric: Array
    target: float
    step: float = 0.3

    def advance(self, blocks: int, gain: float = 0.0) -> tuple[Array, dict[str, Array]]:
        chains = []
        for position in self.positions:
            parts, step = [], self.step
            for seed in self.rng.integers(2**62, size=blocks):
                found = _block(self.method, self.density, seed, position, self.metric, step, self.target, gain)
                parts.append(jax.device_get(found))
                position, step = parts[-1][0][-1], float(parts[-1][1]["step_size"][-1])
            chains.append(jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts))
        draws, statistics = jax.tree.map(lambda *arrays: np.stack(arrays), *chains)
        self.positions = draws[:, -1]
        self.step = float(np.exp(np.log(statistics["step_size"][:, BLOCK // 2 :]).mean()))
        return draws, statistics

    def warm_up(self) -> None:
        for blocks in WINDOWS:
            draws, _ = self.advance(blocks, gain=1.0)
            spread = (draws - draws.mean(1, keepdims=True)).reshape(-1, draws.shape[-1])
            self.metric = (spread.T @ spread + 10 * self.metric) / (len(spread) + 10)
        self.advance(2, gain=0.5)


def run_chains(
    density: Density,
    modes: Modes,
    rng: np.random.Generator,
    *,
    method: str = "nuts",
    draws: int = 1000,
    persist: bool = True,
) -> Chains:
    """At least `draws` for each chain; see `Chains.faults`. Without `persist`, the first attempt is the result.

    Chains start at the MAP and at its rivals, so that a second mode shows in R-hat instead of being missed.
    """
    starts = modes.points[np.arange(CHAINS) % len(modes.points)]
    with jax.enable_x64(True), progress("Sampling the posterior", None):
        walkers = _Walkers(method, jax.device_put(density), rng, starts, modes.covariance, 0.0)
        for target in ACCEPTANCE[method]:
            walkers = replace(walkers, target=target)
            walkers.warm_up()
            chains = Chains.of(method, *walkers.advance(-(-draws // BLOCK)))
            for _ in range(MOST_DOUBLINGS if persist else 0):
                if chains.divergences or not chains.faults:
                    break
                so_far, more = (chains.draws, chains.statistics), walkers.advance(chains.draws.shape[1] // BLOCK)
                chains = Chains.of(method, *jax.tree.map(lambda *parts: np.concatenate(parts, 1), so_far, more))
            if not (persist and chains.divergences):
                break
    return chains
