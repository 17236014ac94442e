"""The coordinates in which the tempering sampler moves its particles."""

from typing import NamedTuple

import numpy as np

from elastin.support import Array


class Scale(NamedTuple):
    """A hint that the likelihood sees the other coordinates multiplied by exp(`rate` z[`coordinate`]).

    Precise data then confine the posterior to a thin curved sheet, which moves can follow only if they know of it.
    The hint changes the moves, not the distribution that they sample.
    """

    coordinate: int | None = None
    rate: float = 0.0


UNSCALED = Scale()


class Chart:
    """Coordinates in which the particles are about standard normal: those of a Gaussian, given the scale."""

    def __init__(self, position: Array, scale: Scale) -> None:
        count, size = position.shape
        self.rate, self.is_scale = scale.rate, np.arange(size) == scale.coordinate
        level = position[:, self.is_scale]
        self.level_mean, self.level_spread = level.mean(0), level.std(0) + 1e-12
        factor = self._factor(level)
        seen, weights = position[:, ~self.is_scale] * factor, factor[:, 0] ** -2
        variance, self.axes = np.linalg.eigh(np.atleast_2d(np.cov(seen.T, aweights=weights)))
        # Variances that sampling noise could explain are the prior's.
        shrinkage = (variance * weights.mean()).clip(1e-24)
        shrinkage[np.abs(np.log(shrinkage)) < 2 * np.sqrt(3 * size / count)] = 1
        precision = weights.mean() / shrinkage
        self.from_data, self.from_prior = (precision - weights.mean()).clip(0), (1 / shrinkage).clip(max=1)
        self.pull = precision * (np.average(seen, 0, weights) @ self.axes)

    def _factor(self, level: Array) -> Array:
        return np.exp(self.rate * level.sum(1, keepdims=True))

    def white(self, position: Array) -> Array:
        level = position[:, self.is_scale]
        factor = self._factor(level)
        root = np.sqrt(self.from_data + self.from_prior / factor**2)
        rest = position[:, ~self.is_scale] * factor @ self.axes * root - self.pull / root
        return np.hstack([rest, (level - self.level_mean) / self.level_spread])

    def position(self, white: Array) -> tuple[Array, Array]:
        """The inverse of `white`, and the log ratio of the prior's density to N(0, I) in this chart."""
        rest, level = np.split(white, [len(self.axes)], axis=1)
        level = self.level_mean + self.level_spread * level
        factor = self._factor(level)
        root = np.sqrt(self.from_data + self.from_prior / factor**2)
        position, stretch = np.empty_like(white), root * factor
        position[:, self.is_scale] = level
        position[:, ~self.is_scale] = (rest + self.pull / root) / stretch @ self.axes.T
        return position, (np.vecdot(white, white) - np.vecdot(position, position)) / 2 - np.log(stretch).sum(1)
