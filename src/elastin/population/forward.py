"""Readings and their derivatives in the parameters."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from elastin.mechanics.compiled import in_batches
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import Loading
from elastin.mechanics.readings import SHEETS_AT_ONCE, Sheets
from elastin.mechanics.response import reading
from elastin.population.ansatz import Ansatz, Shared
from elastin.support import Array

LAWS_AT_ONCE = 16


def linearise(ansatz: Ansatz, shared: Shared, parameters: Array, sheets: Sheets) -> tuple[Array, Array]:
    """The readings as sheets, and their derivatives in the own parameters and then the shared layers."""
    laws, by_parameter = in_batches(partial(_build_linearised, ansatz, shared), LAWS_AT_ONCE, parameters)
    relax = sheets.relaxes(laws)

    def kernel(owner: Array, loading: Loading) -> tuple[Array, Array]:
        return _read_linearised(relax, laws[owner], by_parameter[owner], loading)

    return in_batches(kernel, SHEETS_AT_ONCE, sheets.owner, sheets.loading)


@partial(jax.jit, static_argnums=0)
def _build_linearised(ansatz: Ansatz, shared: Shared, parameters: Array) -> tuple[Laws, Array]:
    def numbers(both: Array) -> tuple[Array, Laws]:
        own, layers = jnp.split(both, [len(ansatz.names)])
        law = ansatz.laws(shared._replace(layers=layers), own)
        return ravel_pytree(law)[0], law

    by_parameter, laws = jax.vmap(lambda own: jax.jacfwd(numbers, has_aux=True)(jnp.append(own, shared.layers)))(
        parameters
    )
    return laws, by_parameter


@partial(jax.jit, static_argnums=0)
def _read_linearised(relax: bool, laws: Laws, by_parameter: Array, loading: Loading) -> tuple[Array, Array]:
    # With its own copy of the law for each reading, one backward pass gives every reading's gradient.
    shape = loading.angle.shape
    copies = laws.map(lambda array: jnp.broadcast_to(array[:, None], (*shape, *array.shape[1:])))
    values, pull = jax.vjp(lambda laws: reading(laws, loading, relax), copies)
    by_number = [leaf.reshape(*shape, -1) for leaf in jax.tree.leaves(pull(jnp.ones(shape)))]
    return values, jnp.concatenate(by_number, axis=-1) @ by_parameter
