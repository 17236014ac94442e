"""The columns of a tidy table."""

import difflib
import re
from typing import NamedTuple, Self

from elastin.measurements.cells import Table
from elastin.measurements.units import conversion, split_heading, stress_factor
from elastin.measurements.words import Words
from elastin.mechanics.loading import AXES, MEASURES
from elastin.support import Array, InputError

LABELS = ("specimen", "protocol", "curve", "subject", "reference", "free_faces")
CURVE = ("specimen", "protocol", "curve", "angle")
STRETCHES = tuple(f"stretch_{axis}" for axis in AXES)
GRADIENT = tuple(f"f_{i}{j}" for i in AXES for j in AXES)
DEFORMATION = (*STRETCHES, "shear", *GRADIENT)
_STRESS = re.compile(f"({'|'.join(MEASURES)})_([xyz])([xyz])")
_STRESS_NAMES = "cauchy_xx [kPa], nominal_xy [MPa] or second_piola_yy [Pa]"


class StressColumn(NamedTuple):
    heading: str
    measure: str
    i: int
    j: int
    unit: str

    @property
    def name(self) -> str:
        return f"{self.measure}_{AXES[self.i]}{AXES[self.j]}"


class Labels(NamedTuple):
    """Per row: the curve that it belongs to, with its angle in radians, and where it was read."""

    specimen: Words
    protocol: Words
    curve: Words
    angle: Array
    source: Words
    line: Array

    def in_order(self) -> Self:
        """With specimens, protocols and curves counted in the order of their names."""
        return self._replace(**{name: getattr(self, name).in_order() for name in CURVE[:3]})

    def place(self, row: Array) -> str:
        return f"{self.source.at(row)}, row {self.line[row]}"


def is_numeric(name: str) -> bool:
    return name in DEFORMATION or name == "angle" or bool(_STRESS.fullmatch(name))


def is_known(name: str) -> bool:
    return name in LABELS or is_numeric(name)


def stress_columns(table: Table) -> list[StressColumn]:
    columns = []
    for heading in table.headings:
        name, unit = split_heading(heading)
        if match := _STRESS.fullmatch(name):
            if not unit:
                raise InputError(f"{_place(table, heading)}: has no unit. Name it like '{name} [kPa]'.")
            stress_factor(unit, "Pa", _place(table, heading))
            columns.append(StressColumn(heading, match[1], AXES.index(match[2]), AXES.index(match[3]), unit))
    if not columns:
        found = ", ".join(heading[:30] for heading in table.headings[:12])
        raise InputError(
            f"{table.source}, header row: no column names a stress measure and its unit (found: {found}). "
            f"Name stress columns like {_STRESS_NAMES}."
        )
    return columns


def named_columns(table: Table) -> dict[str, str]:
    """The heading of every column but the stresses, by its plain name. A near miss of a known name is an error."""
    headings: dict[str, str] = {}
    for heading in table.headings:
        name, unit = split_heading(heading)
        place = _place(table, heading)
        if _STRESS.fullmatch(name):
            continue
        if name in headings:
            raise InputError(f"{place}: repeats the column {headings[name]!r}. Rename or remove one.")
        if (name in DEFORMATION and unit and conversion(unit, "mm/mm") != 1) or (name in DEFORMATION and unit == "rad"):
            raise InputError(f"{place}: must be a plain ratio, not in {unit}. Convert it, and drop the unit.")
        if name == "angle" and unit not in ("deg", "rad", "°", "degree", "degrees"):
            raise InputError(f"{place}: needs the unit deg or rad. Name it 'angle [deg]'.")
        if not is_known(name):
            _check_descriptor(name, unit, place)
        headings[name] = heading
    return headings


def _check_descriptor(name: str, unit: str, place: str) -> None:
    if close := difflib.get_close_matches(name, [*LABELS, *STRETCHES, "shear", "angle"], 1, 0.86):
        raise InputError(f"{place}: looks like a misspelling of {close[0]!r}. Correct it, or rename it clearly.")
    component = re.search(r"stress|sigma|_[xyz]{2}$", name) and conversion(unit, "Pa")
    if (component and not re.search("pre|peak|max|ultimate|failure", name)) or name.startswith(MEASURES[::2]):
        raise InputError(f"{place}: names no stress measure and component. Name it like {_STRESS_NAMES}.")


def _place(table: Table, heading: str) -> str:
    return f"{table.source}, header row, column {heading!r}"
