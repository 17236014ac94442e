"""Cross-validation. Each fold is a whole fit that never sees what it is scored on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from elastin.measurements.readings import Readings
from elastin.measurements.tests import Tests
from elastin.measurements.tidy import TestsLike, as_tests
from elastin.mechanics.laws import Laws
from elastin.mechanics.readings import all_readings, own_readings
from elastin.population import simpler
from elastin.population.closed_form import FIBROUS
from elastin.population.descriptors import descriptor
from elastin.population.fitting import fit
from elastin.population.population import Population
from elastin.population.scores import specimen_scores
from elastin.support import InputError, progress, random, whole

OWN, SPECIMENS = "Elastin", "specimens"
DRAWS, FEWEST_GROUPS = 400, 3


@dataclass(frozen=True, eq=False)
class Validation:
    """`scores` has a row for each thing `held_out`, `model` and `specimen`, with its `group` and scores."""

    scores: pd.DataFrame
    group: str
    folds: int
    seed: int

    @property
    def summary(self) -> pd.DataFrame:
        """Mean scores, and each model's CRPS less Elastin's with its 95 % margin across groups."""
        rows = []
        for (held, model), own in self.scores.groupby(["held_out", "model"], sort=False):
            ours = self.scores[(self.scores["held_out"] == held) & (self.scores["model"] == OWN)]
            excess = pd.Series(own["crps"].to_numpy() - ours["crps"].to_numpy())
            sums = (excess - excess.mean()).groupby(own["group"].to_numpy()).sum()
            margin = stdtrit(len(sums) - 1, 0.975) * sums.std() * np.sqrt(len(sums)) / len(excess)
            means = own[["crps", "energy", "coverage"]].mean()
            rows.append({"held_out": held, "model": model, **means, "crps_excess": excess.mean(), "margin": margin})
        return pd.DataFrame(rows)

    @property
    def verdicts(self) -> list[str]:
        """What the scores say, in plain words."""
        rows, verdicts = self.summary.query("held_out == @SPECIMENS").set_index("model"), []
        for model, row in rows.drop(index=OWN).iterrows():
            verdict = "does as well as Elastin"
            if abs(row["crps_excess"]) > row["margin"]:
                verdict = f"does {'worse' if row['crps_excess'] > 0 else 'better'} than Elastin"
            verdicts.append(
                f"The {model} {verdict} on held-out specimens: its CRPS differs by {row['crps_excess']:+.3f} "
                f"\N{PLUS-MINUS SIGN} {row['margin']:.3f}."
            )
        if (groups := self.scores["group"].nunique()) < 8:
            verdicts.append(f"{groups} groups are too few to tell models apart, or to judge the bands' width.")
        elif not 0.8 <= (coverage := rows.loc[OWN, "coverage"]) <= 0.97:
            verdicts.append(
                f"Elastin's 90 % band is too {'narrow' if coverage < 0.8 else 'wide'}: it holds {coverage:.0%}."
            )
        for row in self.summary.query("held_out != @SPECIMENS and model == @OWN and coverage < 0.8").itertuples():
            verdicts.append(
                f"Without the {row.held_out}, the specimens' own laws predict it too confidently: the 90 % band "
                f"holds {row.coverage:.0%}. Take predictions of other untested modes with the same care."
            )
        return verdicts


def validate(
    tests: TestsLike,
    *,
    group: str = "subject",
    folds: int = 5,
    comparators: bool = True,
    protocols: bool = True,
    seed: int = 0,
    **options: Any,
) -> Validation:
    """Scores predictions of what a fit has not seen. `options` go to `fit`.

    group        the descriptor whose groups are held out whole; they are dealt to the folds in the order of their names
    comparators  also score a single Gaussian, a Gaussian mixture and a classical law
    protocols    also hold out each protocol, and predict it from every specimen's own law
    """
    tests = as_tests(tests)
    labels = tests.specimens.reset_index().set_axis(tests.specimens.index)
    groups = labels[descriptor(labels, group)]
    if (groups == "").any():
        raise InputError(f"The specimen {(groups == '').idxmax()!r} has no {group}. Fill it in.")
    if groups.nunique() < FEWEST_GROUPS:
        raise InputError(
            f"{', '.join(tests.sources)}: {groups.nunique()} groups by {group} are too few to validate. "
            f"Give at least {FEWEST_GROUPS}, or group by a finer column."
        )
    folds = min(whole("number of folds", folds, 2), groups.nunique())
    fold, rng, tables = pd.factorize(groups, sort=True)[0] % folds, random(seed, 3), []
    splits = [(SPECIMENS, tests.rows["specimen"].isin(groups.index[fold == k]).to_numpy()) for k in range(folds)]
    if protocols:
        splits += _protocol_splits(tests)
    with progress("Validating", len(splits)) as advance:
        for name, held in splits:
            train, test = tests.take(~held), tests.take(held)
            readings = test.readings.thinned()
            for model, population, draw in _models(train, comparators, name == SPECIMENS, seed, options, rng):
                stress = (
                    _new(population, draw, test, readings) if name == SPECIMENS else _own(population, test, readings)
                )
                scores = specimen_scores(readings, population.misfit.perturb(stress, readings, rng))
                names = test.specimens.index
                keys = pd.DataFrame(
                    {"held_out": name, "model": model, "specimen": names, "group": groups[names].to_numpy()}
                )
                tables.append(keys.join(scores))
            advance()
    return Validation(pd.concat(tables, ignore_index=True), group, folds, seed)


def _protocol_splits(tests: Tests) -> list[tuple[str, np.ndarray]]:
    """Each protocol's rows, in the specimens that have another one too."""
    loaded = tests.table[[column.heading for column in tests.columns]].fillna(0).ne(0).any(axis=1)
    protocol = tests.rows["protocol"].where(loaded)
    several = protocol.groupby(tests.rows["specimen"]).transform("nunique") > 1
    splits = []
    for name in tests.protocols:
        held = (
            several
            & (tests.rows["protocol"] == name)
            & (protocol == name).groupby(tests.rows["specimen"]).transform("any")
        )
        if held.any():
            splits.append((f"protocol {name}", held.to_numpy()))
    return splits


