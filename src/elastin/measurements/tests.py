"""`Tests`: the mechanical tests of some specimens."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from elastin.measurements.columns import CURVE, Labels, StressColumn
from elastin.measurements.protocols import Deformation
from elastin.measurements.readings import Readings
from elastin.measurements.sifting import opposing_curves, past_rupture
from elastin.measurements.units import stress_factor
from elastin.measurements.words import Column, Words, frame, numbered
from elastin.mechanics.loading import Loading
from elastin.support import Array, InputError, unknown

if TYPE_CHECKING:
    import pandas as pd


class Cells(NamedTuple):
    """Where readings stand in the table, and the factor from each reading to its cell's measure and unit."""

    readings: Readings
    row: Array
    column: Array
    factor: Array


@dataclass(frozen=True, eq=False)
class Tests:
    """Tests as `elastin.read_tests` returns them. Look at them as the DataFrames `table` and `specimens`.

    unit       the unit of the first stress column, which fits and their stresses take
    reference  "unloaded" or "preload": the state in which stretches are 1, if it is known
    """

    __test__ = False  # not a class for pytest to collect

    unit: str
    reference: str | None
    columns: tuple[StressColumn, ...]
    given: dict[str, Column]
    labels: Labels
    descriptors: dict[str, Words]
    deformation: Deformation
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels.line)

    def __repr__(self) -> str:
        return f"Tests({len(self.specimens)} specimens, {len(self)} rows, {', '.join(self.protocols)}; {self.unit})"

    @cached_property
    def table(self) -> "pd.DataFrame":
        """The rows under their own headings, with numbers parsed."""
        return frame(self.given)

    @cached_property
    def specimens(self) -> "pd.DataFrame":
        """One row per specimen, in the order of their names: its `subject` and its descriptors."""
        return frame({"specimen": Words.of(self.labels.specimen.names), **self.descriptors}).set_index("specimen")

    @cached_property
    def rows(self) -> "pd.DataFrame":
        """The `labels` as a table."""
        return frame(self.labels._asdict())

    @cached_property
    def curves(self) -> "pd.DataFrame":
        """One row per curve, as readings count them."""
        first = np.unique(self._curve, return_index=True)[1]
        return frame({name: getattr(self.labels, name)[first] for name in CURVE})

    @property
    def protocols(self) -> list[str]:
        return list(self.labels.protocol.names)

    @property
    def sources(self) -> list[str]:
        return self.labels.source.distinct()

    def select(
        self, specimens: str | Iterable[str] | None = None, protocols: str | Iterable[str] | None = None
    ) -> Self:
        """The rows of some specimens and protocols."""
        keep = np.ones(len(self), bool)
        for column, wanted in (("specimen", specimens), ("protocol", protocols)):
            if wanted is not None:
                names, words = {wanted} if isinstance(wanted, str) else set(wanted), getattr(self.labels, column)
                if missing := sorted(names - set(words.names)):
                    raise unknown(column, missing[0], words.names, ", ".join(self.sources))
                keep &= words.where(names.__contains__)
        if not keep.any():
            raise InputError(f"{', '.join(self.sources)}: no row has those specimens and protocols. Select others.")
        return self.take(keep)

    def take(self, keep: Array) -> Self:
        """The rows that a mask marks."""
        keep = np.asarray(keep)
        left = np.unique(self.labels.specimen.codes[keep])
        return replace(
            self,
            given={heading: column[keep] for heading, column in self.given.items()},
            labels=Labels(*(column[keep] for column in self.labels)).in_order(),
            descriptors={name: words[left] for name, words in self.descriptors.items()},
            deformation=self.deformation.take(keep),
        )

    def in_unit(self, unit: str) -> Self:
        """The same tests, giving their readings in another unit of stress."""
        stress_factor(self.unit, unit)
        return self if unit == self.unit else replace(self, unit=unit)

    @cached_property
    def _curve(self) -> Array:
        specimen, protocol, curve, angle = self.labels[:4]
        return numbered(specimen.codes, protocol.codes, curve.codes, np.searchsorted(np.unique(angle), angle))

    def cells(self, measured: bool = False) -> Cells:
        """A reading for every cell of the stress columns, or only for those that hold a value."""
        values = np.array([self.given[column.heading] for column in self.columns])
        which, row = np.nonzero(np.isfinite(values) | (not measured))
        deformation, labels = self.deformation.take(row), self.labels
        probe, factor = np.empty((len(row), 3, 3)), np.empty(len(row))
        for number, column in enumerate(self.columns):
            own = slice(*np.searchsorted(which, [number, number + 1]))
            probe[own], factor[own] = deformation.take(own).probes(column)
            factor[own] *= stress_factor(self.unit, column.unit)
        readings = Readings(
            loading=Loading(deformation.gradient, probe, labels.angle[row], deformation.load_axis),
            stress=values[which, row] / factor,
            specimen=labels.specimen.codes[row],
            curve=self._curve[row],
            component=np.array([3 * column.i + column.j for column in self.columns])[which],
            protocol=labels.protocol[row].array(),
            count=np.ones(len(row)),
        )
        return Cells(readings, row, which, factor)

    @property
    def readings(self) -> Readings:
        """The measured stresses that say something about a law. Every specimen must have some under load."""
        return self._sifted[0]

    @property
    def cuts(self) -> list[str]:
        """Notes on how exports were read, and on all rows that a fit does not use."""
        cut = self._sifted[1]
        if not len(cut):
            return list(self.notes)
        names = [self.labels.specimen.names[specimen] for specimen in np.unique(cut)]
        text = f"{len(cut):,} stresses past a rupture were cut, in {len(names)} specimens ({', '.join(names[:3])})."
        return [*self.notes, text]

    @cached_property
    def _sifted(self) -> tuple[Readings, Array]:
        """The readings that are left, and the specimen of each one that was cut."""
        readings = self._without_free_faces(self.cells(measured=True))
        self._check_loads(readings)
        broken = past_rupture(readings)
        return readings.take(~broken) if broken.any() else readings, readings.specimen[broken]

    def _without_free_faces(self, cells: Cells) -> Readings:
        readings, probe = cells.readings, cells.readings.loading.probe
        free = np.einsum("nij,nij->n", probe, probe) == 0
        if (wrong := free & (np.abs(readings.stress) > 0.25 * readings.peak[readings.specimen])).any():
            row, column = cells.row[np.argmax(wrong)], self.columns[cells.column[np.argmax(wrong)]]
            raise InputError(
                f"{self.labels.place(row)}: {column.heading!r} is a stress on a face that is traction-free in the "
                f"protocol {self.labels.protocol.at(row)!r}. Name the test's axis or plane, as in uniaxial-y or "
                "simple-shear-xz, or give free_faces."
            )
        return readings.take(~free) if free.any() else readings

    def _check_loads(self, readings: Readings) -> None:
        specimen, protocol = self.labels[:2]
        loaded = readings.specimen[(readings.reach > 1e-9) & (readings.stress != 0)]
        if (idle := np.bincount(loaded, minlength=len(specimen.names)) == 0).any():
            row = np.argmax(idle[specimen.codes])
            raise InputError(
                f"{self.labels.place(row)}: the specimen {specimen.at(row)!r} has no loaded points. "
                "Give it rows with a deformation and a stress other than zero, or remove it."
            )
        if (wrong := opposing_curves(readings)).any():
            row = np.argmax(self._curve == np.argmax(wrong))
            raise InputError(
                f"{self.labels.place(row)}: in {protocol.at(row)!r} of {specimen.at(row)!r} the stress opposes the "
                "deformation. Stretches are 1 at rest, and compressive stress is negative: correct one of them."
            )

    @cached_property
    def hash(self) -> str:
        """SHA-256 of the names, deformations and stresses, whatever the order of the rows."""
        import pandas as pd

        headings = sorted(column.heading for column in self.columns)
        columns = [*self.labels[:4], *map(self.given.get, headings), *self.deformation.gradient.reshape(-1, 9).T]
        table = frame({str(k): column for k, column in enumerate(columns)}, "category")
        rows = np.sort(pd.util.hash_pandas_object(table, index=False).to_numpy())
        return hashlib.sha256(repr(headings).encode() + rows.astype("<u8").tobytes()).hexdigest()
