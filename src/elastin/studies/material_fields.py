"""Material fields as files for ParaView, with their report."""

from pathlib import Path

import numpy as np
import pandas as pd

from elastin.mechanics.laws import in_plane
from elastin.mechanics.loading import diagonal
from elastin.mechanics.modes import LOG_STRETCHES, MODES
from elastin.mechanics.readings import all_readings
from elastin.meshes.vtu import write_vtu
from elastin.population.material_field import SITES_AT_ONCE, Field, Fields
from elastin.report.distributions import histograms_plot
from elastin.report.fit import DRAWS, interval, methods, record, traits_caption
from elastin.report.page import Page, cell, earlier_figures
from elastin.report.pictures import frame_plot, mesh_plot
from elastin.support import Array, FilePath, InputError, atomic, progress, whole

SHOWN = 3


def quantities(field: Field, stretch: float) -> dict[str, Array]:
    """At all nodes and then all elements: the stiffness, the stress along the material's x, and the fibres."""
    population, parts = field.source.population, []
    loading = population.gauge.loading(np.array([stretch]), np.zeros(1))
    count = len(field.mesh.points) + len(field.mesh)
    for sites in np.split(np.arange(count), range(SITES_AT_ONCE, count, SITES_AT_ONCE)):
        laws = field.at(sites, material_axes=True)
        part = {name: column.to_numpy() for name, column in population.traits(laws).items()}
        part["stress"] = all_readings(laws, loading)[:, 0]
        if population.ansatz.families:
            part["fibre_direction"] = np.matvec(
                field.source.frames_at(sites), in_plane(np.radians(part["fibre_angle"]))
            )
        parts.append(part)
    return {name: np.concatenate([part[name] for part in parts]).astype(np.float32) for name in parts[0]}


def write_fields(fields: Fields, count: int, folder: FilePath, *, stretch: float | None = None) -> Path:
    """Writes `count` fields as VTU files, and returns the path of their report.

    `stretch` is where the quantity `stress` is read, in the mode of the population's gauge.
    """
    population, mesh, nodes = fields.population, fields.mesh, len(fields.mesh.points)
    stretch = population.gauge.stretch if stretch is None else stretch
    if not 0.1 <= stretch <= 50:
        raise InputError(f"The stretch is {stretch}. Give one from 0.1 to 50, where 1 is rest.")
    shown, samples = {}, []
    count = whole("number of fields", count, 1, 100_000)
    stale = rf"field-\d{{4,5}}\.vtu|{earlier_figures(Path(folder) / 'report.html')}"
    with atomic(folder, stale) as scratch, progress("Drawing fields", count) as advance:
        for member in range(count):
            values = quantities(fields[member], stretch)
            at_nodes, at_elements = (
                {name: v[part] for name, v in values.items()} for part in (slice(nodes), slice(nodes, None))
            )
            write_vtu(scratch / f"field-{member:04}.vtu", mesh, at_nodes, at_elements)
            samples.append(at_nodes["stiffness"][:: max(nodes * count // 5000, 1)].copy())
            if member < SHOWN:
                shown[f"field {member}"] = at_elements
            advance()
        _page(fields, count, stretch, shown, np.concatenate(samples)).write(scratch / "report.html")
    return Path(folder) / "report.html"


def _page(fields: Fields, count: int, stretch: float, shown: dict[str, dict[str, Array]], samples: Array) -> Page:
    population, mesh, mode = fields.population, fields.mesh, fields.population.gauge.mode
    stiffness = f"stiffness [{population.unit}]"

    def each(name: str) -> dict[str, Array]:
        return {heading: values[name] for heading, values in shown.items() if name in values}

    fibrous = " Strokes show the stiffest direction." * bool(population.ansatz.families)
    series = {
        "population": population.traits(population.sample(DRAWS, seed=fields.seed))["stiffness"],
        "nodes of the fields": samples,
    }
    sections = [
        mesh_plot(
            "stiffness",
            "Stiffness",
            traits_caption(population) + fibrous,
            mesh,
            stiffness,
            each("stiffness"),
            each("fibre_direction"),
        ),
        mesh_plot(
            "stress",
            f"Stress at {mode} stretch {stretch:g}",
            "Along the material's x axis, for each element's law on its own. This is no finite element solution.",
            mesh,
            f"Cauchy stress [{population.unit}]",
            each("stress"),
        ),
        histograms_plot(
            "distribution",
            "Nodes against the population",
            "The two agree over many fields. A few fields show only part of the spread.",
            {name: pd.DataFrame({stiffness: np.asarray(values, float)}) for name, values in series.items()},
            [stiffness],
        ),
    ]
    if fields.frames is not None:
        sections.insert(1, frame_plot(mesh, fields.frames))
    tested = population.tested.exceeded_by(diagonal(stretch, stretch ** LOG_STRETCHES[MODES.index(mode), 1])[None])
    return Page(
        title=f"Material fields on {Path(mesh.source).name}",
        lead=f"{count} field{'s' * (count > 1)} of {population.description}, "
        f"on {len(mesh.points):,} nodes and {len(mesh):,} elements.",
        answers={
            "Correlation length": f"{', '.join(map(cell, np.atleast_1d(fields.length).astype(float)))} mesh units",
            "Variance that varies in space": f"{fields.within:.0%}" + " (assumed)" * fields.assumed,
            "Stiffness at nodes, with its 90 % range": interval(pd.Series(samples, dtype=float), population.unit),
        },
        notes=[*fields.notes, *[f"The stretch {stretch:g} lies beyond the tests."] * len(tested), *population.caveats],
        sections=sections,
        methods=(
            f"{methods(population)} The {'map' if fields.method == 'flow' else 'reverse SDE'} was applied to "
            f"{fields.kernel} Gaussian fields of unit variance, drawn by {fields.gaussian.method}. The uncertainty of "
            "the population itself was drawn once for each field."
        ),
        record=record(population) | {"Seed of the fields": fields.seed, "SHA-256 of the mesh": mesh.hash},
    )
