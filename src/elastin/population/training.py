"""Denoising score matching, for a population's specimens or for posterior draws."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from elastin.measurements.readings import average
from elastin.mechanics.compiled import precise
from elastin.population.score import Network, untrained, velocity
from elastin.support import Array, progress

BATCH, STEPS_PER_CHECK, MOST_CHECKS, PATIENCE = 128, 100, 60, 8
CHECK_SIZE = 8192
DISTILLING_STEPS = (2000, 4000, 8000)
HELD_OUT = 5
"""One subject in this many."""
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(4e-3))


class Batch(NamedTuple):
    clean: Array
    noise: Array
    time: Array


class Trained(NamedTuple):
    """`network` is None if nothing beat the Gaussian on the held-out subjects; `gain` is the share of loss saved."""

    network: Network | None
    steps: int
    gain: float


def held_out(subject: Array, stiffness: Array, rng: np.random.Generator) -> Array:
    """A mask over specimens that takes subjects whole, evenly from soft to stiff so that the rest keeps its shape."""
    ranked = np.argsort(average(stiffness, subject))
    return np.isin(subject, ranked[rng.integers(HELD_OUT) :: HELD_OUT])


def train(points: Array, blur: Array, emphasis: Array, subject: Array, rng: np.random.Generator) -> Trained:
    """Learns the law of `points` + N(0, blur blur^T), which has zero mean and unit covariance.

    `emphasis` weights the loss by direction. It moves no optimum, but spends the network on what changes stress.
    """
    leading = np.linalg.eigh(emphasis)[1][:, -1]
    held = held_out(subject, points @ leading * np.sign(leading[np.abs(leading).argmax()]), rng)
    emphasis = emphasis.astype(np.float32)

    def batch(rows: Array) -> Batch:
        shape = (*rows.shape, points.shape[1])
        clean = points[rows].astype(np.float32) + rng.standard_normal(shape, np.float32) @ blur.T.astype(np.float32)
        return _noised(clean, rng)

    checked = np.resize(np.flatnonzero(held), CHECK_SIZE)
    check, group = batch(checked), np.unique(subject[checked], return_inverse=True)[1]

    def losses(network: Network) -> Array:
        return np.bincount(group, np.asarray(_losses(network, check, emphasis))) / np.bincount(group)

    with precise(), progress("Learning the score", None):
        network = untrained(points.shape[1], rng)
        state, gaussian = (network, network, _OPTIMISER.init(network)), losses(network)
        best, lowest, best_round = network, gaussian, 0
        for round_ in range(1, MOST_CHECKS + 1):
            state = _advance(state, batch(rng.choice(np.flatnonzero(~held), (STEPS_PER_CHECK, BATCH))), emphasis)
            if (now := losses(state[1])).mean() < lowest.mean():
                best, lowest, best_round = state[1], now, round_
            elif round_ - best_round >= PATIENCE:
                break
    saved = gaussian - lowest
    if saved.mean() <= saved.std(ddof=1) / np.sqrt(len(saved)):
        return Trained(None, 0, 0.0)
    return Trained(Network(*map(np.asarray, best)), best_round * STEPS_PER_CHECK, float(saved.mean() / gaussian.mean()))


def distil(points: Array, emphasis: Array, rng: np.random.Generator) -> Iterator[Network]:
    """As `train`, for thousands of draws, of which none are held out. Yields ever longer trained networks."""
    points, emphasis = points.astype(np.float32), emphasis.astype(np.float32)
    network = untrained(points.shape[1], rng)
    with precise():
        state = (network, network, _OPTIMISER.init(network))
    for steps in DISTILLING_STEPS:
        with precise(), progress("Learning the map", None):
            for _ in range(steps // STEPS_PER_CHECK):
                half = _noised(rng.choice(points, (STEPS_PER_CHECK, BATCH // 2)), rng)
                # Opposite noises cancel the part of the gradient's error that dominates at short times.
                pairs = zip(half, half._replace(noise=-half.noise), strict=True)
                state = _advance(state, Batch(*(np.concatenate(pair, axis=1) for pair in pairs)), emphasis)
        yield Network(*map(np.asarray, state[1]))


def _noised(clean: Array, rng: np.random.Generator) -> Batch:
    noise = rng.standard_normal(clean.shape, np.float32)
    return Batch(clean, noise, np.pi / 2 * rng.random(clean.shape[:-1], np.float32) ** 1.5)


@jax.jit
def _losses(network: Network, batch: Batch, emphasis: Array) -> Array:
    cos, sin = jnp.cos(batch.time)[:, None], jnp.sin(batch.time)[:, None]
    error = velocity(network, cos * batch.clean + sin * batch.noise, batch.time) - (
        cos * batch.noise - sin * batch.clean
    )
    return (error @ emphasis * error).sum(-1)


@jax.jit
def _advance(state: tuple[Network, Network, Any], batches: Batch, emphasis: Array) -> tuple[Network, Network, Any]:
    """Steps of Adam, and a running average of the weights, which is the network that gets used."""

    def step(state: tuple[Network, Network, Any], batch: Batch) -> tuple[tuple[Network, Network, Any], None]:
        network, smoothed, memory = state
        gradient = jax.grad(lambda network: _losses(network, batch, emphasis).mean())(network)
        update, memory = _OPTIMISER.update(gradient, memory)
        network = optax.apply_updates(network, update)
        return (network, optax.incremental_update(network, smoothed, 0.005), memory), None

    return jax.lax.scan(step, state, batches)[0]
