"""The report on a fitted population."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from elastin.measurements.readings import Readings
from elastin.measurements.tests import Tests
from elastin.mechanics.laws import Laws
from elastin.mechanics.readings import own_readings
from elastin.population.findings import POOR_FIT
from elastin.population.neural import Neural
from elastin.population.population import Population
from elastin.population.spread import FEWEST_FOR_SCORE
from elastin.report.curves import bands_plot, fits_plot
from elastin.report.distributions import histograms_plot, pairs_plot
from elastin.report.figures import Plot
from elastin.report.page import Listing, Page, cell
from elastin.support import FilePath, InputError

DRAWS = 1000
_BASES = {"declared": "as declared", "assumed": "an assumption", "found": "chosen from the tests"}


def trait_table(population: Population, laws: Laws | None = None) -> pd.DataFrame:
    """`Population.traits` under headings with units."""
    units = {"stiffness": population.unit, "fibre_angle": "deg"}
    table = population.traits(laws)
    if population.generator.mirror is not None:
        table["fibre_angle"] = table["fibre_angle"].abs()
    return table.rename(columns=lambda name: f"{name.replace('_', ' ')} [{units.get(name, '-')}]")


def _constants(population: Population) -> pd.DataFrame:
    """`Population.constants` under headings with units."""
    units = {"angle": "deg"} | dict.fromkeys(["k2", "kappa", "prestretch_x", "prestretch_y"], "-")
    return population.constants().rename(columns=lambda name: f"{name} [{units.get(name, population.unit)}]")


def ratios(table: pd.DataFrame) -> list[str]:
    """The traits that are best seen on logarithmic axes."""
    return [column for column in table if "angle" not in column and (table[column] > 0).all()]


def traits_caption(population: Population) -> str:
    mode, stretch = population.gauge
    caption = (
        f"Stiffness is the secant modulus at {mode} stretch {stretch:g}, averaged over in-plane directions. "
        "Stiffening is that modulus over the one at half the strain."
    )
    fibrous = (
        " Anisotropy is the stress in the stiffest direction over that in the softest; "
        "the fibre angle is the stiffest direction."
    )
    unsigned = " Its sign is unknown, so only its size is shown."
    return caption + fibrous * bool(population.ansatz.families) + unsigned * (population.generator.mirror is not None)


def interval(values: pd.Series, unit: str = "") -> str:
    low, median, high = (cell(value) for value in values.quantile([0.05, 0.5, 0.95]))
    return f"{median} {unit}\n{low} to {high}"


def record(population: Population) -> dict[str, object]:
    return {
        "Tested range": population.tested.describe(),
        "Reference state": population.reference or "not stated",
        "Seed of the fit": population.provenance.seed,
        "SHA-256 of the fitted data": population.provenance.data_hash,
    }


def fit_report(population: Population, tests: Tests, path: FilePath, *, title: str | None = None) -> Path:
    """Writes the HTML report on a population and the `tests` that it was fitted to, with its figures beside it."""
    if list(tests.specimens.index) != list(population.specimens.index):
        raise InputError("These tests hold other specimens than the population. Give the ones that it was fitted to.")
    tests = population.compatible(tests)
    readings, errors = tests.readings.thinned(), population.errors
    laws = population.sample(DRAWS, seed=population.provenance.seed)
    own, drawn = trait_table(population), trait_table(population, laws)
    series = {"new laws": drawn, "specimens": own}
    predicted = own_readings(population.fitted(), readings.loading, readings.specimen)

    listing = population.specimens[["subject", *population.dependence.design.levels]]
    listing = listing.loc[:, ~listing.columns.duplicated()].assign(**{"error [% of peak]": 100 * errors}).join(own)
    listing = listing.join(_constants(population)).reset_index().iloc[np.argsort(-errors, kind="stable")]
    if population.subjects == len(errors):
        listing = listing.drop(columns="subject")
    grouped = (
        f"of {population.subjects} subjects" if population.subjects < len(errors) else "each counted as its own subject"
    )
    answers = {
        "Mean error of the fits": f"{errors.mean():.1%} of peak stress",
        "Poor fits": f"{(errors > POOR_FIT).sum()} of {len(errors)}",
        "Stiffness, with its 90 % range": interval(drawn.iloc[:, 0], population.unit),
    }
    if population.ansatz.families:
        answers["Anisotropy, with its 90 % range"] = interval(drawn["anisotropy [-]"])
    return Page(
        title=title or f"Population of {', '.join(Path(source).name for source in tests.sources[:3])}",
        lead=(
            f"{population.description.capitalize()} ({_BASES[population.provenance.symmetry]}) from {len(errors)} "
            f"{f'specimens, {grouped}' if len(errors) > 1 else 'specimen'}. Tested: {population.tested.describe()}."
        ),
        answers=answers,
        notes=population.notes,
        sections=[
            bands_plot(tests, readings, {"population": laws}),
            *_group_sections(population, tests, readings),
            histograms_plot("traits", "Distributions", traits_caption(population), series, ratios(drawn)),
            pairs_plot(
                "pairs",
                "Pairs",
                "New laws should surround the specimens and follow their trends.",
                series,
                ratios(drawn),
            ),
            fits_plot(tests, readings, predicted, errors, errors > POOR_FIT),
            Listing(
                "specimens",
                "Specimens, worst fit first",
                f"An error above {POOR_FIT:.0%} is marked.",
                listing,
                list(listing["error [% of peak]"] > 100 * POOR_FIT),
            ),
        ],
        methods=methods(population),
        record=record(population),
    ).write(path)


def _group_sections(population: Population, tests: Tests, readings: Readings) -> list[Plot | Listing]:
    sections: list[Plot | Listing] = []
    for number, (name, levels) in enumerate(population.dependence.design.levels.items(), 1):
        values = levels or population.specimens[name].astype(float).agg(["min", "max"])
        laws = {
            f"{name}: {cell(v)}": population.given(**{name: v}).sample(DRAWS, seed=population.provenance.seed)
            for v in values
        }
        groups = pd.Index(levels).get_indexer(population.specimens[name]) if levels else None
        sections.append(replace(bands_plot(tests, readings, laws, f"groups-{number}", groups), title=f"Laws by {name}"))
    if sections and population.subjects > len(population.dependence.effects):
        table = population.compare()
        caption = (
            "Ratios of geometric means, adjusted for each other. All intervals hold together with 95 % confidence."
        )
        sections.insert(0, Listing("comparison", "Groups compared", caption, table, list(table["differs"])))
    return sections


def methods(population: Population) -> str:
    ansatz, provenance, misfit = population.ansatz, population.provenance, population.misfit
    law = f"Each specimen has an incompressible {ansatz.name} law"
    if isinstance(ansatz, Neural):
        law = (
            f"Each specimen has an incompressible polyconvex law with terms in {', '.join(ansatz.terms)}, whose "
            "derivatives are neural ODEs with a shared hidden layer"
        )
    score = (
        f"a Gaussian's plus a residual network, trained for {provenance.score_steps} steps "
        "until it stopped gaining on held-out subjects"
        if provenance.score_steps
        else "a Gaussian's, since a residual network did no better on held-out subjects"
        if population.subjects >= FEWEST_FOR_SCORE
        else f"a Gaussian's, since a residual network is trained only from {FEWEST_FOR_SCORE} subjects on"
    )
    return (
        f"{law}. All specimens were fitted together by least absolute error, with {len(ansatz.names)} parameters "
        f"each, pulled towards their mean. New laws come from a diffusion model of those parameters, whose score is "
        f"{score}. Draws include the uncertainty of the population's mean and spread. A repeated test is taken to "
        f"depart from its law by {misfit.size:.1%} of the current stress, which includes what the fits absorbed, and "
        f"single points by {misfit.noise_rate:.1%} more."
    )
