"""What describes each specimen: its subject, its reference state and any other column that is constant within it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from elastin.measurements.cells import Table
from elastin.measurements.columns import LABELS
from elastin.measurements.tables import Source, read_table
from elastin.measurements.units import split_heading
from elastin.measurements.words import Words
from elastin.support import Array, InputError, unknown

REFERENCES = {"unloaded": "unloaded", "preload": "preload", "preloaded": "preload"}


def described(specimen: Words, texts: Mapping[str, Words], place: Callable[[Array], str]) -> dict[str, Words]:
    """The columns that vary within no specimen, with a row for each of `specimen.names`. Empty cells do not count."""
    result = {}
    for name, column in texts.items():
        filled, codes = column.where(bool), np.full(len(specimen.names), -1)
        codes[specimen.codes[filled]] = column.codes[filled]
        differs = filled & (column.codes != codes[specimen.codes])
        if not differs.any():
            result[name] = Words.of([*column.names, ""])[codes]
        elif name in ("subject", "reference"):
            row = np.argmax(differs)
            raise InputError(
                f"{place(row)}: the specimen {specimen.at(row)!r} has more than one {name}. "
                "Give different specimens different names."
            )
    return result


def sheet_rows(table: Table, wanted: Sequence[str] | None = None) -> dict[str, int]:
    """The row of each wanted specimen in a sheet, or of all."""
    heading = next((heading for heading in table.headings if split_heading(heading)[0] == "specimen"), None)
    if heading is None:
        raise InputError(f"{table.source}, header row: has no column 'specimen'. Add one with the specimens' names.")
    names, used, rows = table.text(heading), set(wanted or ()), dict[str, int]()
    for row, name in enumerate(names):
        if (wanted is None or name in used) and rows.setdefault(name, row) != row:
            raise table.error(np.arange(len(table)) == row, "repeats a specimen. Give each of them one row.")
    if missing := sorted(used - set(rows)):
        raise InputError(f"{table.source}: has no row for the specimen {missing[0]!r}. Add one for every specimen.")
    return rows


def with_sheet(descriptors: dict[str, Words], names: Sequence[str], source: Source) -> dict[str, Words]:
    """A sheet fills in what the tests leave empty."""
    table, result = read_table(source, LABELS.__contains__), dict(descriptors)
    rows = sheet_rows(table, names)
    for heading in table.headings:
        if (name := split_heading(heading)[0]) != "specimen":
            given = table.text(heading)[[rows[specimen] for specimen in names]]
            result[name] = _filled(descriptors.get(name), given)
    return result


def with_subjects(descriptors: dict[str, Words], names: Sequence[str], column: str | None) -> dict[str, Words]:
    """A specimen without a subject is its own. Groups that differ only in letter case become one."""
    result = {name: _in_one_case(words) for name, words in descriptors.items() if name != "reference"}
    name = "subject" if column is None else split_heading(column)[0]
    if column is not None and name not in result:
        raise unknown("descriptor", column, result)
    return result | {"subject": _filled(result.get(name), names)}


def reference_state(descriptors: dict[str, Words], given: str | None) -> str | None:
    in_tables = descriptors["reference"].distinct() if "reference" in descriptors else []
    stated = {state.lower() for state in [*in_tables, given] if state}
    if wrong := stated - set(REFERENCES):
        raise unknown("reference state", min(wrong), ["unloaded", "preload"])
    states = {REFERENCES[state] for state in stated}
    if len(states) > 1:
        raise InputError("The tests mix the reference states unloaded and preload. Refer all stretches to one.")
    return min(states, default=None)


def _filled(words: Words | None, defaults: Sequence[str]) -> Words:
    return Words.of(defaults if words is None else np.where(words.where(bool), words.array(), defaults).tolist())


def _in_one_case(words: Words) -> Words:
    spellings: dict[str, str] = {}
    return Words.of(spellings.setdefault(word.lower(), word) for word in words.array())
