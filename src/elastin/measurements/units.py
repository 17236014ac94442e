"""Units, as people write them in column names."""

import re
from functools import cache, lru_cache
from typing import Any
from unicodedata import normalize

from elastin.support import InputError

# In a column name, "mpa" and "MPA" mean megapascals; only "mPa" means millipascals.
_ANY_CASE = {
    unit.lower(): unit
    for unit in ("Pa", "kPa", "MPa", "GPa", "psi", "ksi", "mmHg", "bar", "deg", "rad", "mm", "cm", "um", "N", "kN")
}
_LENGTHS = {"m": 1e6, "cm": 1e4, "mm": 1e3, "um": 1.0}
_COMMON = (
    _LENGTHS,
    {f"{name}^2": size**2 for name, size in _LENGTHS.items()},
    {f"{name}/{name}": 1.0 for name in _LENGTHS} | {"%": 0.01},
    {"kN": 1e9, "N": 1e6, "mN": 1e3, "uN": 1.0},
    {"GPa": 1e9, "MPa": 1e6, "N/mm^2": 1e6, "kPa": 1e3, "Pa": 1.0, "N/m^2": 1.0},
)
"""Units by kind, with their sizes. They spare most runs the half second that pint takes to load."""

_HEADING = re.compile(r"(.*?)[\s_]*[\[({]([^\[\](){}]*)[\])}]\s*", re.DOTALL)


@lru_cache(4096)
def split_heading(heading: str) -> tuple[str, str]:
    """'Cauchy XX (kPa)' as ('cauchy_xx', 'kPa'). The unit is empty if there is none."""
    match = _HEADING.fullmatch(heading)
    name, unit = match.groups() if match else (heading, "")
    return re.sub(r"[\s_-]+", "_", name.strip().lower()), spelled(unit)


def spelled(unit: str) -> str:
    unit = unit.strip()
    return unit if unit == "mPa" else _ANY_CASE.get(unit.lower(), "" if unit in ("-", "1") else unit)


def _plain(unit: str) -> str:
    """'µm²' as 'um^2'."""
    letters = normalize("NFKC", unit).replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.sub(r"(?<=[a-z])(-?[23])", r"^\1", letters)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def conversion(unit: str, target: str) -> float | None:
    """The factor from `unit` to `target`, or None if `unit` is no unit of that kind."""
    if unit == target:
        return 1.0
    if not re.fullmatch(r"[^\W\d]{1,20}(\^?[23²³])?([ */·][^\W\d]{1,20}(\^?-?[23²³])?){0,3}|°|%", unit):
        return None
    unit, target = _plain(unit), _plain(target)
    own, wanted = (next((kind for kind in _COMMON if name in kind), None) for name in (unit, target))
    if own and wanted:
        return own[unit] / own[target] if own is wanted else None
    try:
        return float(_registry().Quantity(1.0, unit).m_as(target))
    except Exception:  # pint's parser raises many unrelated types on text that is no unit
        return None


def stress_factor(unit: str, target: str, place: str = "") -> float:
    """The factor from one unit of stress to another."""
    sizes = []
    for name in (spelled(unit), spelled(target)):
        size = conversion(name, "Pa")
        if size is None:
            raise InputError(
                f"{place + ': ' if place else ''}{name!r} is not a unit of stress. Use one such as Pa, kPa, MPa, "
                "N/mm^2 or psi; divide forces by their area first."
            )
        sizes.append(size)
    return sizes[0] / sizes[1]
