"""A study's materials on its mesh."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from elastin.measurements.units import stress_factor
from elastin.mechanics.classical import CLASSICAL
from elastin.mechanics.laws import Laws
from elastin.mechanics.modes import TestedRange
from elastin.meshes.frames import Cylindrical, material_frames
from elastin.meshes.mesh import Mesh
from elastin.studies.simulation_file import Cylinder, Material
from elastin.support import Array, InputError, random, read_bytes, unknown

if TYPE_CHECKING:
    from elastin.population.material_field import Fields
    from elastin.population.population import Population


@dataclass(eq=False)
class Tissue:
    """One material's laws, in the study's unit and the mesh's axes, for the elements of `mesh`.

    `law` is the one law of a fixed material, and the typical one of a `population` that members are drawn from.
    """

    spec: Material
    mesh: Mesh
    law: Laws
    frames: Array | None
    seed: int
    population: "Population | None" = None
    factor: float = 1.0
    fingerprint: str = ""
    fields: "Fields | None" = None

    @property
    def tested(self) -> TestedRange | None:
        return self.population.tested if self.population else None

    def prepare(self) -> None:
        """The slow part of setting up, which can wait until the whole study has been checked."""
        if self.population and self.spec.length is not None:
            from elastin.population.material_field import Fields

            settings: dict[str, Any] = {
                "within": self.spec.within,
                "kernel": self.spec.kernel,
                "fibres": _fibres(self.spec),
            }
            self.fields = Fields(self.population, self.mesh, self.spec.length, seed=self.seed, **settings)

    def in_own_axes(self, member: int | None) -> Laws:
        """A member's law or laws, or without a member the baseline's, with fibres in the material's frame."""
        laws = self.law
        if member is not None and self.fields:
            laws = self.fields[member].in_own_axes()
        elif member is not None and self.population and self.spec.random:
            laws = self.population.sample(1, seed=int(random(self.seed, 5, member).integers(2**62)))[0]
        return replace(laws, prestretch=None).scaled(self.factor)

    def laws(self, member: int | None) -> Laws:
        laws = self.in_own_axes(member)
        return laws if self.frames is None else laws.rotated(self.frames)


def tissue(spec: Material, mesh: Mesh, unit: str | None, seed: int, place: str) -> Tissue:
    frames = None
    if spec.model is None:
        result = Tissue(spec, mesh, _classical(spec, place), frames, seed)
    else:
        from elastin.population.model_file import load

        population = load(spec.model).given(**spec.given)
        law = population.typical() if spec.specimen is None else population.fitted(spec.specimen)
        factor = stress_factor(population.unit, unit or "", "unit")
        result = Tissue(
            spec, mesh, law, frames, seed, population, factor, hashlib.sha256(read_bytes(spec.model)).hexdigest()
        )
    if result.law.fibrous:
        result.frames = material_frames(mesh, _fibres(spec))
        if result.frames is None:
            raise InputError(
                f"{place}: the law has fibres, but the mesh gives no frame. Add one, such as fibres = [1.0, 0.0, 0.0]."
            )
    return result


def _fibres(spec: Material) -> Any:
    return Cylindrical(spec.fibres.axis, spec.fibres.origin) if isinstance(spec.fibres, Cylinder) else spec.fibres


def _classical(spec: Material, place: str) -> Laws:
    values = spec.parameters
    if (
        any(value < 0 for name, value in values.items() if "angle" not in name)
        or values.get("k2") == 0
        or values.get("kappa", 0) > 1 / 3
    ):
        raise InputError(f"{place}: these parameters give no convex law. Keep them positive, and kappa at most 1/3.")
    law = call(CLASSICAL, "law", spec.law or "", values, place)
    if not law.tangent(np.eye(3))[0, 1, 0, 1] > 0:
        raise InputError(f"{place}: this law has no stiffness at rest. Give it a positive modulus.")
    return law


def call(functions: dict[str, Callable[..., Any]], kind: str, name: str, arguments: dict[str, Any], place: str) -> Any:
    """The named function of a study's arguments, with an error for any that it does not take."""
    if name not in functions:
        raise unknown(kind, name, functions, place)
    known = signature(functions[name]).parameters
    if wrong := sorted(set(arguments) - set(known)):
        raise unknown("key", wrong[0], known, place)
    if missing := [
        key for key, parameter in known.items() if parameter.default is parameter.empty and key not in arguments
    ]:
        raise InputError(f"{place}: the {kind} {name} needs {', '.join(missing)}. Add them.")
    try:
        return functions[name](**arguments)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{place}: a value has the wrong form for {name} ({error}). See the manual.") from error
