"""The contact sheet of an import."""

import numpy as np
import pandas as pd

from elastin.measurements.exports.importing import Imported
from elastin.measurements.exports.reading import Curve
from elastin.measurements.units import stress_factor
from elastin.report.figures import BLUE, GREY, Plot, shortened
from elastin.report.grid import Layer, grid_svg
from elastin.report.page import Listing, Page
from elastin.support import Array

TITLE = "Imported tests"
_MEASURES = {"cauchy": "Cauchy", "nominal": "nominal", "second_piola": "second Piola"}


def contact_sheet(imported: Imported, record: dict[str, object]) -> Page:
    curves, account = imported.curves, imported.account
    columns = [column for curve in curves for column in curve.points.stress]
    measure, unit = " or ".join(dict.fromkeys(_MEASURES[column.measure] for column in columns)), columns[0].unit
    kept = sum(len(curve.points) for curve in curves)
    return Page(
        title=TITLE,
        lead="Check that each blue curve is the one that you would have chosen, and that its scale is plausible.",
        answers={
            "Specimens": str(len({curve.specimen for curve in curves})),
            "Curves": f"{len(curves)}\n{', '.join(dict.fromkeys(curve.protocol for curve in curves))}",
            "Rows kept": f"{kept:,} of {kept + imported.dropped.total():,}",
            "Stress": f"{measure}\nin {unit}",
        },
        notes=imported.notes,
        sections=[
            _every_specimen(curves, measure, unit),
            Listing(
                "account",
                "Every row, counted",
                "Drift is the change of peak stress from the first full cycle to the last.",
                account.loc[:, (account.notna() & account.ne("")).any()],
            ),
        ],
        methods=(
            "Signals were converted to stretch and stress, and split where they restart or reverse. Unless the "
            "recipe says otherwise, the last full loading branch on each side of rest was kept, up to any rupture. "
            "No point was smoothed, and nothing is random."
        ),
        record=record,
        cite=(),
    )


def _every_specimen(curves: list[Curve], measure: str, unit: str) -> Plot:
    names = {name: number for number, name in enumerate(dict.fromkeys(curve.specimen for curve in curves))}
    cells = [names[curve.specimen] for curve in curves]
    scales = [[1, stress_factor(next(iter(curve.points.stress)).unit, unit)] for curve in curves]
    raw = [curve.points.raw * scale for curve, scale in zip(curves, scales, strict=True)]
    kept = [curve.points.kept * scale for curve, scale in zip(curves, scales, strict=True)]
    svg = grid_svg(
        [shortened(name, 34) for name in names],
        [False] * len(names),
        [Layer(raw, cells, [GREY], {"linewidths": 0.5, "alpha": 0.5}), Layer(kept, cells, [BLUE], {"linewidths": 1.4})],
        f"{measure} stress [{unit}]",
        {"recorded": GREY, "kept": BLUE},
    )
    caption = "A biaxial test shows the mean of its two axes."
    return Plot("contact", "Every specimen", caption, svg, _numbers(curves, kept, unit))


def _numbers(curves: list[Curve], lines: list[Array], unit: str) -> pd.DataFrame:
    labels = pd.DataFrame([curve[:3] for curve in curves], columns=["specimen", "protocol", "curve"])
    table = labels.take(np.repeat(labels.index, [len(line) for line in lines]))
    table[["strain", f"stress [{unit}]"]] = np.concatenate(lines)
    return table
