"""Populations that depend on descriptors such as age or region.

The mean is linear in the descriptors. Specimens of one subject share a random effect, so they count for less
than as many independent ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from elastin.measurements.units import split_heading
from elastin.population.generator import Generator
from elastin.support import Array, InputError, unknown

MOST_LEVELS = 4
"""A descriptor with more numeric values than this is a quantity; any other names groups."""


@dataclass(frozen=True)
class Design:
    """`levels` maps each descriptor to its groups, or to nothing if it is a quantity."""

    levels: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, specimens: pd.DataFrame, by: Sequence[str]) -> Self:
        levels = {}
        for name in (descriptor(specimens, name) for name in by):
            values = specimens[name]
            if (values == "").any():
                raise InputError(
                    f"The specimen {(values == '').idxmax()!r} has no {name}. Fill it in, or leave the specimen out."
                )
            if values.nunique() < 2:
                raise InputError(f"Every specimen has the {name} {values.iloc[0]!r}. Leave that descriptor out.")
            quantity = values.nunique() > MOST_LEVELS and pd.to_numeric(values, errors="coerce").notna().all()
            levels[name] = () if quantity else tuple(sorted(values.unique()))
        design = cls(levels)
        X = design.matrix(specimens)
        if levels and (np.linalg.matrix_rank(X) < X.shape[1] or len(X) < X.shape[1] + 2):
            raise InputError(
                f"These {len(X)} specimens cannot separate the effects of {', '.join(levels)}. Use fewer descriptors."
            )
        return design

    @property
    def columns(self) -> list[tuple[str, str | None]]:
        """After the intercept: each quantity, and each group but a descriptor's first."""
        return [(name, level) for name, levels in self.levels.items() for level in levels[1:] or [None]]

    def matrix(self, specimens: pd.DataFrame) -> Array:
        columns = [specimens[name] == level if level else specimens[name] for name, level in self.columns]
        return np.column_stack([np.ones(len(specimens)), *(column.astype(float) for column in columns)])

    def checked(self, chosen: Mapping[str, object], specimens: pd.DataFrame) -> dict[str, str]:
        """A choice of descriptors in the table's own spelling."""
        result = {}
        for key, value in chosen.items():
            name = split_heading(key)[0]
            if name not in self.levels:
                raise InputError(
                    f"The population depends on {', '.join(self.levels) or 'no descriptor'}, not on {key!r}. "
                    f"Fit it with --by {name}."
                )
            spellings = {level.lower(): level for level in self.levels[name]} | {
                level: level for level in self.levels[name]
            }
            if spellings:
                if (level := spellings.get(str(value), spellings.get(str(value).lower()))) is None:
                    raise unknown(name, value, self.levels[name])
                result[name] = level
            else:
                seen = specimens[name].astype(float)
                if not seen.min() <= pd.to_numeric(value, errors="coerce") <= seen.max():
                    raise InputError(
                        f"The {name} {value!r} was not tested. Give a number from {seen.min():g} to {seen.max():g}."
                    )
                result[name] = str(value)
        return result


@dataclass(frozen=True, eq=False)
class Dependence:
    """The mean parameters as `effects` of descriptors, with their `uncertainty`; `chosen` ones are held fixed."""

    design: Design
    effects: Array
    uncertainty: Array
    chosen: dict[str, str] = field(default_factory=dict)

    def centred(self, generator: Generator, specimens: pd.DataFrame) -> Generator:
        """The generator for the chosen descriptors. The others vary as they do among the specimens."""
        X, counts = np.unique(self.design.matrix(specimens.assign(**self.chosen)), axis=0, return_counts=True)
        errors = np.sqrt((X @ self.uncertainty * X).sum(1))
        thresholds = np.array([NormalDist().inv_cdf(share) for share in counts.cumsum()[:-1] / counts.sum()])
        return replace(generator, means=X @ self.effects, thresholds=thresholds, mean_errors=errors)


def descriptor(specimens: pd.DataFrame, name: str) -> str:
    """The column of `specimens` that a user means."""
    if (plain := split_heading(name)[0]) not in specimens:
        raise unknown("descriptor", name, specimens.columns)
    return plain


class Regression(NamedTuple):
    """Values = X `effects` + residuals.

    uncertainty  the effects' covariance, in units of the residuals' variance
    variance     each column's residual variance
    freedom      the degrees of freedom behind it
    """

    effects: Array
    uncertainty: Array
    variance: Array
    freedom: float


def regress(X: Array, values: Array, subject: Array, metric: Array = None) -> Regression:
    """Generalised least squares, with the correlation within subjects by restricted maximum likelihood.

    The columns of `values` share that correlation; `metric` weights them.
    """
    metric = np.eye(values.shape[1]) if metric is None else metric
    (count, width), sizes = X.shape, np.bincount(subject)

    both = np.column_stack([X, values])
    means = pd.DataFrame(both).groupby(subject).transform("mean").to_numpy()

    def solve(correlation: float) -> tuple[float, Regression]:
        whitened = (both - means) / np.sqrt(1 - correlation) + means / np.sqrt(
            1 + correlation * (sizes[subject, None] - 1)
        )
        A, b = np.split(whitened, [width], axis=1)
        uncertainty = np.linalg.inv(A.T @ A)
        effects = uncertainty @ A.T @ b
        residual = b - A @ effects
        volume = (sizes - 1) * np.log(1 - correlation) + np.log1p(correlation * (sizes - 1))
        scatter = (residual @ metric * residual).sum() + 1e-300
        deviance = (count - width) * np.log(scatter) + volume.sum() - np.linalg.slogdet(uncertainty)[1]
        independent = count**2 / (sizes * (1 + (sizes - 1) * correlation**2)).sum()
        variance = (residual**2).sum(0) / (count - width)
        return deviance, Regression(effects, uncertainty, variance, max(independent - width, 1.0))

    nested = width < len(sizes) < count
    return min(map(solve, np.linspace(0, 0.98, 50) if nested else [0.0]), key=lambda found: found[0])[1]
