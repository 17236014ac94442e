"""Many exports as one tidy table."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from elastin.measurements.exports.naming import Named, named_files
from elastin.measurements.exports.reading import Curve, Export
from elastin.measurements.exports.recipe import Recipe
from elastin.measurements.exports.sheet import Sheet
from elastin.measurements.words import Column, Words, frame, joined
from elastin.support import InputError, progress, unknown

if TYPE_CHECKING:
    import pandas as pd

DRIFT = 0.05


@dataclass(frozen=True, eq=False)
class Imported:
    """The result of `elastin.import_tests`. `excluded` gives the reason for each specimen that was left out."""

    curves: list[Curve]
    excluded: dict[str, str]
    remarks: list[str]
    reference: str | None

    @cached_property
    def table(self) -> "pd.DataFrame":
        """The tidy table."""
        return frame(self.columns, "category")

    @property
    def columns(self) -> dict[str, Column]:
        counts, points = [len(curve.points) for curve in self.curves], [curve.points for curve in self.curves]
        labels = [
            {"specimen": c.specimen, "protocol": c.protocol, "curve": c.label, **c.descriptors}
            | ({"reference": self.reference} if self.reference else {})
            for c in self.curves
        ]
        texts = {key: Words.of(own.get(key, "") for own in labels) for key in dict.fromkeys(chain(*labels))}
        curve = np.repeat(np.arange(len(counts)), counts)
        return (
            {heading: words[curve] for heading, words in texts.items() if any(words.names)}
            | joined([own.motion for own in points], counts)
            | joined([{column.heading: values for column, values in own.stress.items()} for own in points], counts)
        )

    @property
    def dropped(self) -> Counter[str]:
        """The rows that are not in the table, counted by reason."""
        return sum((curve.points.dropped for curve in self.curves), Counter())

    @property
    def account(self) -> "pd.DataFrame":
        """A row per curve: the rows that were kept, and those dropped under each reason."""
        import pandas as pd

        reasons = list(self.dropped)
        return pd.DataFrame(
            {"specimen": specimen, "protocol": protocol, "curve": label, "cycles": points.cycles}
            | {"drift [%]": 100 * points.drift, "kept": len(points)}
            | {reason: points.dropped[reason] for reason in reasons}
            | {"source": source}
            for specimen, protocol, label, source, _, points in self.curves
        )

    @property
    def notes(self) -> list[str]:
        """How the files were read, and what was left out."""
        notes = []
        if dropped := self.dropped:
            notes.append(f"Dropped rows: {', '.join(f'{count:,} {reason}' for reason, count in dropped.items())}.")
        notes += [f"Left out {name}: {reason}." for name, reason in self.excluded.items()]
        if drifting := [curve for curve in self.curves if abs(curve.points.drift) > DRIFT]:
            worst = max(drifting, key=lambda curve: abs(curve.points.drift))
            notes.append(
                f"The peak stress drifts between cycles by up to {worst.points.drift:+.0%} in {worst.specimen}. "
                f"Curves that drift by over {DRIFT:.0%}: {len(drifting)} of {len(self.curves)}."
            )
        return [*dict.fromkeys(self.remarks), *notes]


def import_files(files: Sequence[Path], recipe: Recipe, specimens: Path | None = None) -> Imported:
    sheet = Sheet.read(specimens) if specimens else Sheet()
    read, names = partial(_read, recipe=recipe, sheet=sheet), named_files(files, recipe)
    exports = [read(files[0], names[0])]  # most errors show here, before the bar has loaded
    # While Arrow parses one file, Python is free to work on another.
    with progress("Importing", len(files) - 1) as advance, ThreadPoolExecutor(2) as pool:
        for export in pool.map(read, files[1:], names[1:]):
            exports.append(export)
            advance()
    curves = [curve for export in exports for curve in export.curves]
    excluded = {name: reason for export in exports for name, reason in export.excluded.items()}
    if wrong := sorted(set(recipe.exclude) - set(excluded)):
        raise unknown("specimen", wrong[0], dict.fromkeys(curve.specimen for curve in curves), "--exclude")
    loaded = {curve.specimen for curve in curves if curve.points.loaded}
    if not loaded:
        raise InputError(f"{files[0]}: no specimen has two loaded points. If a column only counts rows, --ignore it.")
    kept = [
        c._replace(descriptors=c.descriptors | sheet.descriptors(c.specimen)) for c in curves if c.specimen in loaded
    ]
    return Imported(
        curves=_numbered_repeats(kept),
        excluded=excluded | {c.specimen: "it has no loaded points" for c in curves if c.specimen not in loaded},
        remarks=[note for export in exports for note in export.notes],
        reference="preload" if recipe.preload else recipe.reference,
    )


def _read(path: Path, named: Named, recipe: Recipe, sheet: Sheet) -> Export:
    """Excluding a file's name leaves all of it out, readable or not, unless a specimen in it has that name."""
    export, unwanted = Export(recipe, sheet.dimensions), named.specimen in recipe.exclude
    try:
        export.read(path, named)
    except InputError:
        if not unwanted or named.specimen in export.excluded:
            raise
    if unwanted and named.specimen not in export.excluded:
        return Export(recipe, sheet.dimensions, excluded={named.specimen: "as asked"})
    return export


def _numbered_repeats(curves: list[Curve]) -> list[Curve]:
    """Curves with the same specimen, protocol and label get labels of their own."""
    counts, seen, result = Counter(curve[:3] for curve in curves), Counter[tuple](), []
    for curve in curves:
        seen[curve[:3]] += 1
        label = f"{curve.label} repeat {seen[curve[:3]]}".strip() if counts[curve[:3]] > 1 else curve.label
        result.append(curve._replace(label=label))
    return result
