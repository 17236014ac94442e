"""Readings that say nothing about a law, or contradict any."""

import numpy as np

from elastin.measurements.branches import opposed, ruptured
from elastin.measurements.readings import Readings, largest
from elastin.support import Array


def opposing_curves(readings: Readings) -> Array:
    """Marks the curves under real load whose stress works against their deformation."""
    probe = readings.loading.probe.reshape(-1, 9)
    strain = sum(probe[:, k] * move for k, move in readings.moves.items())
    return opposed(strain * readings.stress, readings.curve) & (_share_of_peak(readings) > 0.25)


def past_rupture(readings: Readings) -> Array:
    broken = ruptured(readings.position, readings.stress, readings.curve)
    broken &= (_share_of_peak(readings) > 0.3)[readings.curve]
    for curve in np.unique(readings.curve[broken]):
        # Where one name covers several paths, a lower stress further out may only be a softer direction.
        own = np.flatnonzero(readings.curve == curve)
        distance = np.abs(readings.position[own])
        if not _along_one_line(readings.take(own[distance > 0.5 * distance[broken[own]].min()]).displacement):
            broken[own] = False
    return broken


def _share_of_peak(readings: Readings) -> Array:
    """Each curve's largest stress over its specimen's."""
    return largest(np.abs(readings.stress) / readings.peak[readings.specimen], readings.curve)


def _along_one_line(moves: Array) -> bool:
    directions = moves / np.linalg.norm(moves, axis=1, keepdims=True)
    return np.linalg.norm(directions, 2) ** 2 >= 0.97 * len(moves)
