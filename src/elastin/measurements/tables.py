"""Finding the table in a file as people save it: any usual delimiter and encoding, workbooks, title and units rows."""

import csv
import re
from collections.abc import Callable
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from elastin.measurements.cells import Table as Table
from elastin.measurements.cells import as_text
from elastin.measurements.numerals import EMPTY
from elastin.measurements.parsing import parse, split_line
from elastin.measurements.units import split_heading
from elastin.measurements.words import Column, Words
from elastin.measurements.workbooks import workbook_as_text
from elastin.support import InputError, read_text

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | PathLike[str] | pd.DataFrame"
Test: TypeAlias = Callable[[str], bool]

HEADER_ROWS = 200
"""The header must lie among this many first rows."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_LETTER = re.compile(r"[^\W\deE]")

_UNIT_CELL = re.compile(r"[\[(]?\s*([^\W\d][^\[\]()]{0,20}|[-°%])?\s*[\])}]?|[\[(]1[\])]")


def read_table(
    source: Source, is_known: Test, is_numeric: Test = lambda name: False, sheet: str | None = None
) -> Table:
    """The table under the row with the most known column names. Other than numeric columns stay text."""
    if not isinstance(source, str | PathLike):
        return _from_frame(source).distinct()
    tables = read_sheets(
        Path(source), lambda h: is_known(split_heading(h)[0]), lambda h: is_numeric(split_heading(h)[0]), sheet
    )
    if len(tables) > 1:
        raise InputError(f"{source}: only elastin import reads all sheets at once. Choose one with --sheet.")
    return next(iter(tables.values())).distinct()


def read_sheets(path: Path, is_known: Test, is_numeric: Test, sheet: str | None) -> dict[str, Table]:
    """A file's tables by sheet: one, unless `sheet` is "all". The two tests take whole headings."""

    def known(cells: list[str]) -> int:
        return sum(is_known(cell.lstrip("# ")) for cell in cells if not cell.lstrip("+-")[:1].isdigit())

    texts = workbook_as_text(path, sheet, known) if path.suffix.lower() in WORKBOOKS else {"": read_text(path)}
    try:
        return {
            name: _from_text(text, f"{path}, sheet {name}" if len(texts) > 1 else str(path), known, is_numeric)
            for name, text in texts.items()
        }
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Check that every quote is closed.") from error


def _from_frame(frame: "pd.DataFrame") -> Table:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A {type(frame).__name__} is no table. Give a file or a DataFrame.")

    def converted(column: pd.Series) -> Column:
        if pd.api.types.is_float_dtype(column):
            return column.to_numpy(float, na_value=np.nan)
        codes, values = pd.factorize(column)
        return Words.of([*map(as_text, values), ""])[codes]

    headings = tuple(str(heading).strip() for heading in frame.columns)
    return Table(
        headings, tuple(converted(column) for _, column in frame.items()), np.arange(len(frame)), "the DataFrame"
    )


def _from_text(text: str, source: str, known: Callable[[list[str]], int], is_numeric: Test) -> Table:
    lines = [*text.split("\n", HEADER_ROWS + 1)[: HEADER_ROWS + 1], ""]
    row, delimiter = _header(lines[:HEADER_ROWS], known)
    headings, start = split_line(lines[row], delimiter), row + 1
    if not any(headings):
        raise InputError(f"{source}: is empty. Give a table with a row of column names.")
    headings[0] = headings[0].lstrip("# ")
    numeric = [k for k, heading in enumerate(headings) if is_numeric(heading)]
    if with_units := _with_units(headings, split_line(lines[start], delimiter), numeric):
        headings, start = with_units, start + 1

    body = _without_remarks(text[sum(len(line) + 1 for line in lines[:start]) :], lines[row])
    # Text is slow to parse, and only a table with labels has descriptors to keep as they were typed.
    columns = parse(body, delimiter, set(numeric) if known(headings) > len(numeric) else None, source)
    count, named = len(columns[0]), len(headings)
    columns += [np.full(count, np.nan)] * (named - len(columns))
    above = [[*split_line(line, delimiter), *[""] * len(columns)] for line in lines[:row]]
    table = Table(
        (*headings, *[""] * (len(columns) - named)),
        tuple(columns),
        start + 1 + np.arange(count),
        source,
        tuple(takewhile(any, above[::-1]))[::-1],
    )
    table.refuse(
        ~table.only(range(named, len(columns))).empty_rows(),
        "has more cells than there are column names. Name every column, and quote cells that hold a comma.",
    )
    return table.only(k for k, heading in enumerate(headings) if heading).without_empty_rows()


def _header(lines: list[str], known: Callable[[list[str]], int]) -> tuple[int, str]:
    """The header's row and the delimiter. Of rows that know as many names, the first wins."""

    def rank(candidate: tuple[int, str]) -> tuple[int, bool, int, int]:
        row, delimiter = candidate
        found = split_line(lines[row], delimiter)
        return known(found), sum(map(bool, found)) > 1, -row, len(found)

    wordy = [row for row, line in enumerate(lines) if _LETTER.search(line)] or [0]
    return max(((row, delimiter) for row in wordy for delimiter in ",;\t|" if delimiter in f"{lines[row]},"), key=rank)


def _with_units(headings: list[str], below: list[str], numeric: list[int]) -> list[str] | None:
    """The headings with the units that stand under the numeric ones, if that row holds units."""
    units = {k: below[k] if k < len(below) else "" for k in numeric}
    if below == headings or all(unit.lower() in EMPTY for unit in units.values()):
        return None
    if not all(map(_UNIT_CELL.fullmatch, units.values())):
        return None
    completed = list(headings)
    for k, unit in units.items():
        if unit.strip("[](){} -1") and not split_heading(headings[k])[1]:
            completed[k] += f" [{unit.strip('[](){} ')}]"
    return completed


def _without_remarks(body: str, header: str) -> str:
    """Comments and repeated headers become empty lines, which keeps the rows' numbers."""
    # Looking for one letter is many times quicker than the replacements.
    if all(letter in body for letter in header):
        body = f"\n{body}\n".replace(f"\n{header}\n", "\n\n")[1:]
    return re.sub(r"(?m)^# .*", "", body) if "#" in body else body
