"""Drawing laws with NumPy or JAX from the same lines.

Loading JAX takes longer than drawing thousands of laws without it, so only long batches are compiled.
"""

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

import numpy as np

from elastin.support import Array

MOST_IN_NUMPY, ROWS_AT_ONCE = 2000, 512


def on_rows(function: Callable[[Any, Any, Array], Any], form: Hashable, weights: Any, rows: Array) -> Any:
    """`function(form, weights, rows)` as NumPy arrays. It is compiled once for each `form`."""
    if len(rows) <= MOST_IN_NUMPY:
        return function(form, weights, rows)
    from elastin.mechanics.compiled import in_batches

    return in_batches(partial(_compiled(function), form, weights), ROWS_AT_ONCE, rows)


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    import jax

    import elastin.mechanics.response  # noqa: F401  # lets compiled code return `Laws`

    return jax.jit(function, static_argnums=0)


def repeated(count: int, step: Callable[[Array, Array], Array], x: Array) -> Array:
    """`x` after `x = step(k, x)` for k from 0 to `count` - 1."""
    if isinstance(x, np.ndarray):
        for k in range(count):
            x = step(k, x)
        return x
    from jax import lax

    return lax.fori_loop(0, count, step, x)


def running_maximum(x: Array) -> Array:
    """Along the last axis."""
    if isinstance(x, np.ndarray):
        return np.maximum.accumulate(x, axis=-1)
    from jax import lax

    # The derivative of cummax is slow to compile, and it is that of x wherever x rises.
    highest = lax.cummax(lax.stop_gradient(x), axis=x.ndim - 1)
    return lax.select(x < highest, highest, x)
