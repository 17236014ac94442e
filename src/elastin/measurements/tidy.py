"""Reading tidy tables into `Tests`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from elastin.measurements import columns as tidy
from elastin.measurements.cells import Table
from elastin.measurements.columns import Labels
from elastin.measurements.protocols import Deformation, deformation, protocol_name
from elastin.measurements.specimens import described, reference_state, with_sheet, with_subjects
from elastin.measurements.tables import Source, read_table
from elastin.measurements.tests import Tests
from elastin.measurements.units import split_heading
from elastin.measurements.words import Column, Words, joined
from elastin.support import InputError

TestsLike: TypeAlias = "Tests | Source | Sequence[Source]"
_TOTALS = ("total", "sum", "mean", "average")


class _Part(NamedTuple):
    """What one table adds to the tests."""

    given: dict[str, Column]
    labels: Labels
    descriptors: dict[str, Column]
    columns: list[tidy.StressColumn]
    deformation: Deformation
    notes: Sequence[str] = ()


def read_tests(
    *sources: "Source | Sequence[Source]",
    specimens: "Source | None" = None,
    subject: str | None = None,
    reference: str | None = None,
    sheet: str | None = None,
) -> Tests:
    """Reads tidy tables, DataFrames, and exports that need no options. Rows with one specimen's name belong together.

    specimens  a sheet with a column `specimen` and further descriptors
    subject    the descriptor that names the animal or donor, if it is not called `subject`
    reference  "unloaded" or "preload", if the tables have no column `reference`
    sheet      the sheet to read from workbooks
    """
    listed = [one for source in sources for one in (source if isinstance(source, list | tuple) else [source])]
    if not listed:
        raise InputError("There is no table to read. Give a file or a DataFrame.")
    parts = [_read_part(source, sheet) for source in listed]
    counts = [len(part.labels.line) for part in parts]
    labels = Labels(**joined([part.labels._asdict() for part in parts], counts)).in_order()
    columns = tuple(dict.fromkeys(column for part in parts for column in part.columns))
    descriptors = described(labels.specimen, joined([part.descriptors for part in parts], counts), labels.place)
    if specimens is not None:
        descriptors = with_sheet(descriptors, labels.specimen.names, specimens)
    return Tests(
        unit=columns[0].unit,
        reference=reference_state(descriptors, reference),
        columns=columns,
        given=joined([part.given for part in parts], counts),
        labels=labels,
        descriptors=with_subjects(descriptors, labels.specimen.names, subject),
        deformation=Deformation(*map(np.concatenate, zip(*(part.deformation for part in parts), strict=True))),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def as_tests(tests: TestsLike) -> Tests:
    return tests if isinstance(tests, Tests) else read_tests(tests)


def _read_part(source: Source, sheet: str | None) -> _Part:
    table = read_table(source, tidy.is_known, tidy.is_numeric, sheet)
    if not isinstance(source, str | PathLike):
        return _checked(table, "specimen")
    if any(tidy.is_numeric(split_heading(heading)[0]) for heading in table.headings):
        return _checked(table, Path(source).stem)

    from elastin.measurements.exports.importing import import_files  # late, so that errors in tidy tables are quick
    from elastin.measurements.exports.recipe import Recipe

    imported = import_files([Path(source)], Recipe(sheet=sheet))
    given = imported.columns
    table = Table(tuple(given), tuple(given.values()), 1 + np.arange(len(given["specimen"])), str(source))
    return _checked(table, "")._replace(notes=imported.notes)


def _checked(table: Table, default_specimen: str) -> _Part:
    headings, stresses = tidy.named_columns(table), tidy.stress_columns(table)
    numeric = {name: heading for name, heading in headings.items() if tidy.is_numeric(name)}
    if not set(numeric) & set(tidy.DEFORMATION):
        raise InputError(f"{table.source}, header row: no column gives a deformation. Add stretch_x or shear.")
    numbers = table.numbers([*numeric.values(), *(column.heading for column in stresses)])
    filled = np.isfinite(list(numbers.values())).any(0)
    if not filled.any():
        raise InputError(f"{table.source}: has no rows of numbers below its header. Add the measured points.")
    table = replace(table, columns=tuple(numbers[h] if h in numbers else table.words(h) for h in table.headings))
    table = table.take(filled)

    given, blank = table.cells, Words.repeated("", len(table))
    values = {name: given[heading] for name, heading in numeric.items()}
    text = {name: given[heading] for name, heading in headings.items() if name not in numeric}
    angle = np.nan_to_num(values.get("angle", np.zeros(len(table))))
    labels = Labels(
        specimen=_specimens(table, text, headings, default_specimen),
        protocol=text.get("protocol", blank).map(protocol_name),
        curve=text.get("curve", blank),
        angle=angle if split_heading(headings.get("angle", ""))[1] == "rad" else np.radians(angle),
        source=Words.repeated(table.source, len(table)),
        line=table.lines,
    )
    return _Part(
        given,
        labels,
        {name: words for name, words in text.items() if name not in ("specimen", "protocol", "curve", "free_faces")},
        stresses,
        deformation(table, values, labels.protocol, text.get("free_faces", blank)),
    )


def _specimens(table: Table, text: dict[str, Words], headings: dict[str, str], default: str) -> Words:
    if "specimen" not in text:
        for name, words in text.items():
            if re.search("specimen|sample|^id$|^name$", name) and 1 < len(words.distinct()) < len(table):
                raise InputError(
                    f"{table.source}, header row: has no column 'specimen', so all rows would be one. Rename "
                    f"{headings[name]!r} to 'specimen', or remove it."
                )
        return Words.repeated(default, len(table))
    specimen = text["specimen"]
    table.refuse(~specimen.where(bool), "names no specimen. Fill the column in on every row.")
    single = np.bincount(specimen.codes)[specimen.codes] == 1
    table.refuse(
        single & specimen.where(lambda name: name.lower() in _TOTALS),
        "looks like a summary of the other rows. Remove it.",
    )
    return specimen
