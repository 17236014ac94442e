"""Tables as people save them: any usual delimiter, decimal mark and encoding, workbooks, title and units rows.

A `Table` remembers where each row came from, so that every error can name its place.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from elastin.measurements.units import split_heading
from elastin.measurements.workbooks import as_text, workbook_as_text
from elastin.support import Array, FilePath, InputError, read_text

HEADER_ROWS = 200
"""The header must lie among this many first rows."""

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 20_000_000, 2**14, 100_000_000

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_EMPTY = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"]
_UNIT_CELL = re.compile(r"[\[(]?\s*([^\W\d][^\[\]()]{0,20}|[-°%])?\s*[\])}]?|[\[(]1[\])]")
FORMULA = r"[=+\-@\t\r]"


@dataclass(frozen=True)
class Table:
    """`cells` under their headings, indexed by their row in `source`. `above` holds rows just over the header."""

    cells: pd.DataFrame
    source: str
    above: tuple[list[str], ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    def error(self, rows: Array, problem: str) -> InputError:
        """The error for the first of the `rows` that a mask marks."""
        more = f" ({np.count_nonzero(rows) - 1} more rows like it.)" if np.count_nonzero(rows) > 1 else ""
        return InputError(f"{self.source}, row {self.cells.index[np.argmax(rows)]}: {problem}{more}")

    def refuse(self, rows: Array, problem: str) -> None:
        if np.any(rows):
            raise self.error(rows, problem)

    def distinct(self) -> "Table":
        """The table, unless two columns share a name."""
        names = pd.Index([split_heading(heading) for heading in self.cells.columns])
        if names.has_duplicates:
            heading = self.cells.columns[names.duplicated()][0]
            raise InputError(f"{self.source}: has two columns named {heading!r}. Rename or remove one.")
        return self

    def take(self, rows: Array) -> "Table":
        return replace(self, cells=self.cells[rows])

    def text(self, heading: str) -> Array:
        """A column as trimmed strings; an empty cell is an empty string."""
        codes, values = pd.factorize(self.cells[heading])
        words = [re.sub(f"^'(?={FORMULA})", "", normalize("NFC", as_text(value)).strip()) for value in values]
        return np.array([*words, ""], object)[codes]

    def numbers(self, headings: Iterable[str]) -> dict[str, Array]:
        """Columns as floats; an empty cell is NaN. They are read together because they share a decimal mark."""
        columns = {heading: self.cells[heading] for heading in headings}
        texts = {h: _tidied(c) for h, c in columns.items() if not pd.api.types.is_any_real_numeric_dtype(c)}
        if any(text.str.contains(",", regex=False).any() for text in texts.values()):
            points = any((columns[heading] % 1 > 0).any() for heading in columns.keys() - texts.keys())
            texts = self._without_commas(texts, points)
        result = {}
        for heading, column in columns.items():
            values = pd.to_numeric(texts.get(heading, column), errors="coerce").to_numpy(float, na_value=np.nan)
            empty = texts[heading].str.lower().isin(_EMPTY) if heading in texts else np.isnan(values)
            if (bad := ~np.isfinite(values) & ~np.asarray(empty)).any():
                value = str(column.iloc[np.argmax(bad)])[:40]
                raise self.error(bad, f"{value!r} in column {heading!r} is not a number. Correct or empty the cell.")
            result[heading] = values
        return result

    def _without_commas(self, texts: dict[str, pd.Series], points: bool) -> dict[str, pd.Series]:
        """Each cell that can be read in only one way decides between 1,234.5 and 1.234,5 for all of them.

        `points` says that other columns have decimal points.
        """
        grouped = r"[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?"

        def fits(text: pd.Series, group: str, mark: str) -> Array:
            plain = ~text.str.contains(group, regex=False)
            return (plain | text.str.fullmatch(grouped.format(group, mark))).to_numpy(bool)

        styles = [
            s for s in ((",", "."), (".", ","))[: 2 - points] if all(fits(text, *s).all() for text in texts.values())
        ]
        if len(styles) != 1:
            heading, text = next((h, t) for h, t in texts.items() if t.str.contains(",", regex=False).any())
            rows = text.str.contains(",", regex=False).to_numpy(bool)
            doubt = "could hold a decimal or a thousands comma" if styles else "has a comma, but others have points"
            value = f"{text.iloc[np.argmax(rows)][:40]!r} in column {heading!r}"
            raise self.error(rows, f"{value} {doubt}. Save the numbers with decimal points and no grouping.")
        group, mark = styles[0]
        return {h: text.str.replace(group, "").str.replace(mark, ".") for h, text in texts.items()}


def _tidied(column: pd.Series) -> pd.Series:
    text = column.astype(object).where(column.notna(), "").astype(str).str.strip().str.removeprefix("'")
    return text.str.replace("\N{MINUS SIGN}", "-").str.replace(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", regex=True)


def read_table(
    source: FilePath | pd.DataFrame,
    is_known: Callable[[str], bool],
    is_numeric: Callable[[str], bool] = lambda name: False,
    sheet: str | None = None,
) -> Table:
    """The table under the row with the most known column names. Other than numeric columns stay text."""
    if isinstance(source, pd.DataFrame):
        frame = source.set_axis([str(heading).strip() for heading in source.columns], axis=1)
        return Table(frame.set_axis(range(len(frame))), "the DataFrame").distinct()
    tables = read_sheets(
        Path(source), lambda h: is_known(split_heading(h)[0]), lambda h: is_numeric(split_heading(h)[0]), sheet
    )
    if len(tables) > 1:
        raise InputError(f"{source}: only elastin import reads all sheets at once. Choose one with --sheet.")
    return next(iter(tables.values())).distinct()


def read_sheets(
    path: Path, is_known: Callable[[str], bool], is_numeric: Callable[[str], bool], sheet: str | None
) -> dict[str, Table]:
    """A file's tables by sheet: one, unless `sheet` is "all". The two tests take whole headings."""

    def known(cells: list[str]) -> int:
        return sum(is_known(cell.lstrip("# ")) for cell in cells if not cell.lstrip("+-")[:1].isdigit())

    texts = workbook_as_text(path, sheet, known) if path.suffix.lower() in WORKBOOKS else {"": read_text(path)}
    try:
        return {
            name: _parse(text, f"{path}, sheet {name}" if len(texts) > 1 else str(path), known, is_numeric)
            for name, text in texts.items()
        }
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path}: is not a table ({error}). Check that every quote is closed.") from error


