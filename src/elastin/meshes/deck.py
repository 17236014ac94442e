"""The instances of an Abaqus deck under one numbering, with their sets, sections and surfaces."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from elastin.meshes.elements import ELEMENTS
from elastin.meshes.keywords import Card
from elastin.meshes.mesh import NEGATIVE_SIDE, POSITIVE_SIDE
from elastin.meshes.orientation import local_axes
from elastin.meshes.parts import Scope
from elastin.support import Array, InputError

MOST_ENTITIES = 50_000_000
FREE_FACES = -3
"""The face number for all faces of an element that no other element shares."""
_FACES = {"SPOS": POSITIVE_SIDE, "SNEG": NEGATIVE_SIDE, "": FREE_FACES} | {
    f"{side}{k + 1}": k for side in "SE" for k in range(6)
}
_NONE = np.empty(0, np.int64)


class _Register:
    """Nodes or elements: the number of each instance's labels, and the sets of them."""

    def __init__(self, keyword: str) -> None:
        self.keyword, self.count = keyword, 0
        self.labels: dict[str, tuple[Array, Array]] = {}
        self.sets: dict[str, Array] = {}

    def add(self, instance: str, labels: Array) -> Array:
        order, numbers = np.argsort(labels), self.count + np.arange(len(labels))
        self.labels[instance], self.count = (labels[order], numbers[order]), self.count + len(labels)
        return numbers

    def find(self, instance: str, labels: Array) -> Array:
        """Numbers, and -1 for unknown labels."""
        known, numbers = self.labels.get(instance, (_NONE, _NONE))
        at = np.searchsorted(known, labels).clip(0, len(known) - 1)
        return np.where(known[at] == labels, numbers[at], -1) if len(known) else np.full(np.shape(labels), -1)

    def extend(self, scope: str, name: str, numbers: Array) -> None:
        key = f"{scope}.{name}" if scope else name
        self.sets[key] = np.union1d(self.sets.get(key, _NONE), numbers[numbers >= 0])

    def resolve(self, scope: str, word: str, card: Card, line: int | None = None) -> Array:
        """What a label or a set's name, with or without its instance, stands for."""
        if (key := f"{scope}.{word}" if scope else word) in self.sets:
            return self.sets[key]
        instance, _, label = key.rpartition(".")
        if not label.isdecimal() or len(label) > 15:
            raise card.error(f"names the set {word[:80]!r}, which is not defined. Define it first", line)
        found = self.find(instance, np.array([int(label)]))
        return found[found >= 0]

    def define(self, scope: str, card: Card) -> None:
        home, parts = card.name("INSTANCE", scope), [_NONE]
        for line in range(len(card.lines)):
            if "GENERATE" in card.parameters:
                first, last, step, *_ = (*card.numbers(line), 0, 0)
                known, numbers = self.labels.get(home, (_NONE, _NONE))
                span = slice(*np.searchsorted(known, [first, last + 0.5]))
                parts.append(numbers[span][(known[span] - first) % (step or 1) == 0])
            else:
                words = [word for word in card.words(line) if word]
                labels = [word for word in words if word.isdecimal() and len(word) < 16]
                parts.append(self.find(home, np.array(labels, np.int64)))
                parts += [self.resolve(home, word, card, line) for word in words if word not in labels]
        self.extend(scope, card.name(self.keyword), np.concatenate(parts))


