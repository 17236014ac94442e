"""Figures of a calibration."""

from itertools import combinations

import numpy as np
import pandas as pd

from elastin.calibration.posterior import Posterior
from elastin.calibration.result import Result
from elastin.calibration.runs import Runs
from elastin.report.figures import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Plot,
    band,
    canvas,
    legend,
    logarithmic,
    panels,
    shortened,
)
from elastin.support import random

_MOST_PAIRS, _TRACED = 12, 400
_MARKS = {"design": (GREY, "."), "refinement": (BLUE, "."), "repeat": (ORANGE, "s"), "check": (GREEN, "*")}
_FAILURES = {"crashed": "x", "timeout": "+", "not finite": "v", "incomplete": "1"}


def predictive_plot(result: Result) -> Plot:
    posterior, (x_name, y_name) = result.posterior, (shortened(name, 40) for name in result.settings.columns)
    target = posterior.model.target
    order = np.argsort(target.x, kind="stable")
    x, y = target.x[order], target.y[order]
    curves, measured = (np.vstack(d)[:, order] for d in posterior.predictive(random(result.settings.seed, 7)))
    numbers = {"input": x, "data": y}
    with canvas(3.8) as (figure, render):
        for axes, base in zip(panels(figure, 2, 2), (0.0, np.median(curves, 0)), strict=True):
            low, high = np.quantile(measured, [0.05, 0.95], axis=0)
            axes.fill_between(x, low - base, high - base, color=ORANGE, alpha=0.2, lw=0, label="new data, central 90 %")
            numbers |= {"new_data_p05": low, "new_data_p95": high}
            drawn = band(axes, x, curves - base, BLUE, "simulator")
            numbers |= {f"simulator_{name}": values + base for name, values in drawn.items()}
            axes.plot(x, y - base, ".", color="black", markersize=5, label="data")
            if result.check:
                numbers["check"] = result.check.curve[target.index][order]
                axes.plot(x, numbers["check"] - base, "--", color=GREEN, label=f"real run at the {result.check.place}")
            axes.set(xlabel=x_name, ylabel=f"{y_name} less the median" if np.ndim(base) else y_name)
        legend(figure)
        caption = "About nine points in ten should lie in the band for new data, which adds all four errors."
        return Plot("predictive", "Prediction against the data", caption, render(), pd.DataFrame(numbers))


def traces_plot(posterior: Posterior) -> Plot:
    variables = posterior.variables
    kept = np.arange(count := posterior.chains.draws.shape[1])[:: -(-count // _TRACED)]
    with canvas(0.5 + 1.7 * -(-len(variables) // 3)) as (figure, render):
        for (name, chains), axes in zip(variables.items(), panels(figure, len(variables), 3), strict=True):
            for number, chain in enumerate(chains):
                axes.plot(kept, chain[kept], color=COLOURS[number], lw=0.5, alpha=0.7, label=f"chain {number}")
            axes.set(xlabel="draw", ylabel=shortened(posterior.model.priors.labels.get(name, name), 20))
        legend(figure)
        index = pd.MultiIndex.from_product([range(len(chains)), kept], names=["chain", "draw"])
        numbers = pd.DataFrame({name: chains[:, kept].ravel() for name, chains in variables.items()}, index)
        return Plot("traces", "Traces", "The chains should overlap, without drift.", render(), numbers.reset_index())


def runs_plot(runs: Runs) -> Plot:
    """The runs in pairs of parameters, first those along which the failures stand apart most."""
    table, priors, ok = runs.table.assign(run=np.arange(len(runs.ok))), runs.priors, runs.ok
    apart = np.abs(runs.points[~ok].mean(0) - runs.points[ok].mean(0)) if (~ok).any() else np.zeros(len(priors))
    names = [priors.names[k] for k in np.argsort(-apart, kind="stable")]
    pairs = list(combinations(names, 2))[: _MOST_PAIRS if (~ok).any() else 4] or [(names[0], "run")]
    kinds = {(why, *mark): ok & runs.made_for(why) for why, mark in _MARKS.items()}
    kinds |= {(status, RED, mark): table["status"] == status for status, mark in _FAILURES.items()}
    with canvas(0.9 + 2.4 * -(-len(pairs) // 4), min(10, 4 + 2 * len(pairs))) as (figure, render):
        for pair, axes in zip(pairs, panels(figure, len(pairs), 4), strict=True):
            for (label, colour, mark), rows in kinds.items():
                if rows.any():
                    axes.plot(*(table[name][rows] for name in pair), mark, color=colour, label=label)
            for which, name in zip("xy", pair, strict=True):
                axes.set(**{f"{which}label": shortened(priors.labels.get(name, name), 30)})
                if name != "run" and priors.each[name].logarithmic:
                    logarithmic(axes, which, table[name])
        legend(figure)
        caption = "The surrogate learns from the design and the refinement. Any failed runs are red."
        return Plot("runs", "Where the runs lie", caption, render(), runs.table)
