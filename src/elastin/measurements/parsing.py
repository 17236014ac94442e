"""From delimited text to columns. Arrow parses it: it loads in a tenth of pandas's time, and runs faster."""

import csv
import io
import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.csv

from elastin.measurements.words import Column, Words
from elastin.support import InputError

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 20_000_000, 2**14, 100_000_000

_TEXT = pa.dictionary(pa.int32(), pa.string())


def split_line(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def parse(body: str, delimiter: str, numeric: Collection[int] | None, source: str) -> list[Column]:
    """Columns with a row for every line, empty ones too.

    Those that hold only plain numbers become floats if they are among the `numeric` ones, or if that is None.
    """
    body = body if body.endswith("\n") else body + "\n"
    first = re.search(".+", body)
    width, count = len(split_line(first[0], delimiter)) if first else 1, body.count("\n")
    _check_size(count, width, source)
    # Arrow takes only a rectangle, with no space before a quote. A last, empty line shows that all quotes closed.
    table = None if '"' in body and ' "' in body else _arrow_table(body + "\n", delimiter, width, numeric)
    if table is None or len(table) != count + 1:
        body, width = _rectangle(body, delimiter, source)
        table = _arrow_table(body + "\n", delimiter, width, numeric)
    if table is None:
        raise InputError(f"{source}: is not a table, since a row is over a megabyte long. Save it again as CSV.")
    return [_column(column.combine_chunks())[:-1] for column in table.columns]


def _check_size(rows: int, width: int, source: str) -> None:
    if rows > MOST_ROWS or width > MOST_COLUMNS or rows * width > MOST_CELLS:
        raise InputError(
            f"{source}: has over {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
            "Split or thin it."
        )


def _arrow_table(body: str, delimiter: str, width: int, numeric: Collection[int] | None) -> pa.Table | None:
    """None if some row has another width."""
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(body.encode(errors="replace")),
            pyarrow.csv.ReadOptions(column_names=[str(k) for k in range(width)]),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={str(k): _TEXT for k in range(width) if numeric is not None and k not in numeric},
                null_values=[""],
                true_values=[],
                false_values=[],
                auto_dict_encode=True,
                auto_dict_max_cardinality=MOST_ROWS,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _rectangle(body: str, delimiter: str, source: str) -> tuple[str, int]:
    """The text with every row on one line and as wide as the widest, and that width."""
    lines = body.split("\n")
    if '"' not in body:
        widths = [line.count(delimiter) + 1 for line in lines[:-1]]
        _check_size(len(widths), width := max(widths), source)
        return "".join(f"{line}{delimiter * (width - own)}\n" for line, own in zip(lines, widths, strict=False)), width
    *rows, last = csv.reader((line + " " for line in lines), delimiter=delimiter, skipinitialspace=True)
    if any(last):
        raise csv.Error("a quote never ends")
    _check_size(len(rows), width := max(map(len, rows)), source)
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([*row, *[""] * (width - len(row))] for row in rows)
    return text.getvalue(), width


def _column(values: pa.Array) -> Column:
    # Arrow's own to_numpy would load pandas.
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        return np.asarray(pa.record_batch([values], ["values"]).to_tensor(null_to_nan=True), float)[:, 0]
    if pa.types.is_dictionary(values.type):
        return Words(np.from_dlpack(values.indices), values.dictionary.to_pylist())
    if pa.types.is_null(values.type):
        return np.full(len(values), np.nan)
    return Words.of(text or "" for text in values.cast(pa.string()).to_pylist())  # dates and times
