"""The model data of an Abaqus deck, gathered by part, instance and assembly."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from elastin.meshes.elements import shape_of
from elastin.meshes.keywords import Card
from elastin.support import Array

_TYPES = {
    3: r"D?C3D(\d+)[A-Z]*|SC(\d+)RT?",
    2: r"(?:CPS|CPE|CPEG|C?G?CAX|CAX|DC2D|M3D|STRI)(\d)5?[A-Z]*|S(\d)R?[A-Z5]*",
    1: r"T[23]D(\d)[A-Z]*|B[23][13]()[A-Z]*",
}
_CONSTRAINTS = {
    name.replace(" ", "").upper(): f"*{name}"
    for name in (
        "Tie",
        "Coupling",
        "Kinematic Coupling",
        "Distributing Coupling",
        "MPC",
        "Equation",
        "Embedded Element",
        "Contact",
        "Contact Pair",
    )
}
_GENERATORS = {"NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "SYSTEM", "IMPORT"}
_SECTIONS = {"SOLIDSECTION", "SHELLSECTION", "SHELLGENERALSECTION", "MEMBRANESECTION"}


class Elements(NamedTuple):
    """`shape` is None for those that are no continuum, of which only the labels are kept."""

    card: Card
    shape: str | None
    labels: Array
    nodes: Array


@dataclass
class Scope:
    """The cards of a part, an instance or the assembly, by keyword."""

    cards: dict[str, list[Card]] = field(default_factory=lambda: defaultdict(list))
    placement: Card | None = None

    def nodes(self) -> tuple[Array, Array]:
        """Labels and coordinates. A label given twice takes its last position."""
        tables = [np.empty((0, 4))]
        for card in self.cards["NODE"]:
            if card.name("SYSTEM", "R") != "R":
                raise card.error("is not in rectangular coordinates. Let Abaqus write the deck out flat")
            if card.lines:
                table = card.table()
                tables.append(np.pad(table[:, :4], ((0, 0), (0, max(4 - table.shape[1], 0)))))
        rows = np.concatenate(tables)
        last = np.sort(len(rows) - 1 - np.unique(rows[::-1, 0], return_index=True)[1])
        return rows[last, 0].astype(np.int64), rows[last, 1:]

    def elements(self) -> list[Elements]:
        return [_elements(card) for card in self.cards["ELEMENT"] if card.lines]

    def named(self, keyword: str) -> dict[str, Card]:
        return {card.name("NAME"): card for card in self.cards[keyword]}


def _elements(card: Card) -> Elements:
    kind = card.name("TYPE")
    for dimension, pattern in _TYPES.items():
        if match := re.fullmatch(pattern, kind):
            count = 6 if kind == "STRI65" else int(match[1] or match[2] or 2)
            if (shape := shape_of(dimension, count)) is None:
                raise card.error(f"has the type {kind}, which Elastin does not read. Use linear elements, or C3D10")
            # A beam may name a third node, which only orients it.
            table = (card.table() if kind[0] == "B" else card.table(count + 1)).astype(np.int64)
            if table.shape[1] <= count:
                raise card.error(f"needs {count} nodes an element. Correct its lines")
            return Elements(card, shape, table[:, 0], table[:, 1 : count + 1])
    rows = [card.words(line) for line in range(len(card.lines))]
    labels = [int(row[0]) for row in rows if row[0].isdecimal() and len(row[0]) < 16]
    nodes = [int(word) for row in rows for word in row[1:] if word.isdecimal() and len(word) < 16]
    return Elements(card, None, np.array(labels, np.int64), np.array(nodes, np.int64))


def scopes(cards: list[Card]) -> tuple[dict[str, Scope], tuple[str, ...]]:
    """The instances by name, with the assembly or a deck without parts as ""; and the constraints that occur."""
    parts: dict[str, Scope] = {}
    instances, opened = {"": Scope()}, list[tuple[Card, Scope]]()
    for card in cards:
        scope = opened[-1][1] if opened else instances[""]
        if card.keyword in _GENERATORS and (card.lines or card.keyword != "SYSTEM"):
            raise card.error("makes or moves nodes in a way that Elastin does not read. Write the deck from Abaqus/CAE")
        if card.keyword == "PART":
            opened.append((card, parts.setdefault(card.name("NAME"), Scope())))
        elif card.keyword == "INSTANCE":
            if card.name("PART") not in parts:
                raise card.error(f"uses the part {card.name('PART')}, which is not defined. Include it first")
            copied = defaultdict(list, {key: list(own) for key, own in parts[card.name("PART")].cards.items()})
            opened.append((card, instances.setdefault(card.name("NAME"), Scope(copied, card))))
        elif card.keyword in ("ASSEMBLY", "STEP"):
            opened.append((card, scope))
        elif card.keyword in ("ENDPART", "ENDINSTANCE", "ENDASSEMBLY", "ENDSTEP"):
            if not opened or opened.pop()[0].keyword != card.keyword[3:]:
                raise card.error("closes nothing. Check the lines before it")
        else:
            scope.cards["SECTION" if card.keyword in _SECTIONS else card.keyword].append(card)
    if opened:
        raise opened[-1][0].error("is never closed, so the deck is cut off. Copy it again")
    if parts and len(instances) == 1:
        raise next(card for card in cards if card.keyword == "PART").error(
            "has no instance, so the deck is cut off. Copy it again"
        )
    return instances, tuple(sorted({_CONSTRAINTS[card.keyword] for card in cards if card.keyword in _CONSTRAINTS}))
