"""Arterial tissue as bonded spheres: packing, forces and equilibrium, in mm, N and MPa.

The names in `__init__.pyi` load on first use, so that arguments can be checked before numba is imported.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
