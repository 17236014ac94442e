"""Stress readings: the cells of a table, each with its specimen, its curve and its loading."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from elastin.measurements.words import numbered
from elastin.mechanics.loading import Loading
from elastin.support import Array

CELLS = 32
"""A curve is thinned to about this many points."""

_DIAGONAL = (0, 4, 8)


@dataclass(frozen=True, eq=False)
class Readings:
    """Arrays with one entry per reading.

    stress     as a Cauchy stress, whatever measure the table gave; NaN if it was not measured
    specimen   counts specimens in the order of their names
    curve      counts curves in the order of specimen, protocol and angle
    component  3 i + j for the stress component ij
    protocol   the name of the test
    count      the number of measured points that the reading averages
    """

    loading: Loading
    stress: Array
    specimen: Array
    curve: Array
    component: Array
    protocol: Array
    count: Array

    def __len__(self) -> int:
        return len(self.stress)

    def take(self, index: Array) -> Self:
        arrays = {f.name: getattr(self, f.name)[index] for f in fields(self)[1:]}
        return type(self)(self.loading.take(index), **arrays)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        loading = Loading(*map(np.concatenate, zip(*(part.loading for part in parts), strict=True)))
        return cls(loading, *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)[1:]))

    def of(self, specimens: Array) -> Self:
        """The readings of some specimens, counted anew in ascending order."""
        part = self.take(np.isin(self.specimen, specimens))
        return replace(part, specimen=np.searchsorted(np.sort(specimens), part.specimen))

    @cached_property
    def trace(self) -> Array:
        """Counts the traces: one stress component along one curve."""
        return numbered(self.curve * 9 + self.component)

    @cached_property
    def displacement(self) -> Array:
        """F - I, shape (n, 9)."""
        return self.loading.gradient.reshape(-1, 9) - np.eye(3).ravel()

    @cached_property
    def moves(self) -> dict[int, Array]:
        """The columns of `displacement` on the diagonal or in use, by their number. Most tests have three or four."""
        F = self.loading.gradient.reshape(-1, 9)
        return {k: F[:, k] - (k in _DIAGONAL) for k in sorted({*_DIAGONAL, *_used(F).tolist()})}

    @cached_property
    def reach(self) -> Array:
        """The largest entry of |F - I|."""
        return reduce(np.maximum, map(np.abs, self.moves.values()))

    @cached_property
    def position(self) -> Array:
        """The distance from rest along the curve: negative in compression and in reversed shear."""
        d, axis = self.moves, self.loading.load_axis
        stretching = np.select([axis == 0, axis == 1, axis == 2], [d[0], d[4], d[8]], -d[8])
        shearing = sum(move for k, move in d.items() if k not in _DIAGONAL)
        drive = np.where(np.abs(shearing) > np.abs(stretching), shearing, stretching)
        return np.copysign(np.sqrt(sum(move**2 for move in d.values())), drive)

    @cached_property
    def peak(self) -> Array:
        """Each specimen's largest stress."""
        return largest(np.abs(self.stress), self.specimen)

    def thinned(self, cells: int = CELLS) -> Self:
        """The mean of the readings in each cell of a grid over every curve's deformations.

        Neither the order of the rows nor the shape of the path matters, and a dense curve weighs no more.
        """
        size = largest(self.reach, self.curve)[self.curve] / cells + 1e-300
        # The offset keeps round stretches off the cells' edges, where rounding would decide.
        steps = [np.floor(d / size + 0.4142).astype(int) + cells + 1 for k, d in self.moves.items() if k < 8]
        cell = numbered(self.trace * 4 + self.loading.load_axis + 1, *steps)
        count = np.bincount(cell, self.count)
        member = np.empty(len(count), int)
        member[cell] = np.arange(len(cell))

        def mean(values: Array) -> Array:
            flat = values.reshape(len(cell), -1)
            sums = np.zeros((len(count), flat.shape[1]))
            for k in _used(flat):
                sums[:, k] = np.bincount(cell, flat[:, k] * self.count)
            return (sums / count[:, None]).reshape(-1, *values.shape[1:])

        first = self.take(member)
        loading = first.loading._replace(gradient=mean(self.loading.gradient), probe=mean(self.loading.probe))
        return replace(first, loading=loading, stress=mean(self.stress), count=count)


def _used(columns: Array) -> Array:
    """The columns that are not all zero. Most entries of most tests' tensors are, and can be skipped."""
    return np.flatnonzero(np.einsum("nk,nk->k", columns, columns))


def largest(values: Array, group: Array) -> Array:
    """The largest of some non-negative values in each group."""
    result = np.zeros(group.max(initial=-1) + 1)
    np.fmax.at(result, group, values)
    return result


def average(values: Array, group: Array, weights: Array = None) -> Array:
    """The weighted mean of the values in each group."""
    weights = np.ones(len(group)) if weights is None else weights
    return np.bincount(group, values * weights) / np.maximum(np.bincount(group, weights), 1e-300)
