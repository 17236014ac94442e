"""The joint posterior of a model's parameters and error sizes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import eigvalsh

from elastin.calibration.likelihood import SIZES, Model
from elastin.inference.chains import Chains, run_chains
from elastin.inference.modes import Modes, find_modes
from elastin.support import Array, one_thread

REGION = 256
"""The number of draws over which the surrogate's error is averaged."""
PILOT_DRAWS = 100


@dataclass(frozen=True, eq=False)
class Posterior:
    """`chains` and `modes` are in normals; see `Model.density`."""

    model: Model
    modes: Modes
    chains: Chains

    def _coordinates(self, normals: Array) -> Array:
        return self.model.priors.from_normals(normals[..., :-2])

    @cached_property
    def coordinates(self) -> Array:
        """(chains * draws, parameters)"""
        return self._coordinates(np.vstack(self.chains.draws))

    @property
    def region(self) -> Array:
        return self.coordinates[:: max(len(self.coordinates) // REGION, 1)]

    @property
    def best(self) -> Array:
        """The MAP's coordinates."""
        return self._coordinates(self.modes.points[0])

    @property
    def mean(self) -> Array:
        """The coordinates of the values' mean."""
        priors = self.model.priors
        return priors.coordinates(priors.values(self.coordinates).mean(0))

    @property
    def sizes(self) -> Array:
        return np.median(self.model.sizes(self.chains.draws), axis=(0, 1))

    @cached_property
    @one_thread()
    def errors(self) -> dict[str, Array]:
        return self.model.errors(self.region, self.sizes)

    @cached_property
    def surrogate_share(self) -> float:
        """The surrogate's variance over that of the other errors, for the combination of outputs where it is most."""
        others = sum(covariance for name, covariance in self.errors.items() if name != "surrogate")
        return float(eigvalsh(self.errors["surrogate"], others)[-1])

    @property
    def variables(self) -> dict[str, Array]:
        """The draws (chains, draws) of each parameter, and of the sizes that were inferred."""
        model, normals = self.model, self.chains.draws
        values = np.dstack([model.priors.values(self._coordinates(normals)), model.sizes(normals)])
        names = np.array([*model.priors.names, *SIZES])
        return {str(names[k]): values[..., k] for k in self._inferred}

    @property
    def _inferred(self) -> Array:
        return np.flatnonzero([*[True] * len(self.model.priors), *self.model.unknown])

    @property
    def draws(self) -> pd.DataFrame:
        return pd.DataFrame({name: values.ravel() for name, values in self.variables.items()})

    @property
    def summary(self) -> pd.DataFrame:
        draws, chains = self.draws, self.chains
        columns = {"mean": draws.mean(), "sd": draws.std(), "p05": draws.quantile(0.05), "p95": draws.quantile(0.95)}
        mixing = {"r_hat": chains.r_hat, "ess_bulk": chains.bulk, "ess_tail": chains.tail}
        table = pd.DataFrame(columns).assign(**{name: values[self._inferred] for name, values in mixing.items()})
        return table.rename_axis("parameter")

    def predictive(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws (chains, draws, points) at the data: the surrogate's curves, and those with all four errors."""
        model, sizes = self.model, self.model.sizes(np.vstack(self.chains.draws))
        curves = model.surrogate.predict(self.coordinates)[:, model.target.index]
        fixed, unit = model.errors(self.region, np.zeros(2)), model.errors(self.region, np.ones(2))
        covariances = [sum(fixed.values()), unit["inadequacy"], unit["noise"] - fixed["noise"]]
        measured = curves.copy()
        for covariance, size in zip(covariances, [np.ones(len(sizes)), *sizes.T], strict=True):
            if size.any():
                variances, axes = np.linalg.eigh(covariance)
                measured += size[:, None] * (rng.standard_normal(curves.shape) * np.sqrt(variances.clip(0))) @ axes.T
        shape = (*self.chains.draws.shape[:2], -1)
        return curves.reshape(shape), measured.reshape(shape)


@one_thread()
def explore(model: Model, rng: np.random.Generator, method: str = "nuts") -> Posterior:
    """A rough posterior, which finds where the surrogate's error counts: first over the prior, then near the MAP."""
    size = len(model.priors) + 2
    modes = find_modes(model.density(model.priors.draw(REGION, rng), model.medians), size, rng)
    region = model.priors.from_normals(modes.nearby(REGION, rng)[:, :-2])
    density = model.density(region, model.sizes(modes.points[0]))
    modes = find_modes(density, size, rng)
    return Posterior(model, modes, run_chains(density, modes, rng, method=method, draws=PILOT_DRAWS, persist=False))


@one_thread()
def sample(rough: Posterior, rng: np.random.Generator, draws: int = 1000) -> Posterior:
    """The posterior, with the surrogate's error taken where the `rough` one lies. See `chains.faults`."""
    density = rough.model.density(rough.region, rough.sizes)
    modes = find_modes(density, rough.modes.points.shape[1], rng, rough.modes.points)
    return Posterior(rough.model, modes, run_chains(density, modes, rng, method=rough.chains.method, draws=draws))
