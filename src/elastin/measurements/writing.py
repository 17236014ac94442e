"""Writing tables as CSV. Arrow formats the numbers, ten times faster than pandas and with the same digits."""

import csv
import io
import re
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from elastin.measurements.cells import FORMULA
from elastin.support import FilePath, atomic


def write_table(frames: pd.DataFrame | Iterable[pd.DataFrame], path: FilePath) -> None:
    """Writes a table, or its parts in turn, as CSV. Text that a spreadsheet would run gets an apostrophe."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        for number, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
            if number == 0:
                csv.writer(header := io.StringIO(), lineterminator="\n").writerow(map(_inert, frame.columns))
                file.write(header.getvalue().encode(errors="replace"))
            columns = [_arrow_column(column) for _, column in frame.items()]
            texts = (text for c in columns if pa.types.is_dictionary(c.type) for text in c.dictionary.to_pylist())
            # Arrow quotes either all text or none.
            quoting = "needed" if any(re.search('[,"\r\n]', text) for text in texts) else "none"
            options = pyarrow.csv.WriteOptions(include_header=False, batch_size=2**14, quoting_style=quoting)
            pyarrow.csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)


def _arrow_column(column: pd.Series) -> pa.Array:
    if pd.api.types.is_any_real_numeric_dtype(column):
        return pa.array(column)
    codes, values = pd.factorize(column)
    texts = pa.array([_inert(value).encode(errors="replace") for value in values], pa.string())
    return pa.DictionaryArray.from_arrays(codes, texts, mask=codes < 0)


def _inert(value: object) -> str:
    risky = isinstance(value, str) and re.match(FORMULA, value) and not re.fullmatch(r"[+-][\d.eE+-]*", value)
    return f"'{value}" if risky else str(value)
