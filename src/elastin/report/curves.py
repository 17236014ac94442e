"""Figures of stress against strain."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from elastin.measurements.readings import Readings
from elastin.measurements.tests import Tests
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import AXES, Loading
from elastin.mechanics.readings import all_readings
from elastin.report.figures import COLOURS, GREY, Plot, band, canvas, legend, panels, shortened
from elastin.report.grid import Layer, grid_svg
from elastin.support import Array

MOST_PANELS, MOST_LINES, PATH_POINTS = 24, 100, 32
_ENTRIES = [f"stretch {AXES[i]}" if i == j else f"shear {AXES[i]}{AXES[j]}" for i in range(3) for j in range(3)]


class Panel(NamedTuple):
    """One stress component in one kind of test: its readings, the entry of F that drives them, their typical path."""

    title: str
    component: str
    rows: Array
    driver: int
    path: Loading

    def abscissa(self, loading: Loading) -> Array:
        return loading.gradient.reshape(-1, 9)[:, self.driver]


def test_panels(tests: Tests, readings: Readings) -> list[Panel]:
    kinds = tests.curves.iloc[readings.curve].assign(component=readings.component, axis=readings.loading.load_axis)
    result = []
    for (protocol, angle, component, _), rows in kinds.groupby(
        ["protocol", "angle", "component", "axis"]
    ).indices.items():
        title = shortened(protocol or "test", 24) + (
            f" at {np.degrees(angle):g}°" if tests.curves["angle"].any() else ""
        )
        path = _typical_path(readings.loading.take(rows))
        result.append(Panel(title, AXES[component // 3] + AXES[component % 3], rows, *path))
    return result


def _typical_path(loading: Loading) -> tuple[int, Loading]:
    """Measured paths stray, so this is their regression on the driving entry, in logarithmic stretch and shear."""
    on_diagonal = np.eye(3, dtype=bool).ravel()
    entries = loading.gradient.reshape(-1, 9)
    strains = np.where(on_diagonal, np.log(np.maximum(entries, 1e-9)), entries)
    travel = strains.std(0) * np.array([1.05, 1, 1, 1, 1, 1, 1, 1, 1e-3])
    driver = 4 * loading.load_axis[0] if loading.load_axis[0] >= 0 else int(travel.argmax())
    drive = strains[:, driver]
    line = np.linalg.lstsq(np.column_stack([drive, 1e-3 + 0 * drive]), strains, rcond=1e-9)[0]
    grid = np.linspace(drive.min(), drive.max(), PATH_POINTS)
    path = np.column_stack([grid, 1e-3 + 0 * grid]) @ line
    gradient = np.where(on_diagonal, np.exp(path), path).reshape(-1, 3, 3)
    closest = loading.take(np.abs(drive - grid[:, None]).argmin(1))
    return driver, closest._replace(gradient=gradient)


def _lines(x: Array, y: Array, trace: Array) -> Iterator[Array]:
    order = np.lexsort((x, trace))
    yield from np.split(np.column_stack([x, y])[order], np.flatnonzero(np.diff(trace[order])) + 1)


def bands_plot(
    tests: Tests, readings: Readings, populations: Mapping[str, Laws], name: str = "bands", groups: Array = None
) -> Plot:
    """Each population's median and 90 % band over the measured curves.

    `groups` gives each specimen the number of its population, whose colour its curves then take.
    """
    tints = np.full(len(tests.specimens), GREY) if groups is None else np.take(COLOURS, groups, mode="clip")
    every = test_panels(tests, readings)
    shown = sorted(every, key=lambda panel: -len(np.unique(readings.specimen[panel.rows])))[:MOST_PANELS]
    shown.sort(key=lambda panel: (panel.component, panel.title))
    columns = 3 if len(shown) % 3 == 0 else 4
    tables = []
    with canvas(0.4 + 2.5 * -(-len(shown) // columns), min(10, 3 + 3.2 * len(shown))) as (figure, render):
        for panel, axes in zip(shown, panels(figure, len(shown), columns), strict=True):
            own = readings.take(panel.rows)
            x, path_x = panel.abscissa(own.loading), panel.abscissa(panel.path)
            lines = list(_lines(x, own.stress, own.trace))
            colours = tints[own.specimen[np.unique(own.trace, return_index=True)[1]]]
            stride = -(-len(lines) // MOST_LINES)
            lines, colours = lines[::stride], colours[::stride].tolist()
            alpha = np.clip(4 / np.sqrt(len(lines)), 0.2, 0.8)
            axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.7, alpha=alpha, zorder=0.5))
            axes.plot([], [], color=GREY, linewidth=0.7, label="measured")
            if len(lines) < 4:
                axes.plot(x, own.stress, ".", color=GREY, markersize=3)
            place = {"test": panel.title, "component": panel.component, "abscissa": _ENTRIES[panel.driver]}
            names = tests.specimens.index[own.specimen]
            tables.append(pd.DataFrame(place | {"series": "measured", "specimen": names, "x": x, "stress": own.stress}))
            medians = []
            for (label, laws), colour in zip(populations.items(), COLOURS, strict=False):
                quantiles = band(
                    axes, path_x, all_readings(laws, panel.path), colour, shortened(label, 30), groups is not None
                )
                tables.append(pd.DataFrame(place | {"series": label, "x": path_x} | quantiles))
                medians.append(quantiles["median"])
            seen = np.concatenate([own.stress, *medians, [0]])
            low, high = axes.get_ylim()
            axes.set_ylim(
                max(low, 1.5 * seen.min() - 0.05 * np.ptp(seen)),
                min(high, 1.5 * seen.max() + 0.05 * np.ptp(seen) + 1e-12),
            )
            axes.set(
                title=panel.title,
                xlabel=f"{_ENTRIES[panel.driver]} [-]",
                ylabel=f"Cauchy stress {panel.component} [{tests.unit}]",
            )
        legend(figure)
        caption = (
            "Bands show the laws without measurement noise, along the mean of the measured paths; single curves stray "
            "from that path. Past the end of a specimen's curve, its law is an extrapolation. Bands are cut off "
            "well above the data; the figure's CSV holds them whole."
        )
        if len(every) > len(shown):
            caption += f" These are the {len(shown)} most common of {len(every)} kinds of curve."
        if len(populations) > len(COLOURS):
            caption += f" These are the first {len(COLOURS)} of {len(populations)} groups."
        stresses = {column: f"{column} [{tests.unit}]" for column in ("stress", "p05", "median", "p95")}
        return Plot(name, "Laws over the data", caption, render(), pd.concat(tables).rename(columns=stresses))


def fits_plot(tests: Tests, readings: Readings, predicted: Array, errors: Array, poor: Array) -> Plot:
    strain, colour = np.empty(len(readings)), np.empty(len(readings), int)
    kinds: dict[str, int] = {}
    for panel in test_panels(tests, readings):
        strain[panel.rows] = readings.displacement[panel.rows, panel.driver]
        colour[panel.rows] = kinds.setdefault(f"{panel.title}, {panel.component}", len(kinds))
    owner, first = readings.specimen, np.unique(readings.trace, return_index=True)[1]
    cells, colours = list(owner[first]), [COLOURS[k % len(COLOURS)] for k in colour[first]]
    layers = [
        Layer(list(_lines(strain, stress, readings.trace)), cells, colours, style)
        for stress, style in ((readings.stress, {"linewidths": 3.5, "alpha": 0.3}), (predicted, {"linewidths": 0.9}))
    ]
    titles = [f"{name}  {error:.1%}" for name, error in zip(_distinct(tests.specimens.index), errors, strict=True)]
    svg = grid_svg(titles, poor, layers, f"Cauchy stress [{tests.unit}]", dict(zip(kinds, COLOURS, strict=False)))
    numbers = {"specimen": tests.specimens.index[owner], "curve": np.array(list(kinds))[colour], "strain": strain}
    numbers |= {f"measured [{tests.unit}]": readings.stress, f"fitted [{tests.unit}]": predicted}
    caption = (
        "Broad lines are measured and thin ones fitted. Titles give the error over the peak stress, in red if poor."
    )
    return Plot("fits", "Each specimen's fit", caption, svg, pd.DataFrame(numbers))


def _distinct(names: pd.Index, most: int = 26) -> list[str]:
    """Short names, cut in the middle or else at the end, whichever tells more of them apart."""
    ends = [
        shortened(name if len(name) <= most else name[: most - 1] + "\N{HORIZONTAL ELLIPSIS}", most) for name in names
    ]
    return max([shortened(name, most) for name in names], ends, key=lambda short: len(set(short)))
