"""The common look of figures, and their vector form."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from elastin.support import Array

BLUE, ORANGE, GREEN, PURPLE, RED, GREY = "#1f6fb2", "#e08214", "#2a9d74", "#8a5fb0", "#c0392b", "#555555"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, RED, "#8c6d31", "#17a2b8", GREY)
PAGE_WIDTH = 10.0
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "elastin",
    "text.parse_math": False,  # a dollar sign in a user's name stays one
}


@dataclass(frozen=True)
class Plot:
    """A figure as SVG, with the numbers in it. `name` is the stem of their files."""

    name: str
    title: str
    caption: str
    svg: bytes
    numbers: pd.DataFrame


@contextmanager
def canvas(height: float, width: float = PAGE_WIDTH) -> Iterator[tuple[Figure, Callable[[], bytes]]]:
    """A figure in the common style, and the function that renders it."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")

        def render() -> bytes:
            # Left to savefig, the layout would cost a second drawing of everything.
            if engine := figure.get_layout_engine():
                engine.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(buffer := BytesIO(), format="svg", metadata={"Date": None, "Creator": None}, dpi=150)
            return buffer.getvalue()

        yield figure, render


def panels(figure: Figure, count: int, columns: int) -> list[Axes]:
    columns = min(columns, count)
    axes = [figure.add_subplot(-(-count // columns), columns, k + 1) for k in range(count)]
    for panel in axes:
        panel.xaxis.set_major_locator(MaxNLocator(5))
        panel.yaxis.set_major_locator(MaxNLocator(5))
    return axes


def logarithmic(panel: Axes, which: str, values: Array) -> None:
    """A logarithmic axis with a few plainly written ticks."""
    panel.set(**{f"{which}scale": "log"})
    plain_log_ticks(panel.xaxis if which == "x" else panel.yaxis, values)


def plain_log_ticks(axis: Axis, values: Array) -> None:
    decades = np.log10(np.max(values) / np.min(values))
    steps = (1,) if decades > 2.5 else (1, 3) if decades > 1.5 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps, numticks=6) if decades > 0.7 else MaxNLocator(4))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def band(panel: Axes, x: Array, draws: Array, colour: str, label: str, crowded: bool = False) -> dict[str, Array]:
    """Draws the median and the central 90 % of `draws` (n, len(x)), and returns them.

    A `crowded` band is pale and outlined, since overlapping fills would mix into one grey.
    """
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    style: dict[str, Any] = {"facecolor": (colour, 0.07 if crowded else 0.2), "edgecolor": colour}
    panel.fill_between(
        x,
        low,
        high,
        **style,
        linewidth=0.8 * crowded,
        linestyle="--" if crowded else "-",
        label=f"{label}, central 90 %",
    )
    panel.plot(x, median, color=colour, linewidth=1.8, label=f"{label}, median")
    return {"p05": low, "median": median, "p95": high}


def legend(figure: Figure) -> None:
    """One legend above all panels."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        entries |= dict(zip(*panel.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(
        entries.values(),
        list(entries),
        loc="outside upper center",
        ncols=min(len(entries), int(figure.get_figwidth() / 1.9)),
    )


def shortened(text: str, most: int) -> str:
    """Printable, and cut in the middle, since names mostly differ at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - most // 2 :]}"
