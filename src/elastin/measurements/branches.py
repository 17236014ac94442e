"""Cycles, branches and ruptures in a signal. `drive` is a signed measure of deformation, zero at rest."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elastin.measurements.readings import largest
from elastin.support import Array

BROKEN = 0.7
"""A curve has ruptured if its stress ends below this share of its peak."""


class Branch(NamedTuple):
    """Rows on one side of rest, moving away from it or back."""

    rows: slice
    loading: bool
    sign: int
    reach: float


def restarts(drive: Array) -> Array:
    """The rows at which a new curve starts, since one step undoes most of the deformation."""
    steps = np.abs(np.diff(drive))
    jumps = np.flatnonzero(steps > 0.3 * np.ptp(drive))
    if len(drive) < 4 or not len(jumps):
        return jumps[:0]
    before, after = drive[jumps], drive[jumps + 1]
    back = (np.abs(after) < 0.3 * np.abs(before)) | (before * after < 0)
    return 1 + jumps[back & (steps[jumps] > 2.5 * np.median(steps))]


def turns(drive: Array) -> list[int]:
    """The ends of a signal, and the rows between at which it reverses by more than noise."""
    noise = 1.5 * np.median(np.abs(np.diff(drive[:: len(drive) // 2000 + 1], 2))) if len(drive) > 20 else 0
    least, rows = float(np.clip(6 * noise, 0.05 * np.ptp(drive), 0.3 * np.ptp(drive))), _extremes(drive)
    found, direction, start = [0], 0, float(drive[0])
    furthest_row, furthest = 0, start
    for row, value in zip(rows.tolist(), drive[rows].tolist(), strict=True):
        if not direction:
            direction = (value > start + least) - (value < start - least)
        elif direction * (value - furthest) <= 0:
            if abs(value - furthest) <= max(least, 0.25 * abs(furthest - start)):
                continue
            found.append(furthest_row)
            direction, start = -direction, furthest
        furthest_row, furthest = row, value
    return [*found, len(drive) - 1]


def _extremes(drive: Array) -> Array:
    """The highest and lowest rows of a thousand short runs. Only those can be turns."""
    run = len(drive) // 1000 + 1
    runs = np.pad(drive, (0, -len(drive) % run), "edge").reshape(-1, run)
    lowest, highest = run * np.arange(len(runs)) + [runs.argmin(1), runs.argmax(1)]
    return np.column_stack([np.minimum(lowest, highest), np.maximum(lowest, highest)]).ravel()


def branches(drive: Array) -> list[Branch]:
    """A signal that never reverses is one loading branch, whichever way it is listed."""
    ends, scale = turns(drive), np.abs(drive).max()
    if len(ends) == 2:
        return [Branch(slice(0, len(drive)), True, 0, scale)]
    result = []
    for first, last in pairwise(ends):
        leg, rising = drive[first : last + 1], drive[last] > drive[first]
        for sign in (-1, 1) if rising else (1, -1):
            if (reach := (sign * leg).max()) < 0.04 * scale or (sign * drive).max() < 0.1 * scale:
                continue
            both_sides = (-sign * leg).max() > 0.04 * scale
            inside = np.flatnonzero(sign * leg >= 0) if both_sides else [0, len(leg) - 1]
            result.append(Branch(slice(first + inside[0], first + inside[-1] + 1), rising == (sign > 0), sign, reach))
    return result


def held(drive: Array) -> Array:
    """Marks a hold at the end of a loading branch, in which the stress only relaxes."""
    arrived = np.arange(len(drive)) > np.argmax(np.abs(drive) >= 0.995 * np.abs(drive).max())
    still = np.ptp(drive[arrived]) < 0.02 * np.ptp(drive) if arrived.any() else False
    return arrived & still & (arrived.sum() > max(0.06 * len(drive), 12))


def ruptured(drive: Array, stress: Array, curve: Array) -> Array:
    """Marks the points past a curve's peak if stress falls for good under rising strain, in any order of rows."""
    side, reach, size = 2 * curve + (drive < 0), np.abs(drive), np.abs(stress)
    peak, end = largest(size, side)[side], largest(reach, side)[side]
    at_peak = largest(reach * (size == peak), side)[side]
    last = largest(size * (reach >= end - 0.1 * (end - at_peak)), side)[side]
    loaded = peak > 0.3 * largest(size, curve)[curve]
    return loaded & (reach > at_peak) & (last < BROKEN * peak) & (end > 1.01 * at_peak) & (at_peak > 0.05 * end)


def opposed(work: Array, curve: Array) -> Array:
    """Marks the curves that do mostly negative work. Any law resists its deformation, so one of their signs is off."""
    return np.bincount(curve, work) < -0.5 * np.bincount(curve, np.abs(work))
