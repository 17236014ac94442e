"""Which parameters move the curve, and which of them the data pin down."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats

from elastin.calibration.posterior import Posterior
from elastin.calibration.prior import WIDTH
from elastin.calibration.priors import Priors
from elastin.calibration.surrogate import Surrogate
from elastin.support import Array

SAMPLES, MOST_OUTPUTS = 2048, 100
IDENTIFIED, UNINFORMED = 1 / 3, 0.8
"""Limits on the posterior's standard deviation as a share of the prior's."""
VERDICTS = ("identified", "partly identified", "barely narrowed")


@dataclass(frozen=True, eq=False)
class Sobol:
    """Indices (outputs, parameters) under the prior, at the outputs `where`, which have this `variance`."""

    where: Array
    first: Array
    total: Array
    variance: Array

    @classmethod
    def of(cls, surrogate: Surrogate, priors: Priors, rng: np.random.Generator) -> Self:
        variance = surrogate.predict(priors.draw(SAMPLES, rng)).var(0)
        where = np.flatnonzero(variance > 1e-18 * variance.max())
        where = where[:: -(-len(where) // MOST_OUTPUTS)]
        marginals = [stats.uniform(-WIDTH / 2, WIDTH) if bounded else stats.norm() for bounded in priors.bounded]
        shape = (len(where), len(priors))
        if len(priors) == 1:
            return cls(where, np.ones(shape), np.ones(shape), variance[where])
        # The first output is given twice, since SciPy mishandles a single one.
        outputs = np.append(where[0], where)
        found = stats.sobol_indices(
            func=lambda points: surrogate.predict(points.T)[:, outputs].T, n=SAMPLES, dists=marginals, rng=rng
        )
        return cls(where, found.first_order[1:].clip(0, 1), found.total_order[1:].clip(0, 1), variance[where])

    @property
    def overall(self) -> dict[str, Array]:
        """Each parameter's share of the whole curve's variance."""
        weights = self.variance / self.variance.sum()
        return {"first_order": weights @ self.first, "total": weights @ self.total}


@dataclass(frozen=True, eq=False)
class Identifiability:
    """The posterior's width as a share of the prior's, for each parameter and for combinations of them.

    `combinations` holds the principal directions of the information at the MAP, in the priors' coordinates and
    best known first; its column `width` is theirs.
    """

    widths: pd.Series
    combinations: pd.DataFrame

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        model, step = posterior.model, 1e-2
        steps = step * np.eye(len(model.priors))
        ahead, behind = (model.surrogate.predict(posterior.best + h)[:, model.target.index] for h in (steps, -steps))
        slopes = (ahead - behind) / (2 * step)
        information, axes = np.linalg.eigh(slopes @ np.linalg.solve(sum(posterior.errors.values()), slopes.T))
        axes /= axes[np.abs(axes).argmax(0), np.arange(len(axes))]
        names = [f"log {name}" if prior.logarithmic else name for name, prior in model.priors.each.items()]
        combinations = pd.DataFrame({"combination": [_written(axis, names) for axis in axes.T]})
        combinations["width"] = (1 + information.clip(0)) ** -0.5
        return cls(pd.Series(posterior.coordinates.std(0), model.priors.names), combinations[::-1])

    @property
    def verdicts(self) -> pd.Series:
        return pd.cut(self.widths, [-1, IDENTIFIED, UNINFORMED, np.inf], labels=VERDICTS)

    @property
    def statement(self) -> str:
        verdicts, known = self.verdicts, self.combinations.query(f"width < {IDENTIFIED}")["combination"]
        groups = [f"{verdict.capitalize()}: {', '.join(same.index)}." for verdict, same in verdicts.groupby(verdicts)]
        if (verdicts == "identified").all():
            return f"The data identify every parameter: {', '.join(verdicts.index)}."
        if not len(known):
            return " ".join([*groups, "The data pin down no combination of the parameters."])
        return (
            f"{' '.join(groups)} Near the best fit the data pin down {len(known)} of {len(verdicts)} combinations, "
            f"with each parameter in units of its prior's standard deviation: {'; '.join(known)}."
        )


def _written(weights: Array, names: list[str]) -> str:
    order = [k for k in np.argsort(-np.abs(weights), kind="stable") if abs(weights[k]) >= 0.1]
    rest = (f"{'-' if weights[k] < 0 else '+'} {abs(weights[k]):.2g} {names[k]}" for k in order[1:])
    return " ".join([names[order[0]], *rest])
