"""Reports on a stretched box of cells and on a loaded vessel."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba_array

from elastin.cells import LAYERS, Curve, Opening, Rings, Sample, Surface
from elastin.cells.vessel import cylindrical
from elastin.report.figures import BLUE, GREY, ORANGE, RED, Plot, canvas, legend, panels
from elastin.report.page import Listing, Page, cell
from elastin.support import Array, FilePath

PAPER = (
    "Kakhaia, Zun, Ye and Krzhizhanovskaya, "
    "Inverse uncertainty quantification of a mechanical model of arterial tissue with surrogate modelling."
)
LAYER_COLOURS = ("#7fc4ea", "#1b3f8f", RED)


def stretch_report(
    sample: Sample, curve: Curve, table: pd.DataFrame, record: dict[str, object], path: FilePath
) -> Path:
    """`curve` must have kept its states; `table` is its table, and `record` holds the run's settings."""
    k, rows = np.argmax(curve.strain), table.sort_values("strain")
    with canvas(3.4, 7) as (figure, render):
        (panel,) = panels(figure, 1, 1)
        panel.plot(rows["strain"], rows["stress"], "o-", color=BLUE, label="this sample")
        if "target" in rows:
            panel.plot(rows["strain"], rows["target"], "x--", color=ORANGE, label="the layer's target")
        if "packings_sd" in rows:
            low, high = (rows["packings_mean"] + sign * rows["packings_sd"] for sign in (-1, 1))
            panel.fill_between(rows["strain"], low, high, color=GREY, alpha=0.25, label="other packings, one SD")
        panel.set(xlabel="strain [-]", ylabel="nominal stress [MPa]")
        legend(figure)
        curves = Plot("curve", "Stress", "The grip force over the unstrained cross-section.", render(), table)
    with canvas(3.2) as (figure, render):
        before, after = figure.subplots(1, 2, sharey=True, width_ratios=[1, 1 + curve.strain[k]])
        _discs(before, sample, sample.points, "xz").set_facecolor(
            to_rgba_array([BLUE, GREY])[_back(sample.points, "xz", abs(sample.grips))]
        )
        _stressed(after, sample, curve.states[k].points, "xz", curve.states[k].stress[:, 0, 0], "stress along x")
        before.set_title("Unstrained, grips in grey")
        after.set_title(f"Strain {curve.strain[k]:g}")
        cells = Plot("cells", "Cells", "Seen along y, at rest and at the largest strain.", render(), table.iloc[[k]])
    answers = {f"Stress at strain {curve.strain[k]:g}": f"{cell(curve.stress[k])} MPa"}
    if "target" in rows and (misfit := (rows["stress"] - rows["target"]).dropna()).size:
        answers["Largest difference from the target"] = f"{cell(misfit.abs().max())} MPa"
    answers["Largest force left on a cell"] = f"{curve.residual.max():.1e} N"
    record = record | {"Coefficients [MPa]": curve.theta.tolist()}
    results = Listing("results", "Results", "In mm, N and MPa.", table.drop(columns="residual_force"))
    return _page("Uniaxial test of a box of cells", sample, answers, [curves, cells, results], record).write(path)


def vessel_report(
    sample: Sample, opening: Opening, table: pd.DataFrame, failure: str, record: dict[str, object], path: FilePath
) -> Path:
    """`failure` says why some loads of `table` did not converge, or is empty."""
    k, rows = np.argmax(opening.load), table[table["converged"]].sort_values(table.columns[0])
    load, label = rows.iloc[:, 0], "pressure [MPa]" if opening.stent is None else "stent's outer diameter [mm]"
    with canvas(3.4) as (figure, render):
        lumen, layers = panels(figure, 2, 2)
        series = [(layers, f"{name}_hoop", name, colour) for name, colour in zip(LAYERS, LAYER_COLOURS, strict=True)]
        for panel, column, name, colour in [(lumen, "diameter", "lumen", GREY), *series]:
            panel.plot(load, rows[column], "o-", color=colour, label=name)
            if opening.stent is None:
                panel.plot(
                    load, rows[f"continuum_{column}"], "x--", color=colour, label="continuum tube" * (panel is lumen)
                )
        lumen.set(xlabel=label, ylabel="lumen's diameter [mm]")
        layers.set(xlabel=label, ylabel="mean hoop stress [MPa]")
        legend(figure)
        caption = "The diameter runs through the centres of the cells that line the lumen."
        if opening.stent is not None:
            caption += " It and the stresses are means over the parts of the tube that are level with the stent."
        curves = Plot("curves", "Lumen and layers", caption, render(), table)
    with canvas(4.2) as (figure, render):
        state = opening.states[k]
        length, width = np.ptp(state.points[:, :2], axis=0)
        end, cut, stress = figure.subplots(1, 3, sharey=True, width_ratios=[width, length, length])
        half = state.points[:, 1] > 0
        for panel, view, shown in ((end, "yz", None), (cut, "xz", half)):
            colours = to_rgba_array(LAYER_COLOURS)[_back(state.points, view, sample.layers, shown)]
            _discs(panel, sample, state.points, view, shown).set_facecolor(colours)
        _draw_stent(cut, sample, opening.stent, opening.load[k])
        _stressed(stress, sample, state.points, "xz", cylindrical(state)[:, 0], "hoop stress", half)
        caption = "At the largest load, end on and cut open: intima light blue, media dark blue, adventitia red."
        cells = Plot("cells", "The wall", caption, render(), table.iloc[[k]])
    answers = {"Lumen, as packed and at the largest load": f"{cell(opening.lining)} to {cell(opening.diameter[k])} mm"}
    notes = [failure] if failure else []
    if failure:
        answers["Loads that converged"] = f"{len(rows)} of {len(table)}"
    if opening.stent is None:
        notes += _continuum_notes(rows)
        title = "A vessel under pressure"
    else:
        answers["Outward force at the largest load"] = f"{cell(opening.force[k])} N"
        title = "A vessel opened by a stent"
    answers["Largest force left on a cell"] = f"{opening.residual.max():.1e} N"
    if isinstance(opening.stent, Surface):
        record = record | {"SHA-256 of the stent": _digest(opening.stent.points, opening.stent.triangles)}
    record = record | {f"Coefficients of the {name} [MPa]": opening.theta[k].tolist() for k, name in enumerate(LAYERS)}
    brief = table.filter(regex="^(?!continuum|.*_radial$|.*_axial$|residual)")
    results = Listing("results", "Results", "In mm, N and MPa. vessel.csv has more.", brief, list(~table["converged"]))
    return replace(_page(title, sample, answers, [curves, cells, results], record), notes=notes).write(path)


