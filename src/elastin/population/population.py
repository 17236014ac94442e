"""`Population`: a distribution of material laws.

Methods import their work late, so that loading a model and drawing laws from it needs neither JAX nor SciPy.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from elastin.mechanics.laws import Laws
from elastin.mechanics.modes import TestedRange
from elastin.population.ansatz import Ansatz, Shared, build
from elastin.population.descriptors import Dependence
from elastin.population.evidence import Evidence
from elastin.population.generator import Generator, Latent
from elastin.population.misfit import Misfit
from elastin.population.observations import FunctionOfLaw, NearParameters, Observation
from elastin.population.score import by_sde
from elastin.support import Array, FilePath, InputError, random, unknown, whole

if TYPE_CHECKING:
    from elastin.measurements.tests import Tests
    from elastin.measurements.tidy import TestsLike
    from elastin.mechanics.traits import Gauge
    from elastin.meshes.mesh import Mesh
    from elastin.population.material_field import Field

MOST_DRAWS = 2_000_000
SDE_STEPS = 200
WITHIN = 0.5


@dataclass(frozen=True)
class Provenance:
    """`symmetry` is "declared", "assumed" or "found"; `score_gain` is the held-out loss that the score saved."""

    version: str
    seed: int
    data_hash: str
    symmetry: str
    score_steps: int
    score_gain: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Population:
    """What `elastin.fit` and `elastin.load` return.

    unit       of all stresses and energies
    reference  the state in which the tests' stretches were 1, if known: "unloaded" or "preload"
    specimens  the fitted specimens' subjects and descriptors; `errors` holds their mean error over peak stress
    tested     the modes and range of deformation behind the population
    notes      what to know before trusting the fit
    evidence   after `condition`: the observations and diagnostics
    """

    ansatz: Ansatz
    shared: Shared
    generator: Generator
    dependence: Dependence
    misfit: Misfit
    specimens: pd.DataFrame
    own: Array
    errors: Array
    unit: str
    reference: str | None
    tested: TestedRange
    notes: tuple[str, ...]
    provenance: Provenance
    evidence: Evidence | None = None

    def __repr__(self) -> str:
        return f"Population({self.description}; {len(self.specimens)} specimens; {self.unit})"

    @property
    def description(self) -> str:
        symmetry = ("isotropic", "transversely isotropic", "anisotropic")[self.ansatz.families]
        group = ", ".join(f"{name} {value}" for name, value in self.dependence.chosen.items())
        return f"{symmetry} {self.ansatz.name} laws" + (f" for {group}" if group else "")

    @property
    def subjects(self) -> int:
        return int(self.specimens["subject"].nunique())

    @property
    def gauge(self) -> "Gauge":
        """The test by which `traits` compares laws: one that most specimens underwent."""
        from elastin.mechanics.traits import Gauge

        return Gauge.within(self.tested)

    @property
    def personal(self) -> bool:
        """Whether the spread is the uncertainty about one specimen, and not a variation of the material."""
        if self.evidence is None:
            return len(self.specimens) == 1
        observations = self.evidence.observations
        return not (observations and all(isinstance(observation, NearParameters) for observation in observations))

    @property
    def caveats(self) -> list[str]:
        """The notes that a result from these laws must carry."""
        mounted = ["A prestretch was fitted, so the mesh is taken to be at rest, not in the mounted state."]
        preload = [
            "The tests counted stretch from a preload, so the mesh is taken to be in that state, free of stress."
        ]
        state = mounted if self.ansatz.prestretch else preload if self.reference == "preload" else []
        return [*(self.evidence.notes if self.evidence else []), *state, *self.notes]

    def field_notes(self, within: float | None) -> list[str]:
        notes = []
        if within is None:
            notes.append(
                f"That {WITHIN:.0%} of the variance varies in space is an assumption: homogeneous tests cannot tell. "
                "Set it with within."
            )
        if self.personal and within != 0:
            notes.append(
                "Each field draws the specimen's law once, with its whole uncertainty. The variation in space is added "
                "to that, as the share within of the same uncertainty; real tissue may vary more."
            )
        return notes

    def sample(self, count: int, *, seed: int = 0, method: str = "flow") -> Laws:
        """New laws, by the deterministic map ("flow") or by the slower reverse SDE ("sde")."""
        return self.laws(self.sample_parameters(count, seed=seed, method=method))

    def sample_parameters(self, count: int, *, seed: int = 0, method: str = "flow") -> Array:
        """The parameters (count, size) of the laws that `sample` gives, in the order of `ansatz.names`."""
        rng = random(seed)
        latent = self.generator.noise(whole("number of draws", count, 1, MOST_DRAWS), rng)
        if method == "flow":
            return self.generator.parameters(latent)
        if method != "sde":
            raise unknown("method", method, ["flow", "sde"])
        x = by_sde(self.generator.network, lambda: rng.standard_normal(latent.individual.shape), SDE_STEPS)
        return self.generator.place(x, latent)

    def laws(self, parameters: Array) -> Laws:
        """One law for each row of `parameters`."""
        return build(self.ansatz, self.shared, np.asarray(parameters, float))

    def typical(self) -> Laws:
        """The law at the centre of the map.

        Where biaxial tests hide the sign of the fibre angle, it is the neural law that fits them alike and prefers
        no direction of shear.
        """
        law = self.laws(self.generator.parameters(Latent.split(np.zeros((1, self.generator.latent_size)))))[0]
        # In a uniaxial test, oblique fibres shear the specimen, so the two laws would differ.
        unsigned = self.generator.mirror is not None and "uniaxial" not in self.tested.largest
        return law.orthotropic() if unsigned and self.ansatz.name == "neural" else law

    def fitted(self, specimen: str | None = None) -> Laws:
        """One specimen's own law or, without a name, those of all in the order of `specimens`."""
        return self.laws(self.own) if specimen is None else self.laws(self.own[self.numbers([specimen])])[0]

    def numbers(self, names: Array) -> Array:
        """The rows of `specimens` with these names."""
        rows = self.specimens.index.get_indexer(names)
        if (rows < 0).any():
            raise unknown("specimen", names[np.argmin(rows)], self.specimens.index, "Among the fitted specimens")
        return rows

    def given(self, **descriptors: object) -> Self:
        """The population of one group, such as `given(age="young")`, of a fit with `by`."""
        chosen = self.dependence.chosen | self.dependence.design.checked(descriptors, self.specimens)
        if chosen == self.dependence.chosen:
            return self
        if self.evidence:
            raise InputError("A conditioned population describes one specimen. Choose its group before conditioning.")
        dependence = replace(self.dependence, chosen=chosen)
        return replace(self, dependence=dependence, generator=dependence.centred(self.generator, self.specimens))

    def condition(
        self,
        tests: "TestsLike | None" = None,
        *,
        parameters: Array | str | None = None,
        spread: Array = 0.3,
        function: Callable[[Laws], Array] | None = None,
        observed: Array = None,
        noise: Array = None,
        seed: int = 0,
        effective_draws: int = 1000,
    ) -> "Population":
        """The population given what is known about one new specimen, and what was known before.

        tests       its tests; their descriptors choose its group
        parameters  a vector, or a fitted specimen's name, that its parameters lie around by `spread` times the
                    population's standard deviations
        function    any function of one law, written with `jax.numpy`, that was `observed` with the standard
                    deviation `noise`
        """
        from elastin.measurements.tidy import as_tests
        from elastin.population.conditioning import condition, new_specimen

        population, new = self, list[Observation]()
        if tests is not None:
            population, readings = new_specimen(self, tests := as_tests(tests))
            new.append(readings)
        if parameters is not None:
            centre = self.own[self.numbers([parameters])[0]] if isinstance(parameters, str) else parameters
            prior = self.evidence.prior if self.evidence else self.generator
            new.append(NearParameters.of(centre, spread, np.linalg.norm(prior.root, axis=1)))
        if function is not None:
            new.append(FunctionOfLaw.of(function, observed, noise, self.typical()))
        if not new:
            raise InputError("There is nothing to condition on. Give tests, parameters or a function.")
        names = [] if tests is None else list(tests.specimens.index)
        return condition(population, new, names, seed, whole("number of effective draws", effective_draws, 100, 10_000))

    def field(
        self, mesh: "Mesh | FilePath", length: float | Sequence[float], *, seed: int = 0, **options: Any
    ) -> "Field":
        """A law at every node and element of `mesh`, correlated over `length` in the mesh's unit.

        within    the share of the variance that varies in space; 0.5 is assumed if none is given
        fibres    the material's x axis: a direction, `Cylindrical`, or the name of vectors in the mesh; by default
                  the deck's own frames
        method    "flow", or "sde" for the reverse SDE with correlated noise in `steps` steps
        kernel, nu and accuracy are those of `GaussianField`. For many fields, `Fields` sets up only once.
        """
        from elastin.population.material_field import Fields

        return Fields(self, mesh, length, seed=seed, **options)[0]

    def traits(self, laws: Laws | None = None) -> pd.DataFrame:
        """Stiffness, stiffening, anisotropy and fibre angle under `gauge`, of `laws` or of the fitted specimens."""
        from elastin.mechanics.traits import traits

        chosen = self.fitted() if laws is None else laws if laws.shape else laws[None]
        table = pd.DataFrame(traits(replace(chosen, prestretch=None), self.gauge))
        if laws is not None:
            return table
        if self.generator.mirror is not None:
            table["fibre_angle"] = table["fibre_angle"].abs()
        return table.set_axis(self.specimens.index)

    def compare(self, by: Sequence[str] | str = ()) -> pd.DataFrame:
        """Ratios of stiffness and anisotropy between groups, by default those of the fit's `by`.

        Specimens of one subject are not taken as independent. All intervals hold together with 95 % confidence,
        and `differs` says where one excludes 1.
        """
        from elastin.population.comparison import compare_groups

        names = [by] if isinstance(by, str) else list(by or self.dependence.design.levels)
        if not names:
            raise InputError(f"Say what to compare with --by. The descriptors are: {', '.join(self.specimens)}.")
        return compare_groups(self.traits().filter(["stiffness", "anisotropy"]), self.specimens, names)

    def constants(self) -> pd.DataFrame:
        """Each specimen's parameters that have a physical meaning: classical constants, fibre angle, prestretch."""
        return pd.DataFrame(self.ansatz.constants(self.own, self.shared), self.specimens.index)

    def predict(
        self, tests: "TestsLike", draws: int = 100, *, seed: int = 0, noise: bool = False, fitted: bool = False
    ) -> pd.DataFrame:
        """The rows of `tests` once per draw, with predicted stresses in its stress columns, and a column `draw`.

        `noise` adds misfit and measurement noise. `fitted` gives one draw, from each named specimen's own law.
        """
        return pd.concat(self.predictions(tests, draws, seed=seed, noise=noise, fitted=fitted), ignore_index=True)

    def predictions(
        self, tests: "TestsLike", draws: int, *, seed: int, noise: bool, fitted: bool
    ) -> Iterator[pd.DataFrame]:
        """`predict` in parts, for tables too large to hold."""
        from elastin.measurements.tidy import as_tests
        from elastin.population.prediction import predicted_tables

        tests = self.compatible(as_tests(tests))
        laws = self.laws(self.own[self.numbers(tests.specimens.index)]) if fitted else self.sample(draws, seed=seed)
        return predicted_tables(laws, tests, fitted, self.misfit if noise else None, random(seed, 1))

    def compatible(self, tests: "Tests") -> "Tests":
        """The tests in this population's unit, if they count from the same state."""
        if self.reference and tests.reference and self.reference != tests.reference:
            raise InputError(
                f"{', '.join(tests.sources)}: stretches count from the reference state {tests.reference!r}, but the "
                f"model's from {self.reference!r}. Refer them to the model's state."
            )
        return tests.in_unit(self.unit)

    def save(self, path: FilePath) -> None:
        """Writes the model file, atomically. `elastin.load` reads it back."""
        from elastin.population.model_file import save

        save(self, path)
