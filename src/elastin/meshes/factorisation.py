"""Sparse symmetric factorisation: the only module that imports rslab."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
import rslab
from scipy import sparse

from elastin.support import Array, one_thread

Factor: TypeAlias = rslab.Ldlt
"""Has `solve`, `solve_many`, and the `inertia`: the numbers of positive, negative and zero eigenvalues."""


class Pattern:
    """A sparsity pattern, ordered once for any number of factorisations."""

    def __init__(self, matrix: sparse.csc_array) -> None:
        self._symbolic = rslab.analyze(matrix, path="ldlt")

    def factor(self, lower: Array, rough: bool = False) -> Factor | None:
        """From the values of the lower triangle in column order; None if the matrix is singular.

        A `rough` factor is in single precision, which is enough to precondition and quicker to apply.
        """
        try:
            return (
                self._symbolic.factor(lower, factor_dtype="float32" if rough else None)
                if np.isfinite(lower).all()
                else None
            )
        except RuntimeError:
            return None


def factorise(matrix: sparse.sparray) -> Factor:
    return rslab.ldlt(sparse.csc_array(matrix))


@contextmanager
def one_core() -> Iterator[None]:
    """Sums in one order, so that a result does not depend on the machine's number of cores."""
    before = rslab.threads()
    rslab.set_threads(1)
    try:
        with one_thread():
            yield
    finally:
        rslab.set_threads(before)
