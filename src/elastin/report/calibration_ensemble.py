"""The report on a simulator calibrated to each of many drawn curves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from elastin.calibration.ensemble import POOR_MATCH, Ensemble
from elastin.report.calibration import (
    ARTERY_PAPER,
    MOST_PAIRED,
    marginals_plot,
    methods,
    pairs_sections,
    record,
    runs_sections,
)
from elastin.report.figures import BLUE, GREEN, ORANGE, Plot, band, canvas, legend, panels
from elastin.report.page import GENERATIVE_PAPER, Listing, Page
from elastin.runs.ledger import fingerprint
from elastin.support import FilePath

_SETS = "calibrated sets"


def _spread_plot(ensemble: Ensemble) -> Plot:
    x, (x_name, y_name) = ensemble.posteriors[0].model.target.x, ensemble.settings.columns
    numbers = {x_name: x}
    with canvas(3.8) as (figure, render):
        spread, misses = panels(figure, 2, 2)
        for label, curves, colour in (("drawn", ensemble.targets, ORANGE), ("calibrated", ensemble.curves, BLUE)):
            numbers |= {f"{label}_{name}": values for name, values in band(spread, x, curves, colour, label).items()}
        for curve in ensemble.checked.values():
            spread.plot(x, curve, "--", color=GREEN, label="real runs: lowest, middle, highest")
        peaks = np.abs(ensemble.targets).max(1, keepdims=True)
        misses.plot(x, (100 * (ensemble.curves - ensemble.targets) / peaks).T, color=BLUE, lw=0.6, alpha=0.6)
        spread.set(xlabel=x_name, ylabel=y_name)
        misses.set(xlabel=x_name, ylabel="calibrated less drawn [% of peak]")
        legend(figure)
        return Plot("spread", "The spread of curves", "The two bands should coincide.", render(), pd.DataFrame(numbers))


def ensemble_report(ensemble: Ensemble, notes: Sequence[str], path: FilePath) -> Path:
    table, priors = ensemble.table, ensemble.runs.priors
    sets, doubtful = table[priors.names], (table["misfit"] > POOR_MATCH) | ~table["converged"]
    caption = "One set a curve; coefficients.csv lists them. Keep sets whole: their parameters offset each other."
    return Page(
        title="Calibration to a population",
        lead=ensemble.statement,
        answers={
            "Spread reproduced": f"{ensemble.spread:.0%}",
            "Median misfit": f"{table['misfit'].median():.1%} of the peak",
            "Converged": f"{table['converged'].sum()} of {len(table)}",
        },
        notes=notes,
        sections=[
            _spread_plot(ensemble),
            marginals_plot("parameters", "Parameters", caption, priors, {_SETS: sets}),
            *pairs_sections(priors, _SETS, sets.iloc[:, :MOST_PAIRED]),
            Listing(
                "curves",
                "Each curve",
                "Misfits are RMSE over the peak; doubts are marked.",
                table.rename(columns=priors.labels),
                list(doubtful),
            ),
            *runs_sections(ensemble.runs),
        ],
        methods="Each drawn curve has its own posterior, through one surrogate, and is represented by its mean. "
        + methods(ensemble.settings, ensemble.runs, ensemble.posteriors[0].model.surrogate.kernel),
        record=record(ensemble.settings, ensemble.runs)
        | {"SHA-256 of the drawn curves": fingerprint(ensemble.targets.tobytes())},
        cite=[GENERATIVE_PAPER, ARTERY_PAPER],
    ).write(path)
