"""Invariants, laws, test protocols and classical laws."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, submodules=["classical"])[0]  # for `elastin.classical`