def _continuum_notes(rows: pd.DataFrame) -> list[str]:
    """`rows` are in order of pressure."""
    notes, compared = [], rows[rows["pressure"] > 0].dropna()
    if len(compared):
        top, names = compared.iloc[-1], {"diameter": "diameter"} | {f"{n}_hoop": f"{n}'s hoop stress" for n in LAYERS}
        gaps = ", ".join(
            f"{name} {top[column] / top[f'continuum_{column}'] - 1:+.0%}" for column, name in names.items()
        )
        notes.append(
            f"Against the continuum tube at {top['pressure']:g} MPa: {gaps}. The layers share the load as the "
            "continuum's do only where their coefficients follow the target curves at the wall's own strains."
        )
    if rows["continuum_diameter"].isna().any():
        notes.append("Some pressures strain the wall past the range of the layers' laws. Pressures are in MPa.")
    return notes


def _digest(*arrays: Array) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def _back(points: Array, view: str, values: Array, shown: Array | None = None) -> Array:
    """The `values` of the cells shown, from the back of the view to its front."""
    order = np.argsort(-points[:, 1] if view == "xz" else points[:, 0])
    return values[order if shown is None else order[shown[order]]]


def _discs(panel: Axes, sample: Sample, points: Array, view: str, shown: Array | None = None) -> EllipseCollection:
    centres = _back(points, view, points, shown)[:, ["xyz".index(axis) for axis in view]]
    sizes = 2 * _back(points, view, sample.radii, shown)
    discs = EllipseCollection(sizes, sizes, 0, units="xy", offsets=centres, offset_transform=panel.transData)
    discs.set(edgecolor="#00000060", linewidth=0.2, rasterized=True)
    panel.add_collection(discs)
    panel.autoscale_view()
    panel.locator_params(nbins=2, axis="x")
    panel.set(aspect="equal", xlabel=f"{view[0]} [mm]", ylabel=f"{view[1]} [mm]")
    panel.label_outer()
    return discs


def _stressed(
    panel: Axes, sample: Sample, points: Array, view: str, stress: Array, name: str, shown: Array | None = None
) -> None:
    discs = _discs(panel, sample, points, view, shown)
    discs.set(array=_back(points, view, stress, shown), norm=Normalize(*np.quantile(stress, [0.02, 0.98])))
    panel.figure.colorbar(discs, ax=panel, label=f"{name} [MPa]", shrink=0.8, pad=0.12)


def _draw_stent(panel: Axes, sample: Sample, stent: Rings | Surface | None, diameter: float) -> None:
    if isinstance(stent, Rings):
        x = stent.centres((sample.points[:, 0].min(), sample.points[:, 0].max()))
        panel.bar(x, diameter, stent.strut, -diameter / 2, color="#c8ccd0", edgecolor=GREY)
    elif isinstance(stent, Surface):
        corners = stent.corners(diameter)
        behind = corners[corners[..., 1].mean(axis=1) > 0]
        panel.add_collection(PolyCollection(list(behind[..., ::2]), color="#c8ccd0", rasterized=True))


def _page(
    title: str,
    sample: Sample,
    answers: dict[str, str],
    sections: list[Plot | Listing],
    record: dict[str, object],
) -> Page:
    digest = _digest(sample.points, sample.radii, sample.grips, sample.bonds, sample.rest)
    return Page(
        title=title,
        lead=f"{len(sample):,} cells and {len(sample.bonds):,} bonds.",
        answers=answers,
        notes=[],
        sections=sections,
        methods=(
            "Overlapping cells repel as neo-Hookean spheres, and stretched bonds pull with a sixth-order polynomial "
            "of their strain. Forces were balanced by L-BFGS with a coarse grid. A cell's stress is its virial over "
            "its share of the unstrained volume."
        ),
        record=record | {"SHA-256 of the sample": digest},
        cite=(PAPER,),
    )
