"""The curved ridge on which a posterior lies.

Tests fix a few combinations of stresses, which are far from linear in the parameters. A map fitted to the parameters
blurs that ridge, and so widens the bands of stress. It is fitted to straightened draws instead, and bent back.
"""

from typing import NamedTuple

import numpy as np

from elastin.support import Array

LEAST_SHARE, LEAST_CORRELATION = 0.005, 0.3
"""Which principal components of stress to straighten: by their share of its variance, and their link to parameters."""


class Bend(NamedTuple):
    """A shift along each of `directions` (k, size), by one of the quadratic `forms` (k, size + 1, size + 1)."""

    directions: Array
    forms: Array

    def __call__(self, straight: Array) -> Array:
        lifted, bent = _lifted(straight), straight.copy()
        for direction, form in zip(self.directions, self.forms, strict=True):
            bent += np.vecdot(lifted @ form, lifted)[..., None] * direction
        return bent


def straightened(parameters: Array, stresses: Array, count: int) -> tuple[Array, Bend]:
    """Draws in which up to `count` main components of standardised `stresses` are linear, and the bend back."""
    white, unwhiten = _whitened(parameters)
    scores, sizes, _ = np.linalg.svd(stresses, full_matrices=False)
    main = scores[:, sizes**2 > LEAST_SHARE * (sizes**2).sum()][:, :count] * np.sqrt(len(scores))
    # Canonical pairs: each direction of the parameters, with the combination of stresses that follows it best.
    axes, correlations, mixtures = np.linalg.svd(white.T @ main / len(main), full_matrices=False)
    kept = correlations > LEAST_CORRELATION
    shifts, directions = white @ axes[:, kept] - main @ mixtures[kept].T, axes[:, kept].T @ unwhiten
    straight = parameters - shifts @ directions
    return straight, Bend(directions, _quadratic_fit(straight, shifts))


def _quadratic_fit(points: Array, values: Array) -> Array:
    """Forms in (1, point) that give each column of `values`, by least squares."""
    white, unwhiten = _whitened(points)
    lifted, size = _lifted(white), points.shape[1] + 1
    rows, columns = np.triu_indices(size)
    products = lifted[:, rows] * lifted[:, columns]
    forms = np.zeros((values.shape[1], size, size))
    forms[:, rows, columns] = np.linalg.solve(products.T @ products + np.eye(len(rows)), products.T @ values).T
    whiten = np.linalg.inv(np.block([[1, points.mean(0)], [np.zeros((size - 1, 1)), unwhiten]]))
    return whiten @ forms @ whiten.T


def _whitened(points: Array) -> tuple[Array, Array]:
    """Points of zero mean and unit covariance, and the matrix that restores their scatter."""
    white, sizes, axes = np.linalg.svd(points - points.mean(0), full_matrices=False)
    return white * np.sqrt(len(points)), sizes[:, None] * axes / np.sqrt(len(points))


def _lifted(points: Array) -> Array:
    return np.insert(points, 0, 1.0, axis=-1)
