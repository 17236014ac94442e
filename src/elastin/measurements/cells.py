"""`Table`: columns that remember where each row came from, so that every error can name its place."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self
from unicodedata import normalize

import numpy as np

from elastin.measurements.numerals import decimal_marks, floats
from elastin.measurements.units import split_heading
from elastin.measurements.words import Column, Words
from elastin.support import Array, InputError

FORMULA = r"[=+\-@\t\r]"
"""The start of a cell that a spreadsheet would run. Elastin writes an apostrophe before it."""


@dataclass(frozen=True, eq=False)
class Table:
    """`lines` numbers the rows as `source` does. `above` holds the rows just over the header."""

    headings: tuple[str, ...]
    columns: tuple[Column, ...]
    lines: Array
    source: str
    above: tuple[list[str], ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def cells(self) -> dict[str, Column]:
        return dict(zip(self.headings, self.columns, strict=True))

    def error(self, rows: Array, problem: str) -> InputError:
        """The error for the first of the `rows` that a mask marks."""
        more = f" ({np.count_nonzero(rows) - 1} more rows like it.)" if np.count_nonzero(rows) > 1 else ""
        return InputError(f"{self.source}, row {self.lines[np.argmax(rows)]}: {problem}{more}")

    def refuse(self, rows: Array, problem: str) -> None:
        if np.any(rows):
            raise self.error(rows, problem)

    def distinct(self) -> Self:
        """The table, unless two columns share a name."""
        counts = Counter(map(split_heading, self.headings))
        if twice := [heading for heading in self.headings if counts[split_heading(heading)] > 1]:
            raise InputError(f"{self.source}: has two columns named {twice[0]!r}. Rename or remove one.")
        return self

    def take(self, rows: Array) -> Self:
        return replace(self, columns=tuple(column[rows] for column in self.columns), lines=self.lines[rows])

    def only(self, places: Iterable[int]) -> Self:
        """Some of the columns."""
        chosen = list(places)
        return replace(
            self,
            headings=tuple(self.headings[k] for k in chosen),
            columns=tuple(self.columns[k] for k in chosen),
            above=tuple([row[k] for k in chosen] for row in self.above),
        )

    def empty_rows(self) -> Array:
        empty = np.ones(len(self), bool)
        for column in self.columns:
            if empty.any():
                empty &= ~column.where(str.strip) if isinstance(column, Words) else np.isnan(column)
        return empty

    def without_empty_rows(self) -> Self:
        return self.take(~empty) if (empty := self.empty_rows()).any() else self

    def without_infinities(self, headings: Collection[str]) -> Self:
        """With empty cells where some columns say "inf", which `numbers` would refuse."""

        def finite(column: Column) -> Column:
            if isinstance(column, Words):
                return column.map(lambda cell: re.sub(r"(?i)^\s*[+-]?inf(inity)?\s*$", "", cell))
            return np.where(np.isinf(column), np.nan, column)

        pairs = zip(self.headings, self.columns, strict=True)
        return replace(self, columns=tuple(finite(own) if heading in headings else own for heading, own in pairs))

    def words(self, heading: str) -> Words:
        """A column as trimmed text; an empty cell is an empty string."""
        column = self.cells[heading]
        if not isinstance(column, Words):
            values, codes = np.unique(column, return_inverse=True)
            column = Words.of(map(as_text, values.tolist()))[codes]
        return column.map(lambda word: re.sub(f"^'(?={FORMULA})", "", normalize("NFC", word).strip()))

    def text(self, heading: str) -> Array:
        """The same as an array of strings."""
        return self.words(heading).array()

    def numbers(self, headings: Iterable[str]) -> dict[str, Array]:
        """Columns as floats; an empty cell is NaN. They are read together because they share a decimal mark."""
        cells = self.cells
        columns = {heading: cells[heading] for heading in headings}
        mark, result = self._decimal_mark(columns), {}
        for heading, column in columns.items():
            result[heading] = floats(column.names, mark)[column.codes] if isinstance(column, Words) else column
            self._refuse_cells(heading, np.isinf(result[heading]), "is not a number. Correct or empty the cell.")
        return result

    def _decimal_mark(self, columns: dict[str, Column]) -> str:
        """Each cell that can be read in only one way decides for all of them."""
        texts = {heading: column for heading, column in columns.items() if isinstance(column, Words)}
        cells = [cell for column in texts.values() for cell in column.distinct()]
        if not any("," in cell for cell in cells):
            return "."
        points = any(np.any(np.abs(np.modf(columns[heading])[0]) > 0) for heading in columns.keys() - texts.keys())
        marks = [mark for mark in decimal_marks(cells) if mark == "." or not points]
        if len(marks) != 1:
            doubt = "could hold a decimal or a thousands comma" if marks else "has a comma, but others have points"
            for heading, column in texts.items():
                remedy = f"{doubt}. Save the numbers with decimal points and no grouping."
                self._refuse_cells(heading, column.where(lambda cell: "," in cell), remedy)
        return marks[0]

    def _refuse_cells(self, heading: str, rows: Array, problem: str) -> None:
        if rows.any():
            cell = self.words(heading).at(np.argmax(rows))
            raise self.error(rows, f"{cell[:40]!r} in column {heading!r} {problem}")


def as_text(value: object) -> str:
    """A cell as a spreadsheet shows it."""
    if isinstance(value, float) and (value.is_integer() or math.isnan(value)):
        return str(int(value)) if value.is_integer() else ""
    return str(value)
