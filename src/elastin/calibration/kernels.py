"""Correlation functions, in arithmetic that NumPy and JAX both accept."""

from collections.abc import Callable

from elastin.support import Array, namespace


def _matern52(square: Array) -> tuple[Array, Array]:
    xp = namespace(square)
    s = xp.sqrt(5 * square + 1e-30)
    decay = xp.exp(-s)
    return (1 + s + 5 / 3 * square) * decay, -5 / 6 * (1 + s) * decay


def _matern32(square: Array) -> tuple[Array, Array]:
    xp = namespace(square)
    s = xp.sqrt(3 * square + 1e-30)
    decay = xp.exp(-s)
    return (1 + s) * decay, -1.5 * decay


def _squared_exponential(square: Array) -> tuple[Array, Array]:
    value = namespace(square).exp(-square / 2)
    return value, -value / 2


KERNELS: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "matern52": _matern52,
    "matern32": _matern32,
    "squared-exponential": _squared_exponential,
}
"""From a squared distance in lengths to the correlation and its derivative."""
