"""A model made of particular laws: its residual, its tangent and its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from elastin.fem.material import Packed
from elastin.fem.model import Model
from elastin.fem.patch import Output, find_slots
from elastin.fem.results import element_means
from elastin.mechanics.laws import Laws
from elastin.support import Array, InputError

_NO_VALUES, _NO_POINTS = np.empty(0), np.empty((0, 0, 0, 0))


@dataclass(frozen=True, eq=False)
class Balance:
    """A state with its `forces` in all unknowns, the free ones as `residual`, and their relative size `error`."""

    state: Array
    forces: Array
    residual: Array
    scale: float
    error: float


class Body:
    """`laws` holds for each region one law, or one for each of its elements."""

    def __init__(self, model: Model, laws: Sequence[Laws]) -> None:
        laws = [own if own.shape else own[None] for own in laws]
        for own, region in zip(laws, model.problem.regions, strict=True):
            if len(own) not in (1, len(region.elements)):
                raise InputError(f"{len(own)} laws meet {len(region.elements)} elements. Give one law, or one each.")
        self.model, self.laws = model, []
        for piece in model.pieces:
            own = laws[piece.region]
            self.laws.append(Packed.of(own[piece.places] if len(own) > 1 else own))
        self.modulus = float(np.mean([own.moduli.mean() for own in self.laws]))
        # Forces below this are rounding, as when a body is only moved.
        self._least = (
            1e-5 * self.modulus * model.volumes.mean() / model.problem.mesh.spacing * np.sqrt(len(model.volumes))
        )

    @cached_property
    def local_moduli(self) -> Array:
        """The mean modulus of the elements at each free unknown, relative to the body's."""
        moduli = np.empty(len(self.model.volumes))
        for piece, laws in zip(self.model.pieces, self.laws, strict=True):
            moduli[piece.elements] = np.resize(laws.moduli, len(piece.elements))
        return self.model.averaging @ (moduli / self.modulus)

    def _integrate(self, state: Array, damping: float = 0.0, values: Array = _NO_VALUES) -> Array | None:
        output, pieces = Output(np.zeros(self.model.size), values, _NO_POINTS), self.model.pieces
        upright = all(p.kernel(p.patch, own, state, damping, output) for p, own in zip(pieces, self.laws, strict=True))
        return output.forces if upright else None

    def balance(self, state: Array, load: float) -> Balance | None:
        """None if an element is inverted, or a stress overflows."""
        model, forces = self.model, self._integrate(state)
        if forces is None or not np.abs(forces).max() < 1e140:
            return None
        scale = max(float(np.linalg.norm(forces[: model.displacements])), self._least)
        if model.loads.any:
            forces[: model.displacements] -= load * model.loads.forces(model.displacement(state)).ravel()
        residual = forces.take(model.free)
        swelling = np.abs(residual[model.moving :] / model.pressure_volumes).max(initial=0)
        return Balance(state, forces, residual, scale, max(np.linalg.norm(residual[: model.moving]) / scale, swelling))

    def stress_level(self, balance: Balance) -> float:
        """Roughly the stress over the modulus."""
        return 1e-5 * balance.scale / self._least

    def tangent(self, state: Array, load: float, damping: float = 0.0) -> tuple[Array, sparse.csr_array | None]:
        """The values of the symmetric part in `model.lower`, and the skew part that follower pressures may add.

        `damping` adds that multiple of a Laplacian, as a tension would. It never enters the residual.
        """
        model = self.model
        values = np.zeros(model.lower.nnz)
        self._integrate(state, damping, values)
        if not model.loads.pressures:
            return values, None
        selection = sparse.eye_array(model.size, format="csr")[model.free][:, : model.displacements]
        following = -load * selection @ model.loads.stiffness(model.displacement(state)) @ selection.T
        lower, skew = sparse.tril((following + following.T) / 2, format="coo"), (following - following.T) / 2
        pairs = np.column_stack(lower.coords).astype(np.int32)
        np.add.at(values, find_slots(pairs, model.lower.indptr, model.lower.indices)[:, 1], lower.data)
        return values, skew if np.abs(skew.data).max(initial=0) > 1e-12 * np.abs(lower.data).max(initial=0) else None

    def results(self, state: Array) -> dict[str, Array]:
        """The `element_means` of the whole mesh."""
        model, results = self.model, dict[str, Array]()
        for (kernel, patch, _, elements, _), laws in zip(model.pieces, self.laws, strict=True):
            points = np.empty((13, *patch.volumes.shape))
            kernel(patch, laws, state, 0.0, Output(np.zeros(model.size), _NO_VALUES, points))
            for name, means in element_means(
                points, patch.volumes, len(elements), model.membranes[elements[0]]
            ).items():
                results.setdefault(name, np.empty((len(model.volumes), *means.shape[1:])))[elements] = means
        return results
