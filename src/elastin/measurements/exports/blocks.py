"""Tests that stand side by side in one table."""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

from elastin.measurements.cells import Table
from elastin.measurements.exports.channels import Channel


def blocks(table: Table, meaning: Callable[[str], Channel | None]) -> Iterator[tuple[list[str], Table]]:
    """Each block of columns, with the words that set it apart: those above it, or in its headings."""
    signals = {k: own for k, heading in enumerate(table.headings) if (own := meaning(heading)) and own.is_signal}
    firsts = _firsts(signals, table.headings)
    if len(firsts) < 2:
        yield [], table
        return
    titles = [list(accumulate(row, _carried)) for row in table.above]
    rows = [*([row[k] for k in firsts] for row in titles), [signals[k].label for k in firsts]]
    telling = [row for row in rows if len(set(row)) > 1]
    for number, (start, end) in enumerate(pairwise([0, *firsts[1:], len(table.headings)])):
        words = [row[number] for row in telling if row[number]] or [str(number + 1)]
        yield words, table.only(range(start, end)).without_empty_rows()


def _carried(left: str, cell: str) -> str:
    """A title over several columns stands in the first of them."""
    return cell or left


def _firsts(signals: dict[int, Channel], headings: tuple[str, ...]) -> list[int]:
    """The first signal of each block. A new one starts where the last one's first signal recurs."""
    last = {own.is_load: k for k, own in signals.items()}
    firsts, kinds = list(signals)[:1], set[bool]()
    for k, own in signals.items():
        first = signals[firsts[-1]]
        both_whole = len(kinds) == 2 and k <= min(last.values())
        alike = own[:2] == first[:2] or {own.role, first.role} in ({"stretch", "shear"}, {"strain", "shear"})
        if (
            both_whole
            and alike
            and (own.label != first.label or any(headings.count(h) > 1 for h in headings[k : k + 2]))
        ):
            firsts.append(k)
            kinds.clear()
        kinds.add(own.is_load)
    return firsts
