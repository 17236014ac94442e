"""Making a sample: scatter the cells, bond them, let them settle and bond them again."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from elastin.cells.bonding import bond
from elastin.cells.compliance import Compliance
from elastin.cells.equilibrium import balance
from elastin.cells.network import Network
from elastin.cells.poisson import poisson_disc
from elastin.cells.sample import LAYERS, Sample
from elastin.support import Array, InputError, progress, random

RADIUS = 0.015
SPACING, GRIP, FIRST_REACH, SECOND_REACH = 1.6, 4.0, 2.7, 3.0  # in radii
SETTLING_THETA = np.array([2.18, 0, 0, 0, 0, 0])
SETTLING_TOLERANCE = 7e-4
_MOST_BINS = 3e7


def pack_box(
    size: Array, *, radius: float = RADIUS, spacing: float = SPACING, seed: int = 0, threads: int | None = None
) -> Sample:
    """A box of `size` (x, y, z) in mm, whose cells of `radius` mm start at least `spacing` radii apart."""
    size = _lengths(size, "box's sides", 3)
    _check_room(size, size[1:].min(), radius, spacing)
    rng = random(seed)
    seeds = poisson_disc(np.zeros(3), size, rng.uniform(0, size), spacing * radius, rng, (0.0, np.inf))
    return _prepared(seeds, radius, None, threads)


def pack_tube(
    diameter: float,
    thicknesses: Array,
    length: float,
    *,
    radius: float = RADIUS,
    spacing: float = SPACING,
    seed: int = 0,
    threads: int | None = None,
) -> Sample:
    """A tube about the x axis, with a lumen of `diameter` and the `thicknesses` of intima, media and adventitia."""
    diameter, length = _lengths([diameter, length], "tube's diameter and length", 2)
    thicknesses = _lengths(thicknesses, "layers' thicknesses", len(LAYERS))
    faces = np.cumsum([diameter / 2, *thicknesses])
    low, high = np.array([0, -faces[-1], -faces[-1]]), np.array([length, faces[-1], faces[-1]])
    _check_room(high - low, min(*thicknesses, diameter / 4), radius, spacing)
    start = np.array([length / 2, faces[1], 0])
    seeds = poisson_disc(low, high, start, spacing * radius, random(seed), (faces[0], faces[-1]))
    return _prepared(seeds, radius, np.searchsorted(faces[1:-1], np.hypot(seeds[:, 1], seeds[:, 2])), threads)


def repack(sample: Sample, *, seed: int = 0, threads: int | None = None) -> Sample:
    """Another box like `sample`, whose size and spacing are read from its positions before pre-relaxation."""
    if sample.seeds is None or sample.layers is not None or np.ptp(sample.radii) > 0:
        raise InputError("Only a box of equal cells with x_seed, y_seed and z_seed can be repacked. Pack a new box.")
    radius = float(sample.radii[0])
    spacing = round(KDTree(sample.seeds).query(sample.seeds, 2)[0][:, 1].min() / radius, 3)
    return pack_box(np.ptp(sample.seeds, axis=0), radius=radius, spacing=spacing, seed=seed, threads=threads)


def _prepared(seeds: Array, radius: float, layers: Array | None, threads: int | None) -> Sample:
    with progress(f"Packing {len(seeds):,} cells", 3) as advance:
        bonds, rest = bond(seeds, FIRST_REACH * radius)
        raw = Sample(seeds, np.full(len(seeds), radius), np.zeros(len(seeds)), bonds, rest, seeds=seeds, layers=layers)
        advance()
        with Network(raw, SETTLING_THETA, threads) as network:
            compliance = Compliance(network, np.ones(seeds.shape, bool))
            settled = balance(network, network.points, compliance, SETTLING_TOLERANCE, "Pre-relaxation")
        points = settled.points[network.rank]
        advance()
        more, more_rest = bond(points, SECOND_REACH * radius, bonds)
        x = points[:, 0]
        return replace(
            raw,
            points=points,
            grips=1 * (x > x.max() - GRIP * radius) - (x < x.min() + GRIP * radius),
            bonds=np.concatenate([bonds, more]),
            rest=np.concatenate([rest, more_rest]),
            passes=np.repeat([1, 2], [len(bonds), len(more)]),
        )


def _lengths(values: Array, name: str, count: int) -> Array:
    array = np.array(values, float)
    if array.shape != (count,) or not (np.isfinite(array) & (array > 0)).all():
        raise InputError(f"The {name} are {array.tolist()}. Give {count} positive numbers.")
    return array


def _check_room(size: Array, thinnest: float, radius: float, spacing: float) -> None:
    _lengths([radius, spacing], "cells' radius and spacing", 2)
    if not 1.2 <= spacing <= 2.2:
        raise InputError(f"The spacing is {spacing:g} radii. Give 1.2 to 2.2: beyond that, bonds do not hold a tissue.")
    if size[0] < (shortest := (2 * GRIP + SECOND_REACH) * radius):
        raise InputError(
            f"A length of {size[0]:g} mm is too small for two grips of {GRIP * radius:g} mm with cells between them. "
            f"Give at least {shortest:g} mm along x, or smaller cells."
        )
    if thinnest < 2 * radius:
        raise InputError(
            f"The sample is too thin for cells {2 * radius:g} mm across. "
            "Make every side or layer at least one cell thick and a lumen four, or use smaller cells."
        )
    if np.prod(size / (spacing * radius) + 3) > _MOST_BINS:
        sides = " x ".join(f"{side:g}" for side in size)
        raise InputError(f"{sides} mm is too large for cells of radius {radius:g} mm. Check that lengths are in mm.")
