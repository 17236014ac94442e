"""One parameter's prior, as the user states it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite, log

from elastin.support import InputError, unknown

KINDS = ("uniform", "loguniform", "normal", "lognormal")
RESERVED = (
    *("run", "purpose", "status", "cause", "seconds", "seed"),
    *("chain", "draw", "curve", "misfit", "converged", "noise_sd", "inadequacy_sd"),
)
"""Names that the tables of results use."""
WIDTH = 12**0.5
"""Of a uniform distribution with variance 1."""


@dataclass(frozen=True)
class Prior:
    """uniform and loguniform take bounds; normal takes a mean and a standard deviation, lognormal those of the log.

    `unit` only labels the reports.
    """

    kind: str
    first: float
    second: float
    unit: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("prior", self.kind, KINDS)
        if not (isfinite(self.first) and isfinite(self.second)):
            raise InputError(f"{self} is not finite. Give two numbers.")
        if self.bounded and not self.first < self.second:
            raise InputError(f"{self} is empty. Give the lower bound first, and a larger one second.")
        if self.kind == "loguniform" and self.first <= 0:
            raise InputError(f"{self} has no logarithm. Give positive bounds, or use uniform.")
        if not self.bounded and self.second <= 0:
            raise InputError(f"{self} has no spread. Give a positive standard deviation second.")

    def __str__(self) -> str:
        return f"{self.kind} [{self.first:g}, {self.second:g}]"

    @property
    def bounded(self) -> bool:
        return self.kind.endswith("uniform")

    @property
    def logarithmic(self) -> bool:
        return self.kind.startswith("log")

    @property
    def moments(self) -> tuple[float, float]:
        """The mean and standard deviation of the value or, if `logarithmic`, of its logarithm."""
        if not self.bounded:
            return self.first, self.second
        low, high = map(log if self.logarithmic else float, (self.first, self.second))
        return (low + high) / 2, (high - low) / WIDTH


def check_priors(priors: Mapping[str, Prior]) -> None:
    if not priors:
        raise InputError("There are no parameters to calibrate. Give each a prior, such as uniform [0, 1].")
    for name, prior in priors.items():
        if not name.isidentifier() or name in RESERVED:
            raise InputError(
                f"A parameter cannot be called {name!r}. Use letters, digits and underscores, "
                f"and none of: {', '.join(RESERVED)}."
            )
        if not isinstance(prior, Prior):
            raise InputError(f"The prior of {name} is {prior!r}. Give one like Prior('uniform', 0, 1).")
