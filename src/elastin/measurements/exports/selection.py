"""The part of a recording that describes the material, and the reason for every row that does not."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from elastin.measurements.branches import Branch, branches, held, opposed, ruptured
from elastin.measurements.columns import StressColumn
from elastin.measurements.exports.motion import is_from_displacement, signed_strain
from elastin.measurements.exports.preload import from_preload
from elastin.measurements.exports.recording import Recording
from elastin.support import Array

RAW_POINTS, KEPT_POINTS = 800, 150
"""Of the traces that the contact sheet draws."""


@dataclass(frozen=True, eq=False)
class Selection:
    """The kept rows of one curve.

    dropped  the other rows, counted by reason
    drift    the peak stress of the last full cycle over that of the first, less one
    raw      the whole recording, thinned, and `kept` its kept part: strain and stress (n, 2), before any preload
    """

    motion: dict[str, Array]
    stress: dict[StressColumn, Array]
    dropped: Counter[str]
    cycles: int
    drift: float
    raw: Array
    kept: Array

    def __len__(self) -> int:
        return len(next(iter(self.motion.values())))

    @property
    def loaded(self) -> bool:
        return len(self) > 1 and any(np.any(np.abs(values) > 0) for values in self.stress.values())


class _Sieve:
    """The rows that are still kept, and the count of the others by reason."""

    def __init__(self, count: int) -> None:
        self.keep, self.dropped = np.ones(count, bool), Counter[str]()

    @property
    def rows(self) -> Array:
        return np.flatnonzero(self.keep)

    def drop(self, rows: Array, reason: str) -> None:
        if count := np.count_nonzero(self.keep[rows]):
            self.dropped[reason] += int(count)
            self.keep[rows] = False


def select(recording: Recording, motion: dict[str, Array], stress: dict[StressColumn, Array]) -> Selection:
    recipe, strain, load = recording.recipe, signed_strain(motion), _driven_stress(stress, recording.sheared)
    found, sieve = branches(strain), _Sieve(len(strain))
    if recipe.branch != "all":
        _keep_branches(sieve, _chosen(recording, found, _full(found, strain, load)), strain, load)
    _check_signs(recording, strain[sieve.keep], load[sieve.keep])
    _check_zero(recording, strain, load)
    if recipe.preload and sieve.keep.any():
        motion, stress, before = from_preload(recording, motion, stress, sieve.rows)
        sieve.drop(before, "below the preload")
    if recipe.max_stretch:
        for name, values in motion.items():
            reach = 1 + np.abs(values) if name == "shear" else np.maximum(values, 1 / values)
            sieve.drop(reach > recipe.max_stretch, "past the largest stretch")

    rows, loadings = sieve.rows, [branch for branch in found if branch.loading and branch.sign == found[-1].sign]
    return Selection(
        motion={name: values[rows] for name, values in motion.items()},
        stress={column: values[rows] for column, values in stress.items()},
        dropped=sieve.dropped,
        cycles=len(loadings),
        drift=_drift(loadings, load),
        raw=_trace(strain, load, RAW_POINTS),
        kept=_trace(strain[rows], load[rows], KEPT_POINTS),
    )


def _driven_stress(stress: dict[StressColumn, Array], sheared: bool) -> Array:
    """The mean of the stresses that the motion works against."""
    driven = [values for column, values in stress.items() if (column.i != column.j) == sheared] or list(stress.values())
    return sum(np.where(np.isnan(values), 0, values) for values in driven) / len(driven)


def _full(found: list[Branch], strain: Array, load: Array) -> list[Branch]:
    """Branches that reach 90 % of the largest strain on their side."""
    # Cycles that carry next to nothing after the peak are those of a broken specimen.
    size = np.abs(load)
    top = size.argmax()
    intact = [
        b for b in found if b.rows.start <= top or b.sign * strain[top] < 0 or size[b.rows].max() > 0.2 * size[top]
    ]
    furthest = {b.sign: b.reach for b in sorted(intact, key=lambda b: b.reach)}
    return [b for b in intact if b.reach >= 0.9 * furthest[b.sign]]


def _chosen(recording: Recording, found: list[Branch], full: list[Branch]) -> list[Branch]:
    """On each side of rest, the last full branch of the wanted kind, or the one with the wanted number."""
    kind, _, number = recording.recipe.branch.partition(":")
    chosen = []
    for sign in sorted({branch.sign for branch in found}):
        own = [b for b in (found if number else full) if b.sign == sign and b.loading == (kind == "loading")]
        chosen += own[int(number) - 1 : int(number)] if number else own[-1:]
    if not chosen:
        count = sum(branch.loading for branch in found)
        raise recording.ask(
            f"has {count} loading and {len(found) - count} unloading branches, but no full {recording.recipe.branch}",
            "another --branch",
        )
    return chosen


def _keep_branches(sieve: _Sieve, chosen: list[Branch], strain: Array, load: Array) -> None:
    outside = np.ones(len(strain), bool)
    for branch in chosen:
        outside[branch.rows] = False
    sieve.drop(outside, "in other branches")
    rows = sieve.rows
    sieve.drop(rows[ruptured(strain[rows], load[rows], np.zeros_like(rows))], "past rupture")
    for branch in chosen:
        rows = branch.rows.start + np.flatnonzero(sieve.keep[branch.rows])
        if branch.loading and len(rows):
            sieve.drop(rows[held(strain[rows])], "in a hold")


def _check_signs(recording: Recording, strain: Array, load: Array) -> None:
    if opposed(strain * load, np.zeros(len(strain), int)).any():
        remedy = "--negate stress if compression was recorded as positive, or --negate strain"
        raise recording.ask("the stress has the opposite sign to the strain", remedy)
    names = " ".join([recording.protocol, *(signal.heading for signal in recording.signals)])
    if "compress" in names.lower() and strain.max(initial=0) > -strain.min(initial=0):
        raise recording.ask("is a compression, but its strain is positive", "--negate both")


def _check_zero(recording: Recording, strain: Array, load: Array) -> None:
    """A machine's position is no displacement if it is not zero while the specimen carries nothing."""
    if recording.recipe.zero or not is_from_displacement(recording):
        return
    near_zero = max(0.05 * np.ptp(strain), 1.5 * np.ptp(strain[:2]))  # the first row may come after one step
    if abs(strain[0]) > near_zero and abs(load[0]) < 0.05 * np.abs(load).max():
        remedy = "--zero first to count from there, or --zero recorded"
        raise recording.ask("its displacement does not start at zero", remedy)


def _drift(loadings: list[Branch], load: Array) -> float:
    """Over the cycles to the largest strain that is repeated."""
    alike = ([b for b in loadings if abs(b.reach - a.reach) <= 0.05 * a.reach] for a in loadings[-50:])
    repeated = max((same for same in alike if len(same) > 1), key=lambda same: same[0].reach, default=None)
    if repeated is None:
        return np.nan
    first, last = (np.abs(load[repeated[k].rows]).max() for k in (0, -1))
    return last / first - 1 if first else np.nan


def _trace(strain: Array, load: Array, most: int) -> Array:
    rows = np.linspace(0, len(strain) - 1, min(len(strain), most)).round().astype(int)
    return np.column_stack([strain[rows], load[rows]])
