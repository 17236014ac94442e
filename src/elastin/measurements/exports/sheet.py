"""The sheet of specimens, with their dimensions and descriptors."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from elastin.measurements.exports.recipe import DIMENSIONS
from elastin.measurements.specimens import sheet_rows
from elastin.measurements.tables import read_table
from elastin.measurements.units import conversion, split_heading
from elastin.support import Array, InputError, unknown


@dataclass(frozen=True)
class Sheet:
    """Columns of `sizes`, in millimetres, and of `texts`. Without a `path` it is empty, and misses no specimen."""

    path: Path | None = None
    rows: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, Array] = field(default_factory=dict)
    texts: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        table = read_table(path, lambda name: name == "specimen" or _is_size(name), _is_size)
        rows, names = sheet_rows(table), {heading: split_heading(heading)[0] for heading in table.headings}
        sizes = {}
        for heading, values in table.numbers(h for h, name in names.items() if _is_size(name)).items():
            name = _dimension(names[heading])
            if (factor := conversion(split_heading(heading)[1], DIMENSIONS[name])) is None:
                raise InputError(
                    f"{path}, header row: {heading!r} has no unit. Name it like '{name} [{DIMENSIONS[name]}]'."
                )
            table.refuse(values <= 0, f"its {name} is not positive. Correct or empty the cell.")
            sizes[name] = values * factor
        texts = {h: table.text(h) for h, name in names.items() if name != "specimen" and not _is_size(name)}
        return cls(path, rows, sizes, texts)

    def dimensions(self, specimen: str) -> dict[str, float]:
        if self.path and specimen not in self.rows:
            raise unknown("specimen", specimen, self.rows, f"{self.path} needs a row for every specimen")
        own = {name: values[self.rows[specimen]] for name, values in self.sizes.items()}
        return {name: value for name, value in own.items() if np.isfinite(value)}

    def descriptors(self, specimen: str) -> dict[str, str]:
        return {heading: values[self.rows[specimen]] for heading, values in self.texts.items()}


def _dimension(name: str) -> str:
    """'gauge_length_x' as 'gauge'."""
    return name.replace("_length", "").removesuffix("_x")


def _is_size(name: str) -> bool:
    return _dimension(name) in DIMENSIONS
