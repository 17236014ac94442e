"""Numbers as people type them: with decimal commas, grouped digits, or a word for an empty cell."""

import math
import re
from collections.abc import Sequence

import numpy as np

from elastin.support import Array

EMPTY = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--")
_GROUPING = {".": ",", ",": "."}
_SPACING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)")


def decimal_marks(cells: Sequence[str]) -> list[str]:
    """Those of "." and "," under which every cell can be read: 1,234.5 or 1.234,5."""
    marks = []
    for mark, group in _GROUPING.items():
        grouped = re.compile(rf"\s*'?[+\N{{MINUS SIGN}}-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d*)?\s*")
        if all(grouped.fullmatch(cell) for cell in cells if group in cell):
            marks.append(mark)
    return marks


def floats(cells: Sequence[str], mark: str) -> Array:
    """An empty cell is NaN, and one that is no number is infinite."""
    group = _GROUPING[mark]
    return np.array([_float(cell.replace(group, "").replace(mark, ".").replace("_", "?")) for cell in cells], float)


def _float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        plain = _SPACING.sub("", cell.strip().removeprefix("'").replace("\N{MINUS SIGN}", "-"))
        return math.nan if plain.lower() in EMPTY else math.inf if plain == cell else _float(plain)