def _header(lines: list[str], known: Callable[[list[str]], int]) -> tuple[int, str]:
    """The header's row and the delimiter. Of rows that know as many names, the first wins."""

    def rank(candidate: tuple[int, str]) -> tuple[int, bool, int, int]:
        found = _cells(lines, *candidate)
        return known(found), sum(map(bool, found)) > 1, -candidate[0], len(found)

    wordy = [row for row, line in enumerate(lines) if re.search(r"[^\W\deE]", line)] or [0]
    return max(((row, delimiter) for row in wordy for delimiter in ",;\t|" if delimiter in f"{lines[row]},"), key=rank)


def _cells(lines: list[str], row: int, delimiter: str) -> list[str]:
    return [
        cell.strip() for cell in next(csv.reader(lines[row : row + 1], delimiter=delimiter, skipinitialspace=True), [])
    ]


def _parse(text: str, source: str, known: Callable[[list[str]], int], is_numeric: Callable[[str], bool]) -> Table:
    lines = text.split("\n", HEADER_ROWS)[:HEADER_ROWS]
    row, delimiter = _header(lines, known)
    headings, below, start = _cells(lines, row, delimiter), _cells(lines, row + 1, delimiter), row + 1
    if not any(headings):
        raise InputError(f"{source}: is empty. Give a table with a row of column names.")
    headings[0] = headings[0].lstrip("# ")
    numeric = [i for i, heading in enumerate(headings) if is_numeric(heading)]
    units = [below[i] if i < len(below) else "" for i in numeric]
    if any(u.lower() not in _EMPTY for u in units) and all(map(_UNIT_CELL.fullmatch, units)) and below != headings:
        start += 1
        for i, unit in zip(numeric, units, strict=True):
            if unit.strip("[](){} -1") and not split_heading(headings[i])[1]:
                headings[i] += f" [{unit.strip('[](){} ')}]"

    body = "\n" + text[sum(len(line) + 1 for line in lines[:start]) :]
    # Comments and repeated headers become empty lines, which keeps the rows' numbers.
    body = body.replace(f"\n{lines[row]}\n", "\n\n") if lines[row] and lines[row][0] in body else body
    body = re.sub(r"\n# .*", "\n", body) if "#" in body else body
    # Text is slow to parse, and only a table with labels has descriptors to keep as they were typed.
    labelled = known(headings) > len(numeric)
    width, count = len(headings) + 1, body.count("\n")

    def parsed(width: int) -> pd.DataFrame:
        if count > MOST_ROWS or width > MOST_COLUMNS or count * width > MOST_CELLS:
            raise InputError(
                f"{source}: has over {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
                "Split or thin it."
            )
        return pd.read_csv(
            io.BytesIO((delimiter * (width - 1) + body).encode(errors="replace")),
            sep=delimiter,
            names=range(width),
            dtype={i: object for i in range(width) if i not in numeric and labelled},
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )

    try:
        frame = parsed(width)
    except pd.errors.ParserError:
        frame = parsed(width := max(width, *(line.count(delimiter) + 1 for line in body.split("\n"))))
    empty = np.logical_and.reduce(
        [np.isnan(frame[i]) for i in numeric if frame[i].dtype == float][:1] or [np.ones(len(frame), bool)]
    )
    empty[empty] = frame[empty].isna().all(axis=1)
    table = Table(frame.set_axis(frame.index + start)[~empty], source)
    for extra in (i for i in range(len(headings), width) if frame[i].notna().any()):
        table.refuse(
            table.text(extra) != "",  # type: ignore[arg-type]
            "has more cells than there are column names. Name every column, and quote cells that hold a comma.",
        )
    named = [i for i, heading in enumerate(headings) if heading]
    above = ([*_cells(lines, k, delimiter), *[""] * len(headings)] for k in range(row))
    adjacent = list(takewhile(any, reversed(list(above))))[::-1]
    return Table(
        table.cells[named].set_axis([headings[i] for i in named], axis=1),
        source,
        tuple([r[i] for i in named] for r in adjacent),
    )
