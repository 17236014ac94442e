"""Columns of text, which hold each distinct word once, and the grouping of rows.

They stand in for pandas while tables are checked, since it takes longer to load than an error should.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np

from elastin.support import Array

if TYPE_CHECKING:
    import pandas as pd

Column: TypeAlias = Array
"""`Words`, or an array of floats in which NaN is an empty cell."""


@dataclass(frozen=True, eq=False)
class Words:
    """Row k holds `names[codes[k]]`. The names are distinct, and some may be in no row."""

    codes: Array
    names: Sequence[str]

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        numbers: dict[str, int] = {}
        return cls(np.array([numbers.setdefault(word, len(numbers)) for word in words], int), list(numbers))

    @classmethod
    def repeated(cls, word: str, count: int) -> Self:
        return cls(np.zeros(count, int), [word])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        merged = cls.of(name for part in parts for name in part.names)
        starts = np.cumsum([0, *(len(part.names) for part in parts[:-1])])
        return merged[np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=True)])]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.codes[rows], self.names)

    def at(self, row: Array) -> str:
        return self.names[self.codes[row]]

    def array(self) -> Array:
        return np.array(self.names, object)[self.codes]

    def map(self, change: Callable[[str], str]) -> Self:
        return self.of(map(change, self.names))[self.codes]

    def where(self, test: Callable[[str], object]) -> Array:
        """Marks the rows whose word passes a test."""
        return np.array([bool(test(name)) for name in self.names], bool)[self.codes]

    def distinct(self) -> list[str]:
        """The words that are in some row."""
        return [self.names[code] for code in np.flatnonzero(np.bincount(self.codes)).tolist()]

    def in_order(self) -> Self:
        """The same column, with codes that count its words in alphabetical order."""
        names = sorted(self.distinct())
        places = {name: place for place, name in enumerate(names)}
        return type(self)(np.array([places.get(name, 0) for name in self.names], int)[self.codes], names)


def numbered(*keys: Array) -> Array:
    """Counts the distinct combinations of some arrays of non-negative integers, in ascending order."""
    numbers = np.zeros(len(keys[0]), int)
    for key in keys:
        pairs = numbers * (int(key.max(initial=0)) + 1) + key
        if pairs.max(initial=0) < 4 * len(pairs):  # counting is quicker than sorting
            numbers = (np.cumsum(np.bincount(pairs) > 0) - 1)[pairs]
        else:
            numbers = np.unique(pairs, return_inverse=True)[1]
    return numbers


def groups(*columns: Words) -> Iterator[tuple[list[str], Array]]:
    """Each combination of words with its rows, in the order in which they first appear."""
    numbers = numbered(*(column.codes for column in columns))
    members = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    for rows in sorted(members, key=lambda rows: rows[0]):
        yield [column.at(rows[0]) for column in columns], rows


def joined(parts: Sequence[Mapping[str, Column]], counts: Sequence[int]) -> dict[str, Column]:
    """Tables of `counts` rows, one under another. A column is empty in those that lack it."""
    result: dict[str, Column] = {}
    for heading, example in {heading: column for part in parts for heading, column in part.items()}.items():
        text = isinstance(example, Words)
        pieces: list[Column] = [
            part[heading] if heading in part else Words.repeated("", count) if text else np.full(count, np.nan)
            for part, count in zip(parts, counts, strict=True)
        ]
        result[heading] = Words.concatenate(pieces) if text else np.concatenate(pieces)
    return result


def frame(columns: Mapping[str, Column], text: str = "str") -> "pd.DataFrame":
    """The columns as a DataFrame, in which words take the dtype `text`."""
    import pandas as pd

    def converted(words: Words) -> pd.api.extensions.ExtensionArray:
        return pd.array(words.names, text).take(words.codes)

    return pd.DataFrame({name: converted(own) if isinstance(own, Words) else own for name, own in columns.items()})
