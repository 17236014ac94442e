"""Score-based diffusion in whitened coordinates.

The forward process is Ornstein-Uhlenbeck, written with an angle t from 0 to pi/2 so that it ends in pure noise:
x_t = cos t x + sin t noise. The score is a standard Gaussian's plus a residual, -x_t - cot t v(x_t, t), and the
network v is also the velocity of the probability-flow ODE. Where v is zero, both samplers are exact.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elastin.population.arrays import on_rows, repeated
from elastin.support import Array, namespace

WIDTH, FLOW_STEPS = 64, 12


class Network(NamedTuple):
    """A perceptron with two hidden layers, and a linear path around them whose gain depends on time."""

    enter: Array
    clock: Array
    hidden: Array
    leave: Array
    bypass: Array


_TIME_FEATURES = 8


def untrained(size: int, rng: np.random.Generator) -> Network:
    """A network whose output is zero."""
    shapes = [(size, WIDTH), (_TIME_FEATURES, 3 * WIDTH), (WIDTH, WIDTH)]
    weights = [rng.normal(size=shape) / np.sqrt(shape[0]) for shape in shapes]
    zeros = [np.zeros((WIDTH, size)), np.zeros((_TIME_FEATURES, size))]
    return Network(*(array.astype(np.float32) for array in (*weights, *zeros)))


def velocity(network: Network, x: Array, t: Array) -> Array:
    """`x` has shape (..., size), and `t` broadcasts against (...)."""
    xp = namespace(x)
    x, phase = x.astype(np.float32), xp.sqrt(t / (np.pi / 2)).astype(np.float32)[..., None]
    time = xp.cos(np.pi * phase * np.arange(_TIME_FEATURES, dtype=np.float32))
    first, gain, second = xp.split(time @ network.clock, 3, axis=-1)
    half = x @ network.enter * ((1 + gain) / 2) + first / 2
    silu = half * (1 + xp.tanh(half))
    # Saturating units leave the tails Gaussian, however far out a draw starts.
    return xp.tanh(silu @ network.hidden + second) @ network.leave + x * (time @ network.bypass)


def times(steps: int) -> Array:
    """From noise to data, with short steps at the end, where fine structure forms."""
    return np.pi / 2 * np.linspace(1, 0, steps + 1) ** 1.5


def by_flow(network: Network | None, noise: Array, steps: int = FLOW_STEPS) -> Array:
    """The probability-flow ODE: the map from N(0, I) to the data, for `noise` (draws, size)."""
    return noise if network is None else on_rows(_flow, steps, network, noise)


def _flow(steps: int, network: Network, x: Array) -> Array:
    t = namespace(x).asarray(times(steps))

    def midpoint(k: Array, x: Array) -> Array:
        length = t[k + 1] - t[k]
        middle = x + length / 2 * velocity(network, x, t[k])
        return x + length * velocity(network, middle, t[k] + length / 2)

    return repeated(steps, midpoint, x)


def _velocity_at(_: None, network_and_time: tuple[Network, Array], x: Array) -> Array:
    network, t = network_and_time
    return velocity(network, x, t)


def by_sde(network: Network | None, noise: Callable[[], Array], steps: int) -> Array:
    """The reverse SDE. Each call of `noise` gives fresh standard normal values, which may be correlated in space."""
    x = noise()
    for t, s in pairwise(times(steps)):
        kept = np.cos(t) / np.cos(s)
        drift = 0.0
        if network is not None:
            residual = on_rows(_velocity_at, None, (network, t), x)
            drift = -(1 - kept**2) * np.cos(s) / np.sin(t) * residual
        x = kept * x + drift + np.sqrt(1 - kept**2) * noise()
    return x
