"""Many laws in many tests.

Readings are laid out in sheets: rows of a fixed width that each belong to one law. One compiled kernel then
serves ragged data of any size.
"""

from functools import cached_property, partial

import jax
import numpy as np

from elastin.mechanics.compiled import in_batches
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import IMPOSED, Loading
from elastin.mechanics.response import reading
from elastin.support import Array, ConvergenceError

WIDTH, SHEETS_AT_ONCE = 32, 48


class Sheets:
    """The readings of a `loading`, grouped by the law that each belongs to: `owner`, counted from zero."""

    def __init__(self, loading: Loading, owner: Array, width: int = WIDTH) -> None:
        self.width = width
        order, counts = np.argsort(owner, kind="stable"), np.bincount(owner)
        sheets = -(-counts // width)
        self.owner = np.repeat(np.arange(len(counts)), sheets)
        self.first_sheet = np.cumsum(sheets) - sheets
        rank = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner[order]]
        self._slot = np.empty(len(owner), int)
        self._slot[order] = self.first_sheet[owner[order]] * width + rank
        # Unused slots repeat their law's first reading, which is a valid test.
        source = np.repeat(order[(np.cumsum(counts) - counts)[self.owner]], width)
        source[self._slot] = np.arange(len(owner))
        self.loading = loading.take(source.reshape(-1, width))

    def spread(self, values: Array) -> Array:
        """One value a reading, as sheets; unused slots hold zero."""
        slots = np.zeros(len(self.owner) * self.width)
        slots[self._slot] = values
        return slots.reshape(-1, self.width)

    def gather(self, slots: Array) -> Array:
        """The inverse of `spread`."""
        return slots.reshape(-1, *slots.shape[2:])[self._slot]

    def total(self, per_sheet: Array) -> Array:
        """The sum over each law's sheets. Every law must have a reading."""
        return np.add.reduceat(per_sheet, self.first_sheet, axis=0)

    def read(self, laws: Laws, sets: int = 1) -> Array:
        """Each reading under its own law, for `sets` equal runs of `laws` in turn: shape (sets, sheets, width)."""
        relax, each = self.relaxes(laws), len(self.owner)

        def kernel(pairs: Array) -> Array:
            run, sheet = np.divmod(pairs, each)
            return _read(relax, laws[run * len(self.first_sheet) + self.owner[sheet]], self.loading.take(sheet))

        batch = SHEETS_AT_ONCE * WIDTH // self.width
        return in_batches(kernel, batch, np.arange(sets * each)).reshape(sets, each, self.width)

    @cached_property
    def _uniaxial(self) -> bool:
        return bool((self.loading.load_axis != IMPOSED).any())

    def relaxes(self, laws: Laws) -> bool:
        """Whether any lateral stretch differs from the isotropic one that the loading holds."""
        return self._uniaxial and (laws.fibrous or laws.prestretch is not None)


@partial(jax.jit, static_argnums=0)
def _read(relax: bool, laws: Laws, loading: Loading) -> Array:
    return reading(laws[:, None], loading, relax)


def own_readings(laws: Laws, loading: Loading, owner: Array) -> Array:
    """Each reading under the law `laws[owner]`, shape (readings,)."""
    sheets = Sheets(loading, owner)
    return _solved(sheets.gather(sheets.read(laws)[0]))


def all_readings(laws: Laws, loading: Loading) -> Array:
    """Every law in every test, shape (laws, readings)."""
    count = len(loading.angle)
    # For a whole mesh in one test, the unused slots would cost more than another kernel.
    width = 1 if count == 1 and len(laws) > 10_000 else WIDTH
    slots = Sheets(loading, np.zeros(count, int), width).read(laws, len(laws))
    return _solved(slots.reshape(len(laws), -1)[:, :count])


def _solved(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ConvergenceError(
            f"{np.count_nonzero(~np.isfinite(values))} stresses could not be computed: no lateral stretch leaves "
            "the sides free, or the stress overflows. Check for stretches far beyond the tested range."
        )
    return values
