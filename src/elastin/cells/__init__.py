"""Arterial tissue as bonded spheres: packing, forces and equilibrium, in mm, N and MPa.

Names load on first use, so that arguments can be checked before numba is imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from elastin.cells.arguments import LAYERS as LAYERS
    from elastin.cells.packing import pack_box as pack_box
    from elastin.cells.packing import pack_tube as pack_tube
    from elastin.cells.sample import Sample as Sample
    from elastin.cells.sample import State as State
    from elastin.cells.stents import Rings as Rings
    from elastin.cells.stents import Surface as Surface
    from elastin.cells.uniaxial import Curve as Curve
    from elastin.cells.uniaxial import scatter as scatter
    from elastin.cells.uniaxial import stretch as stretch
    from elastin.cells.vessel import Opening as Opening
    from elastin.cells.vessel import UnfinishedError as UnfinishedError
    from elastin.cells.vessel import deploy as deploy
    from elastin.cells.vessel import inflate as inflate

_NAMES = {
    "arguments": ["LAYERS"],
    "packing": ["pack_box", "pack_tube"],
    "sample": ["Sample", "State"],
    "stents": ["Rings", "Surface"],
    "uniaxial": ["Curve", "scatter", "stretch"],
    "vessel": ["Opening", "UnfinishedError", "deploy", "inflate"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
