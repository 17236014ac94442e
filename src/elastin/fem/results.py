"""Element means of stress and strain, from the states of the integration points."""

import numpy as np

from elastin.fem.lanes import ungrouped
from elastin.mechanics.invariants import Symmetric, trace
from elastin.support import Array


def element_means(points: Array, volumes: Array, count: int, membrane: bool) -> dict[str, Array]:
    """From a patch's `points` and `volumes`. Strains are the principal logarithmic ones, from the largest.

    A membrane's least stress lies in its plane. `stress` is Cauchy's, as xx, yy, zz, xy, xz, yz.
    """
    shares = volumes / np.maximum(volumes.sum(1, keepdims=True), np.finfo(float).tiny)
    rows = tuple(points)

    def mean(values: Array) -> Array:
        return ungrouped(np.einsum("eql,eql->el", values, shares), count)

    high, low = (_in_plane if membrane else _extremes)(rows[:6])
    first, last = (mean(np.log(square)) / 2 for square in _extremes(rows[6:12]))
    return {
        "max_principal_stress": mean(high),
        "min_principal_stress": mean(low),
        "volume_ratio": mean(rows[12]),
        "strains": np.column_stack([first, -first - last, last]),
        "stress": np.column_stack([mean(component) for component in rows[:6]]),
    }


def _extremes(a: Symmetric) -> tuple[Array, Array]:
    """The largest and the least eigenvalue, by the trigonometric solution of the cubic."""
    mean = trace(a) / 3
    x, y, z = a[0] - mean, a[1] - mean, a[2] - mean
    radius = np.sqrt((x * x + y * y + z * z + 2 * (a[3] ** 2 + a[4] ** 2 + a[5] ** 2)) / 6)
    third = x * y * z + 2 * a[3] * a[4] * a[5] - x * a[5] ** 2 - y * a[4] ** 2 - z * a[3] ** 2
    cos = np.cos(np.arccos(np.clip(third / (2 * radius * radius**2 + 1e-300), -1, 1)) / 3)
    return mean + 2 * radius * cos, mean - radius * (np.sqrt(3 * (1 - cos * cos)) + cos)


def _in_plane(a: Symmetric) -> tuple[Array, Array]:
    """The largest eigenvalue of a plane stress, and the least in its plane."""
    mean = trace(a) / 2
    square = (a[0] ** 2 + a[1] ** 2 + a[2] ** 2) / 2 + a[3] ** 2 + a[4] ** 2 + a[5] ** 2
    radius = np.sqrt(np.maximum(square - mean**2, 0))
    return np.maximum(mean + radius, 0), mean - radius
