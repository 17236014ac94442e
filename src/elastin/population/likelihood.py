"""How likely a new specimen's observations are under each of many laws."""

from dataclasses import dataclass, field
from typing import Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import solve_triangular

from elastin.measurements.readings import Readings
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import Loading
from elastin.mechanics.readings import WIDTH
from elastin.mechanics.response import reading
from elastin.population.misfit import Expectation, Misfit
from elastin.population.observations import FunctionOfLaw, NearParameters
from elastin.support import Array, InputError

MOST_READINGS, LAWS_AT_ONCE = 2000, 512


jax.tree_util.register_dataclass(NearParameters)
jax.tree_util.register_dataclass(FunctionOfLaw)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Curves:
    """Tests under the population's misfit, padded to a round size so that compiled code is reused."""

    loading: Loading
    expectation: Expectation
    target: Array
    whitening: Array
    relax: bool = field(metadata={"static": True})

    @classmethod
    def of(cls, readings: Readings, misfit: Misfit, relax: bool) -> Self:
        count = len(readings)
        if count > MOST_READINGS:
            raise InputError(
                f"The tests thin to {count} readings, above the limit of {MOST_READINGS}. Use fewer curves."
            )
        padded = readings.take(np.minimum(np.arange(count + -count % WIDTH), count - 1))
        whitening = np.zeros((len(padded), len(padded)))
        whitening[:count, :count] = solve_triangular(
            np.linalg.cholesky(misfit.covariance(readings)), np.eye(count), lower=True
        ).T
        return cls(padded.loading, misfit.expectation(padded), misfit.transform(padded.stress), whitening, relax)


Term: TypeAlias = Curves | NearParameters | FunctionOfLaw


@jax.jit
def log_likelihood(terms: list[Term], parameters: Array, laws: Laws) -> Array:
    """One value for each row of `parameters` and its law, up to a constant."""
    return sum(-(residuals(term, parameters, laws) ** 2).sum(1) / 2 for term in terms)


@jax.jit
def residuals(term: Term, parameters: Array, laws: Laws) -> Array:
    """Standardised, shape (laws, values)."""
    if isinstance(term, NearParameters):
        return (parameters - term.centre) / term.spread
    if isinstance(term, FunctionOfLaw):
        predicted = jax.vmap(lambda law: jnp.asarray(term.function(law)))(laws)
        return ((predicted - term.value) / term.noise).reshape(len(parameters), -1)
    return (term.expectation(reading(laws[:, None], term.loading, term.relax)) - term.target) @ term.whitening
