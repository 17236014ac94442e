"""Writing tables as CSV."""

import re
from collections.abc import Iterable

import pandas as pd

from elastin.measurements.tables import FORMULA
from elastin.support import FilePath, atomic


def write_table(frames: pd.DataFrame | Iterable[pd.DataFrame], path: FilePath) -> None:
    """Writes a table, or its parts in turn, as CSV. Text that a spreadsheet would run gets an apostrophe."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for number, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
            safe = frame.apply(_inert_column).rename(columns=_inert) if len(frame) else frame
            safe.to_csv(file, index=False, header=number == 0, lineterminator="\n")


def _inert(value: object) -> object:
    risky = isinstance(value, str) and re.match(FORMULA, value) and not re.fullmatch(r"[+-][\d.eE+-]*", value)
    return f"'{value}" if risky else value


def _inert_column(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.map({value: _inert(value) for value in column.dropna().unique()})