def _models(
    train: Tests, comparators: bool, new: bool, seed: int, options: dict[str, Any], rng: np.random.Generator
) -> Iterator[tuple[str, Population, Callable[[Population], Laws]]]:
    def sample(population: Population) -> Laws:
        return population.sample(DRAWS, seed=int(rng.integers(2**31)))

    population = fit(train, seed=seed, **options)
    yield OWN, population, sample
    if comparators and new and len(population.own) > 1:
        yield "single Gaussian", population, lambda p: p.laws(simpler.gaussian(p.own, DRAWS, rng))
        yield "Gaussian mixture", population, lambda p: p.laws(simpler.gaussian_mixture(p.own, DRAWS, rng))
    law = FIBROUS if population.ansatz.families else "may-newman"
    if comparators and population.ansatz.name == "neural":
        kept = {name: value for name, value in options.items() if name in ("fibres", "prestretch", "by")}
        yield "classical law", fit(train, seed=seed, law=law, **kept), sample


def _new(population: Population, draw: Callable[[Population], Laws], test: Tests, readings: Readings) -> np.ndarray:
    """Stresses of new laws, from each specimen's own group if the population depends on groups."""
    by, stress = list(population.dependence.design.levels), np.empty((DRAWS, len(readings)))
    for _, rows in test.specimens.reset_index().groupby(by or np.zeros(len(test.specimens))):
        at = np.isin(readings.specimen, rows.index)
        known = {name: rows[name].iloc[0] for name in by}
        for name, levels in population.dependence.design.levels.items():
            if not levels:
                known[name] = np.clip(float(known[name]), *population.specimens[name].astype(float).agg(["min", "max"]))
            elif known[name] not in levels:
                del known[name]
        stress[:, at] = all_readings(draw(population.given(**known)), readings.loading.take(at))
    return stress


def _own(population: Population, test: Tests, readings: Readings) -> np.ndarray:
    laws = population.fitted()[population.numbers(test.specimens.index)]
    return np.tile(own_readings(laws, readings.loading, readings.specimen), (DRAWS, 1))
