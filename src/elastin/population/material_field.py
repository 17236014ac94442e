"""Material fields: a population's map applied to Gaussian fields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elastin.fields.gaussian import GaussianField
from elastin.mechanics.laws import Laws
from elastin.meshes.frames import Fibres, default_frames, material_frames
from elastin.meshes.mesh import Mesh
from elastin.meshes.reading import read_mesh
from elastin.population.generator import Latent
from elastin.population.population import SDE_STEPS, WITHIN, Population
from elastin.population.score import by_flow, by_sde
from elastin.support import Array, FilePath, InputError, random, unknown, whole

SITES_AT_ONCE = 2**16


class Fields:
    """Any number of fields on one mesh, set up once: `fields[k]` depends only on the seed and k.

    See `Population.field` for the options.
    """

    def __init__(
        self,
        population: Population,
        mesh: Mesh | FilePath,
        length: float | Sequence[float],
        *,
        within: float | None = None,
        fibres: Fibres = None,
        kernel: str = "matern",
        nu: float = 2.5,
        accuracy: float = 0.01,
        method: str = "flow",
        steps: int = SDE_STEPS,
        seed: int = 0,
    ) -> None:
        mesh = mesh if isinstance(mesh, Mesh) else read_mesh(mesh)
        self.within, self.assumed = WITHIN if within is None else within, within is None
        if not 0 <= self.within <= 1:
            raise InputError(f"within is {within}. It is a share of the variance: give a number from 0 to 1.")
        if method not in ("flow", "sde"):
            raise unknown("method", method, ["flow", "sde"])
        self.population, self.mesh, self.length, self.kernel, self.method = population, mesh, length, kernel, method
        self.steps, self.seed = whole("number of steps", steps), whole("seed", seed, 0)
        self.frames = material_frames(mesh, fibres) if population.ansatz.families else None
        self.gaussian = GaussianField(mesh, length, kernel, nu, accuracy)

    @property
    def notes(self) -> list[str]:
        notes = self.population.field_notes(None if self.assumed else self.within)
        if self.population.ansatz.families and self.frames is None:
            notes.append(
                "No fibre frame was given, so the material's x is the mesh's, "
                "projected onto any surface. Set one with fibres."
            )
        return [*notes, *self.mesh.notes]

    @cached_property
    def _site_element(self) -> Array:
        """The element whose frame each site takes: frames are never averaged."""
        element = np.zeros(len(self.mesh.points), int)
        for block in self.mesh.blocks():
            element[block.nodes] = block.numbers[:, None]
        return np.append(element, np.arange(len(self.mesh)))

    @cached_property
    def _frames(self) -> Array:
        return default_frames(self.mesh) if self.frames is None else self.frames

    def frames_at(self, sites: Array) -> Array:
        return self._frames[self._site_element[sites]] if self.population.ansatz.families else np.eye(3)

    def __getitem__(self, member: int) -> "Field":
        generator, rng = self.population.generator, random(self.seed, 4, whole("member", member, 0))
        common = np.float32(1.0 if self.population.personal else np.sqrt(1 - self.within))

        def noise() -> Array:
            values = self.gaussian.draw(generator.size, rng)
            values *= np.float32(np.sqrt(self.within))
            values += common * rng.standard_normal(generator.size, np.float32)
            return values

        once = generator.noise(1, rng)
        return Field(self, once, noise() if self.method == "flow" else by_sde(generator.network, noise, self.steps))


@dataclass(frozen=True, eq=False)
class Field:
    """One field. `laws` holds a law per node and `element_laws` one per element, with fibres in the mesh's axes."""

    source: Fields
    _once: Latent
    _values: Array

    @property
    def mesh(self) -> Mesh:
        return self.source.mesh

    @cached_property
    def laws(self) -> Laws:
        return self.at(np.arange(len(self.mesh.points)))

    @cached_property
    def element_laws(self) -> Laws:
        return self.at(len(self.mesh.points) + np.arange(len(self.mesh)))

    def in_own_axes(self) -> Laws:
        """A law per element, with fibres in that element's material frame."""
        return self.at(len(self.mesh.points) + np.arange(len(self.mesh)), material_axes=True)

    def parameters(self, sites: Array) -> Array:
        """Sites count the nodes, and then the element centres."""
        generator, x = self.source.population.generator, self._values[sites].astype(float)
        return generator.place(by_flow(generator.network, x) if self.source.method == "flow" else x, self._once)

    def at(self, sites: Array, material_axes: bool = False) -> Laws:
        """The laws at some sites; with `material_axes`, their fibres are given in each site's own frame."""
        laws = None
        for start in range(0, len(sites), SITES_AT_ONCE):
            own = slice(start, start + SITES_AT_ONCE)
            part = replace(self.source.population.laws(self.parameters(sites[own])), prestretch=None)
            part = part if material_axes else part.rotated(self.source.frames_at(sites[own]))
            if laws is None:
                laws = part.map(lambda array: np.empty((len(sites), *array.shape[1:])))
            laws.map(lambda whole, piece, own=own: whole.__setitem__(own, piece), part)
        assert laws is not None
        return laws