class Deck:
    def __init__(self, instances: dict[str, Scope]) -> None:
        self.instances, self.nodes, self.elements = instances, _Register("NSET"), _Register("ELSET")
        self.blocks: list[tuple[str | None, Array, Array]] = []
        points, node_rows, element_rows = [], [], list[pd.DataFrame]()
        for name, scope in instances.items():
            labels, coordinates = scope.nodes()
            self.nodes.add(name, labels)
            points.append(coordinates)
            node_rows.append(pd.DataFrame({"label": labels, "instance": name}))
            element_rows += self._add_elements(name, scope)
            if self.nodes.count + self.elements.count > MOST_ENTITIES:
                raise InputError(f"The deck has over {MOST_ENTITIES:,} nodes and elements. Export a part of it.")
        self.local = np.concatenate(points)
        self.node_table = pd.concat(node_rows, ignore_index=True)
        self.table = pd.concat(element_rows or [pd.DataFrame(columns=["label", "instance", "type"])], ignore_index=True)
        for name, scope in reversed(instances.items()):
            self._define_sets(name, scope)

    def _add_elements(self, name: str, scope: Scope) -> Iterator[pd.DataFrame]:
        groups = scope.elements()
        labels = np.concatenate([_NONE, *(group.labels for group in groups)])
        self.elements.add(name, labels)
        for card, shape, own, nodes in groups:
            if len(twice := np.intersect1d(own, labels[pd.Index(labels).duplicated()])):
                raise card.error(f"defines the element {twice[0]} twice. Renumber one")
            numbers, found = self.elements.find(name, own), self.nodes.find(name, nodes)
            if shape and (found < 0).any():
                row, column = np.argwhere(found < 0)[0]
                raise card.error(f"{own[row]} uses the node {nodes[row, column]}, which is not defined. Define it")
            self.blocks.append((shape, numbers, found))
            if "ELSET" in card.parameters:
                self.elements.extend(name, card.name("ELSET"), numbers)
            yield pd.DataFrame({"label": own, "instance": name, "type": card.name("TYPE")})

    def _define_sets(self, name: str, scope: Scope) -> None:
        for card in scope.cards["NODE"]:
            if "NSET" in card.parameters and card.lines:
                self.nodes.extend(name, card.name("NSET"), self.nodes.find(name, card.table()[:, 0]))
        for card in scope.cards["ELSET"]:
            self.elements.define(name, card)
        for card in scope.cards["NSET"]:
            if "ELSET" in card.parameters:
                own = self.elements.resolve(name, card.name("ELSET"), card)
                used = [nodes[np.isin(numbers, own)].ravel() for shape, numbers, nodes in self.blocks if shape]
                self.nodes.extend(name, card.name("NSET"), np.concatenate([_NONE, *used]))
            else:
                self.nodes.define(name, card)

    def each(self, keyword: str) -> Iterator[tuple[str, Card]]:
        return ((name, card) for name, scope in self.instances.items() for card in scope.cards[keyword])

    def lookup(self, keyword: str, scope: str, name: str, card: Card) -> Card:
        known = self.instances[""].named(keyword) | self.instances[scope].named(keyword)
        if name not in known:
            raise card.error(f"names the {keyword.lower()} {name[:80]!r}, which is not defined. Define it")
        return known[name]

    def values(self, scope: str, card: Card, line: int, start: int, least: int, elements: Array) -> Array:
        """A row of numbers for each element, from a data line or from the distribution that it names."""
        words = card.words(line)[start:] if line < len(card.lines) else []
        if not words or not (words[0][:1].isalpha() or words[0][:1] == "_"):
            row = card.numbers(line, start) if words else []
            return np.tile((row + [0.0] * least)[:least], (len(elements), 1))
        return self.distribution(scope, self.lookup("DISTRIBUTION", scope, words[0], card), least)[elements]

    def distribution(self, scope: str, card: Card, width: int) -> Array:
        values = np.full((self.elements.count, width), np.nan)
        for line in range(len(card.lines)):
            target = card.words(line)[0]
            own = self.elements.resolve(scope, target, card, line) if target else np.isnan(values[:, 0])
            values[own] = (card.numbers(line, 1) + [0.0] * width)[:width]
        return values

    def sections(self) -> tuple[Array, Array, Array]:
        """Each element's material, thickness and frame, in its part's coordinates."""
        count = self.elements.count
        material, thickness, frames = np.full(count, "", object), np.full(count, np.nan), np.full((count, 3, 3), np.nan)
        centres, surface = np.zeros((count, 3)), np.zeros(count, bool)
        for shape, numbers, nodes in self.blocks:
            if shape:
                centres[numbers], surface[numbers] = self.local[nodes].mean(1), ELEMENTS[shape].dimension == 2
        for scope, card in self.each("SECTION"):
            own = self.elements.resolve(scope, card.name("ELSET"), card)
            material[own] = card.name("MATERIAL", "")
            if varying := card.name("SHELLTHICKNESS", card.name("MEMBRANETHICKNESS", "")):
                thickness[own] = self.distribution(scope, self.lookup("DISTRIBUTION", scope, varying, card), 1)[own, 0]
            elif (
                "MATERIAL" in card.parameters
                and card.lines
                and card.words(0)[0]
                and "NODALTHICKNESS" not in card.parameters
            ):
                thickness[own] = card.numbers(0)[0]
            if "ORIENTATION" in card.parameters:
                system = self.lookup("ORIENTATION", scope, card.name("ORIENTATION"), card)
                points, turn = self.values(scope, system, 0, 0, 9, own), self.values(scope, system, 1, 1, 1, own)
                if system.name("DEFINITION", "COORDINATES") == "NODES":
                    found = self.nodes.find(scope, points[:, :3])
                    points = np.where(
                        found[..., None] >= 0, self.local[found], np.array([np.nan, np.nan, 0])[:, None]
                    ).reshape(-1, 9)
                frames[own] = local_axes(system, points, turn[:, 0], centres[own], surface[own])
        return material, np.where(surface, thickness, np.nan), frames

    def surfaces(self) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for scope, card in self.each("SURFACE"):
            kind, pairs = card.name("TYPE", "ELEMENT"), [np.empty((0, 2), np.int64)]
            for line in range(
                len(card.lines) if kind in ("ELEMENT", "NODE") and "COMBINE" not in card.parameters else 0
            ):
                target, face, *_ = (*card.words(line), "")
                if kind == "NODE":
                    self.nodes.extend(scope, card.name("NAME"), self.nodes.resolve(scope, target, card, line))
                elif (number := _FACES.get(face)) is not None:
                    own = self.elements.resolve(scope, target, card, line)
                    pairs.append(np.column_stack([own, np.full(len(own), number)]))
                else:
                    raise card.error(f"names the face {face[:20]!r}. Use S1 to S6, E1 to E4, SPOS or SNEG", line)
            found[f"{scope}.{card.name('NAME')}".lstrip(".")] = np.concatenate(pairs)
        return found
