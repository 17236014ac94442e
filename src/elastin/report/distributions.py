"""Figures of how quantities are distributed, alone and in pairs."""

from collections.abc import Collection, Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from elastin.report.figures import COLOURS, Plot, canvas, legend, logarithmic, panels, shortened
from elastin.support import Array

FEW = 60
"""Up to this many values are drawn one by one."""
_FEW_DOTS: dict[str, Any] = {"markersize": 8, "markeredgecolor": "white", "markeredgewidth": 0.4}
_MANY_DOTS: dict[str, Any] = {"markersize": 3, "alpha": 0.35, "markeredgewidth": 0.4}


def _ends(values: pd.Series) -> tuple[float, float]:
    if len(values) <= FEW:
        return values.min(), values.max()
    least, low, middle, high, most = values.quantile([0.005, 0.05, 0.5, 0.95, 0.995])
    # The long tail of an exponential law would squeeze everything else into a corner.
    return max(least, 2 * low - middle), min(most, 2 * high - middle)


def _limits(series: Mapping[str, pd.DataFrame], column: str, log: bool) -> Array:
    """A range for all of the few values and nearly all of the many."""
    ends = np.array([_ends(np.log(table[column]) if log else table[column]) for table in series.values()])
    low, high = ends.min(), ends.max()
    margin = 0.04 * (high - low) + 1e-3 * (1 if log else abs(high) + 1e-12)
    return (np.exp if log else np.asarray)([low - margin, high + margin])


def _histograms(axes: Axes, series: Mapping[str, pd.DataFrame], column: str, log: bool) -> None:
    limits = _limits(series, column, log)
    edges = (np.geomspace if log else np.linspace)(limits[0], limits[1], 31)
    for (label, table), colour in zip(series.items(), COLOURS, strict=False):
        values, label = table[column], shortened(label, 30)
        if len(values) <= FEW and len(series) > 1:
            axes.plot(values, np.zeros(len(values)), "|", color=colour, markersize=12, clip_on=False, label=label)
        else:
            share = 100 * np.histogram(values, edges)[0] / len(values)
            # More than two fills would mix into one grey.
            style: dict[str, Any] = {"fill": True, "alpha": 0.4} if len(series) <= 2 else {"linewidth": 1.3}
            axes.stairs(share, edges, color=colour, label=label, **style)
    axes.set_xlim(*limits)
    if log:
        logarithmic(axes, "x", limits)


def _stacked(series: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(series, names=["series", "member"]).reset_index()


def histograms_plot(
    name: str, title: str, caption: str, series: Mapping[str, pd.DataFrame], log: Collection[str] = ()
) -> Plot:
    """A panel for each column of the tables; those in `log` get logarithmic axes."""
    columns = list(next(iter(series.values())))
    with canvas(0.4 + 2.3 * -(-len(columns) // 4), min(10, 2.5 + 2.5 * len(columns))) as (figure, render):
        for column, axes in zip(columns, panels(figure, len(columns), 4), strict=True):
            _histograms(axes, series, column, column in log)
            axes.set(xlabel=shortened(column, 40), ylabel="share [%]")
        legend(figure)
        return Plot(name, title, caption, render(), _stacked(series))


def pairs_plot(
    name: str, title: str, caption: str, series: Mapping[str, pd.DataFrame], log: Collection[str] = ()
) -> Plot:
    """Every column against every other, as the lower triangle of a grid."""
    columns = list(next(iter(series.values())))
    size = len(columns) - 1
    side = min(10, 2.2 + 1.8 * size)
    with canvas(0.85 * side, side) as (figure, render):
        grid = figure.add_gridspec(size, size)
        for across, row in combinations_with_replacement(range(size), 2):
            axes, pair = figure.add_subplot(grid[row, across]), {"x": columns[across], "y": columns[row + 1]}
            for (label, table), colour in zip(series.items(), COLOURS, strict=False):
                style = _FEW_DOTS if len(table) <= FEW else _MANY_DOTS
                shown = table.iloc[:: -(-len(table) // 500)]
                axes.plot(shown[pair["x"]], shown[pair["y"]], ".", color=colour, **style)
                axes.plot([], [], "o", color=colour, label=shortened(label, 30))
            axes.locator_params(nbins=4)
            for which, column in pair.items():
                limits = _limits(series, column, column in log)
                axes.set(**{f"{which}lim": limits, f"{which}label": shortened(column, 32)})
                if column in log:
                    logarithmic(axes, which, limits)
            axes.label_outer()
        legend(figure)
        return Plot(name, title, caption, render(), _stacked(series))
