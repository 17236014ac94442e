"""One file's curves: its sheets, its blocks of columns, and the specimens and tests within them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elastin.measurements.branches import restarts
from elastin.measurements.cells import Table
from elastin.measurements.exports.blocks import blocks
from elastin.measurements.exports.loads import stresses_of
from elastin.measurements.exports.motion import motion_of, signed_strain
from elastin.measurements.exports.naming import Named, protocol_in
from elastin.measurements.exports.recipe import Recipe
from elastin.measurements.exports.recording import Recording, Signal
from elastin.measurements.exports.selection import Selection, select
from elastin.measurements.protocols import protocol_name
from elastin.measurements.tables import read_sheets
from elastin.measurements.words import Words, groups
from elastin.support import Array, InputError

_LETTERS = {"T": "uniaxial", "C": "compression", "S": "simple-shear"}


class Curve(NamedTuple):
    """`label` tells a specimen's curves of one protocol apart."""

    specimen: str
    protocol: str
    label: str
    source: str
    descriptors: dict[str, str]
    points: Selection


@dataclass
class Export:
    """Gathers what one file holds. `sizes` gives a specimen's own dimensions by its name."""

    recipe: Recipe
    sizes: Callable[[str], dict[str, float]]
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)

    def read(self, path: Path, named: Named) -> None:
        meaning = cache(self.recipe.meaning)
        tables = read_sheets(
            path,
            lambda h: meaning(h) is not None,
            lambda h: bool((own := meaning(h)) and own.is_signal),
            self.recipe.sheet,
        )
        for sheet, table in tables.items():
            in_sheet = _with_title(named, sheet) if len(tables) > 1 else named
            for titles, block in blocks(table, meaning):
                own = in_sheet
                for title in titles:
                    own = _with_title(own, _LETTERS.get(title, title) if len(titles) > 1 else title)
                self._read_block(replace(block, source=f"{block.source}, {' '.join(titles)}") if titles else block, own)

    def _read_block(self, table: Table, named: Named) -> None:
        channels = {heading: own for heading in table.distinct().headings if (own := self.recipe.meaning(heading))}
        numbers = table.numbers(heading for heading, own in channels.items() if own.is_signal)
        if not numbers or not len(table):
            raise InputError(
                f"{table.source}: has no rows of known columns (found: {', '.join(table.headings[:8])}). In elastin "
                'import, name them, as in --column "A=engineering strain" --column "B=force [N]", or leave the file '
                f'out with --exclude "{named.specimen}".'
            )
        labels = {own.role: table.words(heading) for heading, own in channels.items() if not own.is_signal}
        mounting = labels.pop("cycle", Words.repeated("", len(table))).where(lambda name: "preload" in name.lower())
        others = {}
        if "specimen" in labels:
            table.refuse(~labels["specimen"].where(bool), "names no specimen. Fill the column in on every row.")
            others = {heading: table.words(heading) for heading in table.headings if heading not in channels}
        for words, rows in groups(*labels.values()) if labels else [([], slice(None))]:
            group = dict(zip(labels, words, strict=True))
            specimen = group.get("specimen", named.specimen)
            if specimen in self.recipe.exclude:
                self.excluded[specimen] = "as asked"
                continue
            signals = [Signal(heading, channels[heading], values[rows]) for heading, values in numbers.items()]
            recording = Recording(
                place=f"{table.source}, specimen {specimen!r}" if "specimen" in group else table.source,
                signals=[signal for signal in signals if np.isfinite(signal.values).any()],
                protocol=self._protocol(group.get("protocol") or named.protocol),
                recipe=self.recipe,
                dimensions=self.recipe.dimensions(self.sizes(specimen)),
                notes=self.notes,
            )
            seen = {heading: column[rows].distinct() for heading, column in others.items()}
            descriptors = {heading: names[0] for heading, names in seen.items() if len(names) == 1} | named.descriptors
            protocol, selections = _selections(recording, mounting[rows])
            for number, points in enumerate(selections, 1):
                label = f"{group.get('curve', '')} {number if len(selections) > 1 else ''}".strip()
                self.curves.append(Curve(specimen, protocol, label, recording.place, descriptors, points))

    def _protocol(self, named: str) -> str:
        protocol, given = protocol_name(named), protocol_name(self.recipe.protocol or "")
        if protocol and given and protocol != given:
            self.notes.append(f"Tests that are named {protocol} keep that protocol: --protocol only fills in.")
        return protocol or given


def _with_title(named: Named, title: str) -> Named:
    """A sheet's or block's title may name the protocol, and the rest of it names the specimen."""
    protocol, rest = protocol_in(title)
    return named._replace(specimen=f"{named.specimen} {rest}".strip(), protocol=protocol or named.protocol)


def _selections(recording: Recording, mounting: Array) -> tuple[str, list[Selection]]:
    """The protocol, and a selection for each time that the recording starts anew. `mounting` marks a preload's rows."""
    stress, motion = stresses_of(recording), motion_of(recording)
    protocol = _implied_protocol(recording, len(motion), len(stress))
    if any((values <= 0).any() for name, values in motion.items() if name != "shear"):
        raise recording.ask(
            "gives a stretch that is not positive", "the right --gauge or --strain, or --column to say what it holds"
        )
    whole = np.all([*map(np.isfinite, motion.values())], axis=0) & np.any([*map(np.isfinite, stress.values())], axis=0)
    rows = np.flatnonzero(whole & ~mounting)
    if not len(rows):
        raise InputError(f"{recording.place}: no row has both a strain and a stress. Check the file, or leave it out.")
    selections = [
        select(
            recording, {name: v[own] for name, v in motion.items()}, {column: v[own] for column, v in stress.items()}
        )
        for own in np.split(rows, restarts(signed_strain(motion)[rows]))
    ]
    unused = {"incomplete": np.count_nonzero(~whole), "in the machine's preload": np.count_nonzero(whole & mounting)}
    selections[0].dropped.update({reason: int(count) for reason, count in unused.items() if count})
    return protocol, selections


def _implied_protocol(recording: Recording, strains: int, stresses: int) -> str:
    protocol = recording.protocol
    if strains > 1 and stresses > 1 and re.match("uniaxial|tension|compression", protocol):
        raise recording.ask("is uniaxial, but has two stresses", '--column for each, as in "Sigma 2=cauchy stress b"')
    if recording.sheared:
        return protocol if protocol.startswith("simple-shear") else "simple-shear"
    if strains > 1:
        return protocol or ("biaxial" if stresses > 1 else "uniaxial")
    if not re.match("uniaxial|tension|compression|equi-?biaxial|pure-shear", protocol):
        raise recording.ask(
            "has one strain, and does not say how the sides were held",
            "--protocol uniaxial, compression, pure-shear or equibiaxial",
        )
    return protocol
