"""Figures 8 to 11 of Tac et al.: heterogeneous squares, and stress concentration in the letter P.

As there, fields scatter around one specimen's parameters, and all of that scatter varies in space.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elastin.fem.body import Body
from elastin.fem.ensemble import summary
from elastin.fem.model import Model
from elastin.fem.path import Baseline, Solution, follow
from elastin.fem.problem import Boundary, Problem, Region
from elastin.mechanics.laws import Laws
from elastin.mechanics.readings import all_readings
from elastin.mechanics.traits import Gauge
from elastin.meshes.mesh import Mesh
from elastin.meshes.shapes import letter_p, rectangle
from elastin.population.material_field import Fields
from elastin.population.population import Population
from elastin.report.figures import Plot
from elastin.report.fit import methods, record
from elastin.report.lines import lines_plot
from elastin.report.page import Listing, Page
from elastin.report.pictures import mesh_plot
from elastin.studies.paper_fields import model_or_demo
from elastin.studies.synthetic import BIAXIAL
from elastin.support import Array, FilePath, progress

SQUARE_LENGTHS, P_LENGTHS = (0.2, 0.4, 0.6), (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
SPREAD, PULL = 0.3, 0.15


def _around_one(population: Population | None, seed: int) -> tuple[Population, list[str]]:
    """The population near its specimen of median stiffness, with the positive sign of its fibre angle."""
    population, notes = model_or_demo(population, seed)
    name = population.traits()["stiffness"].sort_values().index[len(population.own) // 2]
    near = population.condition(parameters=name, spread=SPREAD, seed=seed)
    notes.append(f"Laws scatter around those of {name}, by {SPREAD} of the population's standard deviations.")
    return replace(near, generator=replace(near.generator, mirror=None)), notes


def _stress(laws: Laws) -> Array:
    return all_readings(
        replace(laws, prestretch=None), Gauge("equibiaxial", 1.1).loading(np.array([1.1]), np.zeros(1))
    )[:, 0]


def _model(mesh: Mesh, held: dict[str, dict[str, float]], steps: int) -> Model:
    boundaries = {name: Boundary(mesh.node_sets[name], moves) for name, moves in held.items()}
    return Model(Problem(mesh, boundaries, [Region(np.arange(len(mesh)))], 1.0, steps=steps))


def _material_plot(name: str, title: str, fields: dict[float, Fields], unit: str) -> Plot:
    values = {f"length {length}": _stress(own[0].element_laws) for length, own in fields.items()}
    caption = "Each law's own stress at equibiaxial stretch 1.1; no finite element solution."
    return mesh_plot(name, title, caption, next(iter(fields.values())).mesh, f"Cauchy stress xx [{unit}]", values)


def _page(population: Population, folder: FilePath, seed: int, **content: Any) -> Path:
    text = f"{methods(population)} The bodies are incompressible membranes in plane stress, on quadrilaterals."
    return Page(methods=text, record=record(population) | {"Seed of the fields": seed}, **content).write(
        Path(folder) / "report.html"
    )


def homogenisation(
    folder: FilePath, population: Population | None = None, *, seed: int = 0, divisions: int = 40
) -> Path:
    """Figures 8 and 9."""
    near, notes = _around_one(population, seed)
    mesh, stretch, steps = rectangle(divisions=divisions), near.gauge.stretch, 8
    fields = {
        length: Fields(near, mesh, length, within=1.0, kernel="squared-exponential", seed=seed)
        for length in SQUARE_LENGTHS
    }
    curves, strains, gaps = {}, {}, []
    for protocol, powers in BIAXIAL.items():
        x, y = stretch ** np.array(powers) - 1
        model = _model(mesh, {"left": {"x": 0}, "bottom": {"y": 0}, "right": {"x": x}, "top": {"y": y}}, steps)
        bodies = {"uniform": near.typical()} | {
            f"length {length}": own[0].element_laws for length, own in fields.items()
        }
        solved = {name: follow(Body(model, [laws])).checked() for name, laws in bodies.items()}
        strains[protocol] = solved[f"length {SQUARE_LENGTHS[0]}"].elements["strains"][:, 0]
        for axis, edge, strain in (("x", "right", x), ("y", "top", y)):
            stretches = pd.Index(1 + strain * np.arange(1, steps + 1) / steps, name=f"stretch {axis} [-]")
            table = pd.DataFrame(
                {name: own.curves[f"reaction_{edge}_{axis}"] * stretches for name, own in solved.items()}
            ).set_axis(stretches)
            curves[f"{protocol}: stress {axis * 2} [{near.unit}]"] = table
            gaps.append((table.iloc[-1] / table["uniform"].iloc[-1] - 1).abs().max())
    notes.append(
        f"The paper finds that the edge forces collapse onto the uniform law's. "
        f"Here they differ by up to {max(gaps):.0%}: "
        "a square that holds only a few correlation lengths does not average its material out."
    )
    sections = [
        _material_plot("figure-8", "Figure 8: material fields", fields, near.unit),
        mesh_plot(
            "figure-9-strain",
            "Figure 9: strain",
            f"For the length {SQUARE_LENGTHS[0]}.",
            mesh,
            "largest logarithmic strain [-]",
            strains,
        ),
        lines_plot(
            "figure-9",
            "Figure 9: homogenised response",
            "Edge force over current area.",
            dict(sorted(curves.items(), key=lambda item: item[0].split()[2])),
        ),
    ]
    answers = {
        "Largest departure from the uniform law": f"{max(gaps):.1%}",
        "Median departure": f"{np.median(gaps):.1%}",
    }
    return _page(
        near,
        folder,
        seed,
        title="Homogenisation",
        lead="Figures 8 and 9 of Tac et al.",
        answers=answers,
        notes=notes,
        sections=sections,
    )


def stress_concentration(
    folder: FilePath, population: Population | None = None, *, seed: int = 0, members: int = 30, divisions: int = 40
) -> Path:
    """Figures 10 and 11."""
    near, notes = _around_one(population, seed)
    mesh, draws = letter_p(divisions=divisions), near.sample(200, seed=seed)
    model = _model(mesh, {"bottom": {"x": 0, "y": 0}, "top": {"x": 0, "y": PULL * 1.5}}, 1)
    ranked = draws[np.argsort(_stress(draws))]
    uniform = {
        name: follow(Body(model, [laws])).checked()
        for name, laws in (("soft", ranked[0]), ("baseline", near.typical()), ("stiff", ranked[-1]))
    }
    baseline = Baseline(uniform["baseline"].body, uniform["baseline"].stations)
    fields, rows = {length: Fields(near, mesh, length, within=1.0, seed=seed) for length in P_LENGTHS}, []

    def member(length: float, number: int) -> Solution:
        return follow(Body(model, [fields[length][number].element_laws]), baseline)

    with progress("Solving", members * len(fields)) as advance:
        for length in fields:
            for number in range(members):
                rows.append([length, number, summary(member(length, number), [None]).get("peak_stress", np.nan)])
                advance()
    peaks = pd.DataFrame(rows, columns=["length [widths]", "member", "peak"])
    stress = {name: own.elements["max_principal_stress"] for name, own in uniform.items()}
    by_length = peaks.groupby("length [widths]")["peak"]
    table = by_length.agg(["min", "mean", "max"]).assign(**{name: values.max() for name, values in stress.items()})
    above = by_length.apply(lambda peak: (peak.dropna() > stress["baseline"].max()).mean())
    extremes = {
        f"{name}, length {peaks.iloc[row, 0]}": member(peaks.iloc[row, 0], peaks.iloc[row, 1]).elements[
            "max_principal_stress"
        ]
        for name, row in (("lowest", peaks["peak"].argmin()), ("highest", peaks["peak"].argmax()))
    }
    notes.append(
        "The paper finds the mean peak above the baseline's at every length, and every peak above it below a length of "
        f"0.2. Here the mean is above it at {(table['mean'] > table['baseline']).sum()} of {len(table)} lengths, and "
        f"{above[above.index < 0.2].mean():.0%} of those peaks are."
    )
    label = f"maximum principal stress [{near.unit}]"
    sections = [
        lines_plot(
            "figure-11",
            "Figure 11: peak stress",
            f"Over {members} fields a length, beside the uniform cases.",
            {label: table},
        ),
        _material_plot(
            "figure-10", "Figure 10: material fields", {length: fields[length] for length in SQUARE_LENGTHS}, near.unit
        ),
        mesh_plot(
            "figure-11-uniform",
            "Figure 11: uniform materials",
            "The softest and stiffest of 200 draws.",
            mesh,
            label,
            stress,
        ),
        mesh_plot("figure-11-extremes", "Figure 11: extreme fields", "", mesh, label, extremes),
        Listing("peaks", f"Peak stresses [{near.unit}]", "An empty cell is a member that failed.", peaks),
    ]
    answers = {
        "Peaks above the baseline's": f"{above.mean():.0%}",
        "Converged": f"{peaks['peak'].count()} of {len(peaks)}",
    }
    lead = f"Figures 10 and 11 of Tac et al., for a letter P pulled by {PULL:.0%} of its height."
    return _page(
        near, folder, seed, title="Stress concentration", lead=lead, answers=answers, notes=notes, sections=sections
    )
