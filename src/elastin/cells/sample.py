"""A sample of tissue: spherical cells and the bonds between them. Lengths are in mm."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from elastin.cells.arguments import LAYERS
from elastin.cells.neighbours import close_pairs
from elastin.support import Array, InputError


class SampleError(InputError):
    """Its arguments are the kind of item at fault (cell or bond), a mask of those items, and the problem."""

    def __str__(self) -> str:
        item, marked, problem = self.args
        return f"{item.capitalize()} {np.argmax(marked)}: {problem}"


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """A box that is pulled along x, or a tube about the x axis.

    points  (n, 3) unstrained centres
    radii   (n,)
    grips   (n,) -1 in the grip at low x, +1 in the one at high x, 0 elsewhere
    bonds   (m, 2) rows of `points`
    rest    (m,) each bond's rest length
    passes  (m,) the bonding pass that made each bond, if known
    seeds   (n, 3) centres before pre-relaxation, if known
    layers  (n,) for a tube, each cell's index into LAYERS
    """

    points: Array
    radii: Array
    grips: Array
    bonds: Array
    rest: Array
    passes: Array | None = None
    seeds: Array | None = None
    layers: Array | None = None

    def __post_init__(self) -> None:
        n, m = len(self.points), len(self.bonds)
        if not n or not m:
            raise InputError(f"The sample has {n} cells and {m} bonds. Give it some of both.")
        for field, shape in zip(fields(self), [(n, 3), (n,), (n,), (m, 2), (m,), (m,), (n, 3), (n,)], strict=True):
            if (value := getattr(self, field.name)) is not None:
                if np.shape(value) != shape:
                    raise InputError(f"The sample's {field.name} have shape {np.shape(value)}. Give {shape}.")
                object.__setattr__(self, field.name, np.array(value, float, order="C"))
        for item, marked, problem in self._faults():
            if marked.any():
                raise SampleError(item, marked, problem)
        for name in ("grips", "bonds", "passes", "layers"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, value.astype(np.int32))

    def _faults(self) -> Iterator[tuple[str, Array, str]]:
        """Each check relies on those before it having passed."""
        n = len(self.points)
        for centres in (self.points, self.seeds):
            if centres is not None:
                yield "cell", ~np.isfinite(centres).all(axis=1), "a coordinate is missing. Give all three."
        yield "cell", ~(np.isfinite(self.radii) & (self.radii > 0)), "the radius is not positive. Give it in mm."
        yield (
            "cell",
            ~np.isin(self.grips, (-1, 0, 1)),
            "the grip is not -1 (low x), 1 (high x) or 0 (free). Correct it.",
        )
        if self.layers is not None:
            yield "cell", ~np.isin(self.layers, range(len(LAYERS))), f"unknown layer. Use one of: {', '.join(LAYERS)}."
        for first, second in close_pairs(self.points, 1e-3 * self.radii.min())[:1]:
            yield (
                "cell",
                np.arange(n) == second,
                f"it coincides with cell {first}, counting from 0. Remove one of them.",
            )
        missing = ~((self.bonds >= 0) & (self.bonds < n) & (self.bonds == np.round(self.bonds)))
        for cell in self.bonds[missing][:1]:
            yield "bond", missing.any(axis=1), f"there is no cell {cell:.10g}. Number the cells from 0 to {n - 1}."
        low, high = np.minimum(*self.bonds.T), np.maximum(*self.bonds.T)
        yield "bond", low == high, "it joins a cell to itself. Remove it."
        repeated = np.ones(len(low), bool)
        repeated[np.unique(low * n + high, return_index=True)[1]] = False
        yield "bond", repeated, "an earlier bond joins the same cells. List each bond once."
        yield "bond", ~(np.isfinite(self.rest) & (self.rest > 0)), "the rest length is not positive. Give it in mm."
        if self.passes is not None:
            yield "bond", ~np.isin(self.passes, (1, 2)), "the pass is not 1 or 2. Correct it."

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Sample({'box' if self.layers is None else 'tube'} of {len(self):,} cells, {len(self.bonds):,} bonds)"

    @property
    def length(self) -> float:
        return float(np.ptp(self.points[:, 0]))

    @property
    def area(self) -> float:
        """The unstrained cross-section that the centres span."""
        if self.layers is None:
            return float(np.ptp(self.points[:, 1]) * np.ptp(self.points[:, 2]))
        return float(np.pi * np.ptp(self.interfaces() ** 2))

    def interfaces(self) -> Array:
        """A tube's four radii, from the lumen's side of the intima to the outside of the adventitia."""
        assert self.layers is not None
        # Squared radii are spread evenly, so a line through them finds the faces whatever single cells do.
        squares = np.sort(np.square(self.points[:, 1:]).sum(axis=1))
        slope, inner = np.polyfit(np.arange(len(self)) + 0.5, squares, 1)
        counts = np.cumsum([0, *np.bincount(self.layers, minlength=len(LAYERS))])
        return np.sqrt(np.maximum(inner + slope * counts, 0))


@dataclass(frozen=True, eq=False)
class State:
    """A sample in balance, cells and bonds in the sample's order.

    points   (n, 3) centres
    stress   (n, 3, 3) each cell's virial over its share of the unstrained volume: a Kirchhoff stress, in MPa
    tension  (m,) the net pull along each bond, in N
    """

    points: Array
    stress: Array
    tension: Array
