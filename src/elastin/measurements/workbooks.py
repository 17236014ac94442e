"""Workbooks, as the text of their sheets."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import python_calamine

from elastin.measurements.cells import as_text
from elastin.support import LARGEST_FILE, InputError, read_bytes, unknown

MOST_CELLS = 50_000_000
"""In the rectangle from a sheet's first cell to its last, which is what gets held in memory."""


def workbook_as_text(path: Path, sheet: str | None, known: Callable[[list[str]], int]) -> dict[str, str]:
    """The chosen sheet, "all" that hold tables, or else the only one that does, as CSV."""
    data = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(data):
            _check_expansion(zipfile.ZipFile(data), path)
        data.seek(0)
        book = python_calamine.CalamineWorkbook.from_filelike(data)
        if sheet not in (None, "all", *book.sheet_names):
            raise unknown("sheet", sheet, book.sheet_names, str(path))
        names = [sheet] if sheet and sheet in book.sheet_names else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False) for name in names}
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is not a whole workbook ({error}). Save it again.") from error
    tables = [name for name, rows in sheets.items() if any(known(list(map(str, row))) > 1 for row in rows[:200])]
    if len(tables) > 1 and sheet is None:
        raise InputError(
            f"{path}: the sheets {', '.join(tables)} all hold tables. Choose one with --sheet, or import --sheet all."
        )
    return {name: _as_csv(sheets[name]) for name in tables or list(sheets)[:1]}


def _as_csv(rows: list) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [" ".join(as_text(cell).splitlines()) for cell in row] for row in rows
    )
    return text.getvalue()


def _check_expansion(archive: zipfile.ZipFile, path: Path) -> None:
    too_large = sum(member.file_size for member in archive.infolist()) > LARGEST_FILE
    for name in archive.namelist():
        if not too_large and "sheets/" in name and name.endswith(".xml"):
            content = archive.read(name)
            columns = set(re.findall(rb"<(?:\w+:)?c\s[^>]*?\br=.([A-Z]+)", content))
            rows = max(map(int, re.findall(rb"<(?:\w+:)?(?:row|c)\s[^>]*?\br=.[A-Z]*(\d{1,12})", content)), default=0)
            width = max(
                (sum((letter - 64) * 26**k for k, letter in enumerate(column[::-1])) for column in columns), default=0
            )
            too_large = rows * width > MOST_CELLS
    if too_large:
        raise InputError(
            f"{path}: unpacks to over {LARGEST_FILE / 2**30:g} GB, or a sheet spans over {MOST_CELLS:,} cells. "
            "Delete stray cells far from the table, or save the table as CSV."
        )
