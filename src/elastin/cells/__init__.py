"""Arterial tissue as bonded spheres: packing, forces and equilibrium, in mm, N and MPa."""

from elastin.cells.packing import pack_box, pack_tube
from elastin.cells.sample import LAYERS, Sample, State
from elastin.cells.stents import Rings, Surface
from elastin.cells.uniaxial import Curve, scatter, stretch
from elastin.cells.vessel import Opening, UnfinishedError, deploy, inflate

__all__ = [
    "LAYERS",
    "Curve",
    "Opening",
    "Rings",
    "Sample",
    "State",
    "Surface",
    "UnfinishedError",
    "deploy",
    "inflate",
    "pack_box",
    "pack_tube",
    "scatter",
    "stretch",
]
