"""The tables that a calibration's study file names: its data, and runs made elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from elastin.calibration.observations import Observations
from elastin.measurements.tables import Table, read_sheets
from elastin.measurements.units import conversion, split_heading
from elastin.studies.calibration_file import DataSection, Study
from elastin.support import Array, InputError, unknown


@dataclass
class Units:
    """The study's units of "input" and "output". The first heading that states one sets it for all later tables."""

    known: dict[str, str]

    @classmethod
    def of(cls, study: Study) -> Self:
        """The cell model has its own, and other simulators those that the study writes after the columns' names."""
        if study.simulator.cells or not study.data:
            return cls({"input": "dimensionless", "output": "MPa"})
        names = {"input": study.data[0].input, "output": study.data[0].output}
        return cls({role: unit for role, name in names.items() if (unit := split_heading(name)[1])})

    def factor(self, role: str, heading: str, file: Path, unstated: float = 1.0) -> float:
        if not (stated := split_heading(heading)[1]):
            return unstated
        target = self.known.setdefault(role, stated)
        if (factor := conversion(stated, target)) is None:
            raise InputError(f"{file}: {heading!r} cannot be converted to {target}. Correct its unit.")
        return factor

    def columns(self, section: DataSection) -> tuple[str, str]:
        """The names of the input and the output, with the units that their numbers have."""
        return self._labelled("input", section.input), self._labelled("output", section.measures or section.output)

    def _labelled(self, role: str, name: str) -> str:
        unit = self.known.get(role)
        if unit in (None, split_heading(name)[1]):
            return name
        return _name(name) if unit == "dimensionless" else f"{_name(name)} [{unit}]"


def read_data(section: DataSection, units: Units) -> Observations:
    file, noise = section.file, section.noise
    names = [section.input, section.output, *([noise] if isinstance(noise, str) else [])]
    table, headings = _columns(file, names, section.sheet)
    x, y, *noises = columns = list(table.numbers(headings).values())
    table.refuse(np.isnan(columns).any(0), f"one of {', '.join(names)} is empty. Fill it, or remove the row.")
    along, factor = units.factor("input", headings[0], file), units.factor("output", headings[1], file)
    deviation: Array = None
    if noises:
        deviation = noises[0] * units.factor("output", headings[2], file, factor)
    elif isinstance(noise, float):
        deviation = factor * noise
    return Observations(along * x, factor * y, deviation, along * section.noise_length, section.thin, file.name)


def read_runs(file: Path, parameters: Sequence[str], columns: tuple[str, str], units: Units) -> pd.DataFrame:
    """A row for each point of each run. An output that is not finite becomes NaN, which fails only its own run."""
    table, headings = _columns(file, [*parameters, *columns])
    numbers = table.without_infinities(headings[-2:]).numbers(headings)
    runs = pd.DataFrame(numbers).set_axis([*parameters, *columns], axis=1)
    for role, name, heading in zip(("input", "output"), columns, headings[-2:], strict=True):
        runs[name] *= units.factor(role, heading, file)
    labels = [heading for heading in table.cells if heading.lower() == "run" and heading not in headings]
    return runs.assign(run=table.text(labels[0])) if labels else runs


def _name(heading: str) -> str:
    return re.sub(r"[\s_]*[\[({][^\[({]*[\])}]\s*$", "", heading)


def _columns(path: Path, names: Sequence[str], sheet: str | None = None) -> tuple[Table, list[str]]:
    """A table, and the headings for `names`. Those may leave out their units, and case counts only if it must."""
    loose = {split_heading(name)[0] for name in names}

    def is_wanted(heading: str) -> bool:
        return split_heading(heading)[0] in loose

    table, *others = read_sheets(path, is_wanted, is_wanted, sheet).values()
    if others:
        raise InputError(f"{path}: a study reads one sheet. Name it with the key sheet.")
    headings = []
    for name in names:
        found = [heading for heading in table.headings if split_heading(heading)[0] == split_heading(name)[0]]
        found = [heading for heading in found if _name(heading) == _name(name)] or found
        found = [heading for heading in found if heading == name] or found
        if not found:
            raise unknown("column", name, table.cells, str(path))
        if len(found) > 1:
            raise InputError(f"{path}: has {len(found)} columns that could be {name!r}. Rename or remove all but one.")
        if found[0] in headings:
            raise InputError(
                f"{path}: its column {found[0]!r} would serve twice for {', '.join(names)}. Give each one."
            )
        headings += found
    return table, headings
