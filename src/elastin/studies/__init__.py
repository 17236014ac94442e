"""Study files and whole workflows."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, submodules=["artery"])[0]  # for `elastin.artery`
