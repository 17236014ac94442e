"""Meshes, element shapes and mesh files."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, submodules=["shapes"])[0]  # for `elastin.shapes`
