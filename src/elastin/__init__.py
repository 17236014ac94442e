"""Elastin turns soft-tissue tests into simulations with honest uncertainty.

The public names are listed in `__init__.pyi`. They load on first use, so importing the package is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
