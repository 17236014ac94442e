"""Making a sample: scatter the cells, bond them, let them settle and bond them again."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from elastin.cells import arguments
from elastin.cells.arguments import FIRST_REACH, GRIP, RADIUS, SECOND_REACH, SPACING
from elastin.cells.bonding import bond
from elastin.cells.compliance import Compliance
from elastin.cells.equilibrium import balance
from elastin.cells.network import Network
from elastin.cells.poisson import poisson_disc
from elastin.cells.sample import Sample
from elastin.support import Array, InputError, progress, random

SETTLING_THETA = np.array([2.18, 0, 0, 0, 0, 0])
SETTLING_TOLERANCE = 7e-4


def pack_box(
    size: Array, *, radius: float = RADIUS, spacing: float = SPACING, seed: int = 0, threads: int | None = None
) -> Sample:
    """A box of `size` (x, y, z) in mm, whose cells of `radius` mm start at least `spacing` radii apart."""
    size, rng = arguments.box(size, radius, spacing), random(seed)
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
    faces = arguments.tube(diameter, thicknesses, length, radius, spacing)
    low, high = np.array([0, -faces[-1], -faces[-1]]), np.array([length, faces[-1], faces[-1]])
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
