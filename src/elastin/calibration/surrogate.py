"""A surrogate of whole curves: a Gaussian process for each principal component of the runs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from elastin.calibration.gaussian_process import Process
from elastin.calibration.kernels import KERNELS
from elastin.support import Array, InputError, one_thread

MOST_COMPONENTS = 24
DROPPED = 1e-8
"""The share of the runs' variance that the components may leave out."""
_AT_ONCE, _IN_CACHE = 256, 2**15


class Mean(NamedTuple):
    """The components' means as bare arrays, in arithmetic that NumPy and JAX both accept."""

    points: Array  # (runs, parameters)
    rates: Array  # (parameters, components), inverse squared lengths
    weights: Array  # (runs, components)
    trend: Array  # (1 + parameters, components)

    def at(self, kernel: str, coordinates: Array) -> Array:
        correlation = KERNELS[kernel]((coordinates[..., None, :] - self.points) ** 2 @ self.rates)[0]
        return (correlation * self.weights).sum(-2) + self.trend[0] + coordinates @ self.trend[1:]


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Curves are `centre + components @ shapes`, at points in the priors' coordinates.

    coupling    (components, components) second moments of the left-out errors, each in units of its expected size
    leftover    (runs, outputs) what the components miss of each run
    missed      (runs, outputs) the error of each run when the others predict it
    stochastic  whether replicates of one point differ
    """

    kernel: str
    centre: Array
    shapes: Array
    processes: tuple[Process, ...]
    coupling: Array
    leftover: Array
    missed: Array
    stochastic: bool

    @classmethod
    @one_thread()
    def fit(cls, points: Array, curves: Array, kernel: str = "matern52", start: "Surrogate | None" = None) -> Self:
        """From runs at `points` (runs, parameters) that gave `curves` (runs, outputs). `start` speeds the search."""
        if np.linalg.matrix_rank(points - points.mean(0)) < points.shape[1]:
            raise InputError("The runs do not vary every parameter on its own. Add runs, or drop the fixed parameter.")
        if not np.ptp(curves, axis=0).any():
            raise InputError("Every run gave the same curve. Check that the simulator uses its parameters.")
        centre, spread = curves.mean(0), curves.std(0)
        # Each output counts alike, so that a curve's small toe is learned as well as its peak. Outputs that
        # hardly move count less, or their roughness would spread through every component.
        scale = spread.clip(0.03 * spread.max())
        scores, sizes, axes = np.linalg.svd((curves - centre) / scale, full_matrices=False)
        remaining = np.cumsum(sizes[::-1] ** 2)[::-1]
        count = min(np.count_nonzero(remaining > DROPPED * remaining[0]), MOST_COMPONENTS)
        scores, shapes = scores[:, :count], sizes[:count, None] * axes[:count] * scale
        starts = dict(enumerate(start.processes if start else ()))
        processes = tuple(Process.fit(kernel, points, score, starts.get(k)) for k, score in enumerate(scores.T))

        errors, expected = np.transpose([process.left_out() for process in processes], (1, 2, 0))
        coupling = (errors / expected).T @ (errors / expected) / len(points)
        # Shrunk, since runs are few; and no component is trusted more than its own process says.
        coupling = 0.8 * coupling + np.diag(np.diag(coupling).clip(1) - 0.8 * np.diag(coupling))
        leftover = curves - centre - scores @ shapes
        stochastic = len(np.unique(np.hstack([points, curves]), axis=0)) > len(np.unique(points, axis=0))
        return cls(kernel, centre, shapes, processes, coupling, leftover, errors @ shapes + leftover, stochastic)

    @property
    def mean(self) -> Mean:
        columns = zip(*((p.lengths**-2, p.weights, p.trend) for p in self.processes), strict=True)
        return Mean(self.processes[0].points, *map(np.column_stack, columns))

    @property
    def typical(self) -> Array:
        """The runs' root mean square at each output."""
        return np.sqrt(self.centre**2 + (self.shapes**2).sum(0) / len(self.leftover))

    def predict(self, points: Array) -> Array:
        """Curves (n, outputs) at `points` (n, parameters)."""
        mean = self.mean
        parts = _parts(points, max(_IN_CACHE // mean.weights.size, 1))
        return self.centre + np.vstack([mean.at(self.kernel, part) for part in parts]) @ self.shapes

    def uncertainty(self, points: Array) -> Array:
        """The standard deviations (n, components) of the means."""
        variances = [np.hstack([p.variances(part) for part in _parts(points)]) for p in self.processes]
        return np.sqrt(np.transpose(variances).clip(0))

    def _covariance(self, deviations: Array) -> Array:
        return self.shapes.T @ (self.coupling * (deviations.T @ deviations) / len(deviations)) @ self.shapes

    def _nuggets(self) -> Array:
        return np.sqrt([[process.variance * process.nugget for process in self.processes]])

    def errors(self, points: Array) -> tuple[Array, Array]:
        """Covariances along the curve: the surrogate's own, averaged over `points`, and that from run to run.

        What no smooth function explains is the simulator's if replicates differ, and otherwise the surrogate's.
        """
        own = self._covariance(self.uncertainty(points))
        rough = self._covariance(self._nuggets()) + self.leftover.T @ self.leftover / len(self.leftover)
        return (own, rough) if self.stochastic else (own + rough, np.zeros_like(own))

    def deviation(self, points: Array) -> Array:
        """How far (n, outputs) a new run is expected to lie from the prediction, as a standard deviation."""
        variance = np.tile((self.leftover**2).mean(0), (len(points), 1))
        for row, deviations in enumerate(self.uncertainty(points)):
            for part in (deviations, self._nuggets()[0]):
                shapes = part[:, None] * self.shapes
                variance[row] += (self.coupling @ shapes * shapes).sum(0)
        return np.sqrt(variance)


def _parts(points: Array, size: int = _AT_ONCE) -> list[Array]:
    return np.array_split(points, -(-len(points) // size))
