"""The report that follows Kakhaia et al., figure by figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from elastin.calibration.result import Result
from elastin.calibration.validation import Validation
from elastin.report.calibration import ARTERY_PAPER, marginals_plot, methods, prior_draws, scores_listing, summary_table
from elastin.report.figures import BLUE, Plot, canvas, legend, panels
from elastin.report.lines import lines_plot
from elastin.report.page import Listing, Page
from elastin.support import Array, FilePath


@dataclass(frozen=True, eq=False)
class Layer:
    """A layer's calibration, with its `target` and new runs at `strains` denser than the surrogate's."""

    name: str
    result: Result
    strains: Array
    target: Array
    dense: Validation

    @property
    def scores(self) -> pd.DataFrame:
        return self.result.validation.by_point.set_axis(
            pd.Index(self.result.posterior.model.target.grid, name="strain")
        )


def _comparison(name: str, title: str, caption: str, tables: dict[str, pd.DataFrame]) -> Plot:
    """In each table: the surrogate, its low and high ends, then a column drawn as points, and any others dashed."""
    with canvas(3.4, min(10, 3 + 3 * len(tables))) as (figure, render):
        for (layer, table), axes in zip(tables.items(), panels(figure, len(tables), 3), strict=True):
            axes.fill_between(
                table.index, table["low"], table["high"], color=BLUE, alpha=0.2, lw=0, label="surrogate, central 95 %"
            )
            axes.plot(table["surrogate"], color=BLUE, label="surrogate")
            for column, style in zip(table.columns[3:], ("k.", "k--"), strict=False):
                axes.plot(table[column], style, markersize=4, linewidth=1, label=column)
            axes.set(title=layer, xlabel="strain", ylabel="nominal stress [MPa]")
        legend(figure)
        return Plot(name, title, caption, render(), pd.concat(tables, names=["layer", "strain"]).reset_index())


def _preliminary(layer: Layer) -> pd.DataFrame:
    mean, reach = layer.dense.predicted[0], 1.96 * layer.dense.deviation[0]
    columns = {"surrogate": mean, "low": mean - reach, "high": mean + reach, "cell model": layer.dense.actual[0]}
    return pd.DataFrame(columns, layer.strains)


def _calibrated(layer: Layer) -> pd.DataFrame:
    model, check = layer.result.posterior.model, layer.result.check
    low, middle, high = np.quantile(model.surrogate.predict(layer.result.posterior.region), [0.025, 0.5, 0.975], 0)
    real = check.curve if check else np.nan
    columns = {"surrogate": middle, "low": low, "high": high, "cell model": real, "target": model.target.y}
    return pd.DataFrame(columns, model.target.grid)


def _table_4(layers: Sequence[Layer]) -> Listing:
    rows = [
        {
            "layer": layer.name,
            "runs in all": len(layer.result.runs.ok) + len(layer.dense.actual),
            "worst r2 above strain 0": f"{layer.scores['r2'].iloc[1:].min():.7f}",
            "pooled r2": f"{layer.result.validation.pooled['r2']:.8f}",
            "total srmse": layer.scores["srmse"].sum(),
            "coverage": layer.result.validation.pooled["coverage"],
            "rmse at 71 strains [MPa]": layer.dense.pooled["rmse"],
            "largest error at 71 strains [MPa]": np.abs(layer.dense.predicted - layer.dense.actual).max(),
        }
        for layer in layers
    ]
    caption = (
        f"Held-out scores by cross-validation; total SRMSE is summed over strains. The last two columns come from "
        f"{len(layers[0].dense.actual)} further runs, with the surrogate interpolated between its strains."
    )
    return Listing("table-4", "Table 4: the surrogate", caption, pd.DataFrame(rows))


def _misfits(layers: Sequence[Layer]) -> Listing:
    rows = []
    for layer in layers:
        target, check = layer.result.posterior.model.target, layer.result.check
        closest = target.misfit(np.interp(target.grid, layer.strains, layer.dense.actual[-1]))
        misfits = {"posterior [%]": 100 * check.misfit if check else np.nan, "least squares [%]": 100 * closest}
        rows.append({"layer": layer.name, **misfits})
    caption = "RMSE over peak stress of real runs: the one in Figure 5, and the closest that Table 3's bounds allow."
    return Listing("misfits", "The cell model against the targets", caption, pd.DataFrame(rows))


def _marginals(layer: Layer) -> Plot:
    draws, priors = layer.result.posterior.draws, layer.result.runs.priors
    caption = "The data count once, so these are far wider than the paper's, which counts them 80 times."
    series = {"posterior": draws, "prior": prior_draws(layer.result, len(draws))}
    return marginals_plot(f"figure-4-{layer.name}", f"Figure 4: posterior of the {layer.name}", caption, priors, series)


def artery_report(layers: Sequence[Layer], sample: str, path: FilePath) -> Path:
    first, checks = layers[0].result, {layer.name: layer.result.check for layer in layers}
    kernel = first.posterior.model.surrogate.kernel
    targets = pd.DataFrame({layer.name: layer.target for layer in layers}, pd.Index(layers[0].strains, name="strain"))
    summaries = pd.concat({layer.name: summary_table(layer.result.posterior) for layer in layers}, names=["layer"])
    scores = pd.concat({layer.name: layer.scores for layer in layers}, names=["layer"]).reset_index()
    return Page(
        title="The cell model calibrated to an artery",
        lead="Figure 5 shows the result. Each layer has its own report, runs and posterior in the folder of its name.",
        answers={
            f"{name.capitalize()}: cell model at the {check.place}": f"RMSE {check.misfit:.2%} of peak stress"
            for name, check in checks.items()
            if check
        },
        notes=[f"{layer.name.capitalize()}: {note}" for layer in layers for note in layer.result.notes],
        sections=[
            lines_plot("figure-2", "Figure 2: the targets", "Eq. 5 with Table 2.", {"nominal stress [MPa]": targets}),
            _comparison(
                "figure-3",
                "Figure 3: surrogate and cell model",
                "With the preliminary coefficients of Table 3, which the surrogate has not seen.",
                {layer.name: _preliminary(layer) for layer in layers},
            ),
            _table_4(layers),
            scores_listing("strains", "The surrogate at each strain", "On held-out runs.", scores),
            *map(_marginals, layers),
            Listing(
                "table-5",
                "Table 5: the posterior",
                "The coefficients make up for each other: judge the curves, not them.",
                summaries.reset_index("layer"),
            ),
            _comparison(
                "figure-5",
                "Figure 5: the calibrated cell model",
                "A real run against the target. The band is the posterior's, and allows for other packings.",
                {layer.name: _calibrated(layer) for layer in layers},
            ),
            _misfits(layers),
        ],
        methods=f"For the {layers[0].name}: {methods(first.settings, first.runs, kernel)}",
        record={"Seed": first.settings.seed, "Sample": sample, "SHA-256 of the sample and strains": first.runs.source},
        cite=[ARTERY_PAPER],
    ).write(path)
