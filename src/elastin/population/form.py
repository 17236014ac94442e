"""What users can declare about the law. It is checked without any large library, so that mistakes answer at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elastin.mechanics.classical import CLASSICAL
from elastin.population.ansatz import Ansatz
from elastin.population.closed_form import FIBROUS, ClosedForm
from elastin.population.neural import SYMMETRY_TERMS, Neural, term_names
from elastin.support import InputError, unknown

LAWS = ("neural", *CLASSICAL)


@dataclass(frozen=True, kw_only=True)
class Form:
    """What users can say about the law; see `elastin.fit`."""

    law: str = "neural"
    symmetry: str = "auto"
    terms: Sequence[str] | None = None
    fibres: Sequence[float] = ()
    prestretch: bool = False

    def __post_init__(self) -> None:
        if self.law not in LAWS:
            raise unknown("law", self.law, LAWS)
        if self.symmetry not in ("auto", *SYMMETRY_TERMS):
            raise unknown("symmetry", self.symmetry, ("auto", *SYMMETRY_TERMS))
        if len(self.fibres) > 2 or not np.isfinite(self.fibres).all():
            raise InputError("Give one or two fibre directions, as angles in degrees from x towards y.")
        if self.terms is not None and (self.law != "neural" or self.symmetry != "auto"):
            raise InputError("A list of terms fixes the law and its symmetry. Give the terms alone.")
        if (declared := self.declared()) is None:
            return
        if len(self.fibres) > declared.families:
            raise InputError(
                f"{len(self.fibres)} fibre directions are given, but this law has {declared.families}. "
                "Drop a direction, or choose a law and symmetry with fibres."
            )
        if self.symmetry != "auto" and (self.symmetry == "isotropic") == (declared.families > 0):
            raise InputError(f"The law {self.law} cannot be {self.symmetry}. Leave the symmetry out.")

    def declared(self) -> Ansatz | None:
        """The ansatz, if the user has left no choice."""
        fibres = tuple(map(float, self.fibres))
        if self.law != "neural":
            two = self.law == FIBROUS and (
                self.symmetry == "anisotropic" or (len(fibres), self.symmetry) == (2, "auto")
            )
            return ClosedForm(law_name=self.law, two_families=two, fibres=fibres, prestretch=self.prestretch)
        if self.terms is not None:
            return Neural(terms=term_names(self.terms), fibres=fibres, prestretch=self.prestretch)
        if self.symmetry == "auto" and not fibres:
            return None
        return self.neural("anisotropic" if self.symmetry == "auto" else self.symmetry)

    def neural(self, symmetry: str) -> Neural:
        return Neural(terms=SYMMETRY_TERMS[symmetry], fibres=tuple(map(float, self.fibres)), prestretch=self.prestretch)
