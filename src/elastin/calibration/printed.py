"""The curve in a program's output."""

import re

from elastin.calibration.simulators import RunError
from elastin.support import Array

_DELIMITER = re.compile("[,;\t]")
_UNIT = re.compile(r" ?\[[^\[\]]*\]")


def without_unit(column: str) -> str:
    return _UNIT.sub("", column)


def parse_curve(text: str, columns: tuple[str, str]) -> tuple[Array, Array]:
    """Two named columns of a table amid other lines, or else a bare table of two columns."""
    lines, wanted = text.splitlines(), list(map(without_unit, columns))
    header = next((k for k, line in enumerate(lines) if set(wanted) <= set(_cells(line.lstrip("# ")))), None)
    if header is None:
        names, body = wanted, _bare_rows(lines)
    else:
        _check_units(lines[header], columns)
        names, body = _cells(lines[header].lstrip("# ")), _rows_under(lines[header], lines[header + 1 :])
    if not body:
        raise RunError("incomplete", f"it gave no table with the columns {columns[0]} and {columns[1]}")
    curve: list[Array] = []
    for row in body:
        pair = [_number(row[names.index(name)]) for name in wanted] if len(row) == len(names) else [None]
        if None in pair:
            raise RunError("incomplete", f"row {len(curve) + 1} of its table is {','.join(row)[:80]!r}")
        curve.append(pair)
    x, y = zip(*curve, strict=True)
    return x, y


def _rows(lines: list[str]) -> list[list[str]]:
    return [row for row in map(_cells, lines) if _number(row[0]) is not None]


def _rows_under(header: str, lines: list[str]) -> list[list[str]]:
    if _DELIMITER.search(header):  # "2 steps done" is no row of such a table
        lines = [line for line in lines if _DELIMITER.search(line) or len(line.split()) < 2]
    return _rows(lines)


def _bare_rows(lines: list[str]) -> list[list[str]]:
    """No rows, unless the table has two columns and no header that names others."""
    start = next((k for k, line in enumerate(lines) if _rows([line])), 0)
    above, rows = lines[start - 1] if start else "", _rows(lines[start:])
    other_columns = _DELIMITER.search(above) and all(map(str.isidentifier, _cells(above.lstrip("# "))))
    return rows if rows and len(rows[0]) == 2 and not other_columns else []


def _check_units(header: str, columns: tuple[str, str]) -> None:
    for column in filter(_UNIT.search, columns):
        given = re.search(rf"(?<!\w){re.escape(without_unit(column))}{_UNIT.pattern}", header)
        if given and given[0].replace(" ", "") != column.replace(" ", ""):
            raise RunError("incomplete", f"it gave {given[0]}, but the data are {column}")


def _cells(line: str) -> list[str]:
    cells = re.split(_DELIMITER if _DELIMITER.search(line) else " +", _UNIT.sub("", line).strip())
    return [cell.strip(" \"'") for cell in cells]


def _number(cell: str) -> float | None:
    try:
        return float(cell.lower().replace("d", "e"))  # Fortran writes 1.0D-3
    except ValueError:
        return None
