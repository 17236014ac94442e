"""The report on an ensemble."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from elastin.fem.statistics import percentiles
from elastin.report.distributions import histograms_plot
from elastin.report.figures import Plot
from elastin.report.lines import fans_plot
from elastin.report.page import Listing, Page, cell
from elastin.report.pictures import frame_plot, mesh_plot
from elastin.studies.setup import Setup
from elastin.support import Array

_SHARES = {
    "beyond_tested": "of the body is strained beyond the tested range",
    "untested_mode": "of the body is strained in a mode that no test covered",
    "area_in_compression": "of the membrane's area is in compression, where it would wrinkle, which is not modelled",
}


def simulation_page(
    setup: Setup, members: pd.DataFrame, curves: pd.DataFrame, fields: dict[str, Array], digest: str
) -> Page:
    mesh, unit = setup.problem.mesh, setup.study.unit or "unit of the law"
    good, table = members[members["converged"]], percentiles(members["peak_stress"].to_numpy(float))
    sections: list[Plot | Listing] = []
    answers = {f"Peak stress [{unit}]": cell(float(good["peak_stress"].iloc[0]))}
    pictures = {"solution": fields["max_principal_stress_mean"]}
    if setup.random:
        answers = {
            f"Peak stress, {name} [{unit}]": f"{cell(row.value)}\n{_range(row.low, row.high)}"
            for name, row in zip(("median", "95th percentile"), table.iloc[1:3].itertuples(), strict=True)
        }
        caption = "Low and high bound the error from the finite number of members, with 95 % confidence."
        caption += " The last columns put all failed members below or above the others." * (len(good) < len(members))
        labels = {"peak_stress": f"peak stress [{unit}]", "mean_stress": f"volume-averaged stress [{unit}]"}
        sections += [
            Listing("percentiles", f"Percentiles of peak stress [{unit}]", caption, table),
            histograms_plot(
                "stress",
                "Stress over the members",
                "",
                {"members": good[list(labels)].rename(columns=labels)},
                [label for name, label in labels.items() if (good[name] > 0).all()],
            ),
        ]
        pictures = {
            name: fields[f"max_principal_stress_{key}"]
            for name, key in (("mean", "mean"), ("standard deviation", "sd"), ("95th percentile", "p95"))
        }
    answers[f"Volume-averaged stress{', median' * setup.random} [{unit}]"] = cell(float(good["mean_stress"].median()))
    answers["Converged"] = f"{len(good)} of {len(members)}"

    sections.append(
        mesh_plot(
            "field",
            "Maximum principal stress",
            "Element means, on the undeformed body.",
            mesh,
            f"Cauchy stress [{unit}]",
            pictures,
        )
    )
    sections += _curves(curves[curves["member"].isin(good["member"])], unit)
    for number, own in enumerate(setup.tissues.values(), 1):
        if own.frames is not None:
            sections.append(replace(frame_plot(own.mesh, own.frames), name=f"frame-{number}"))
    if len(good) < len(members):
        failed = members.loc[~members["converged"], ["member", "load_reached"]]
        sections.append(
            Listing("failed", "Members that failed", "With the share of the load that each reached.", failed)
        )

    return Page(
        title=f"Simulation of {Path(mesh.source).name}",
        lead=f"{len(members)} member{'s' * (len(members) > 1)} on {len(mesh):,} elements. "
        + " ".join(_materials(setup)),
        answers=answers,
        notes=_notes(setup, members, table),
        sections=sections,
        methods=(
            "Static finite-strain equilibrium by Newton's method, to a relative residual of "
            f"{setup.problem.tolerance:g}. Membranes are incompressible and in plane stress. Solids are mixed elements "
            "with isochoric invariants, incompressible unless a bulk modulus is given. Peak stress is the largest "
            "element mean of the maximum principal Cauchy stress; at corners and clamps it grows without limit as the "
            "mesh is refined. The volume average of the same stress converges."
        ),
        record={
            "Seed": setup.seed,
            "Largest volume change": f"{good['volume_change'].max():.2g}",
            "SHA-256 of the study": digest,
        }
        | {"SHA-256 of the mesh": mesh.hash}
        | {f"SHA-256 of {own.spec.model.name}": own.fingerprint for own in setup.tissues.values() if own.spec.model},
    )


def _range(low: float, high: float) -> str:
    return (
        f"sampling error: {cell(low)} to {cell(high)}"
        if np.isfinite([low, high]).all()
        else "too few members to bound it"
    )


def _curves(curves: pd.DataFrame, unit: str) -> list[Plot]:
    tables = {}
    for kind, label in (("reaction", f"{unit} \N{MULTIPLICATION SIGN} mesh unit²"), ("displacement", "mesh unit")):
        sizes = curves.filter(regex=f"^{kind}_").abs().max()
        for name in sizes[sizes > 1e-3 * sizes.max()].nlargest(3).index:
            values = curves.pivot(index="load", columns="member", values=name).rename_axis("share of the load [-]")
            tables[(name.replace("_", " "), f"{kind} [{label}]")] = values
    return (
        [fans_plot("curves", "Reactions and displacements", "The largest ones, as the load rises.", tables)]
        if tables
        else []
    )


def _materials(setup: Setup) -> list[str]:
    sentences = []
    for name, own in setup.tissues.items():
        text = f"the {own.spec.law} law"
        if population := own.population:
            text = (
                f"{population.description} from {len(population.specimens)} specimens of {population.subjects} subjects"
            )
            text += f", for {own.spec.specimen}" if own.spec.specimen else ", conditioned" * bool(population.evidence)
            text += f", as fields of length {own.spec.length}" if own.spec.length else ", uniform in space"
        sentences.append(f"{name or 'Material'}: {text}.")
    return sentences


def _fibres_are_drawn(setup: Setup) -> bool:
    populations = (own.population for own in setup.tissues.values() if own.spec.random)
    return any(population and population.ansatz.angle_index is not None for population in populations)


def _notes(setup: Setup, members: pd.DataFrame, table: pd.DataFrame) -> list[str]:
    notes, tail = [], table.iloc[2]
    if failed := (~members["converged"]).sum():
        top = "could be any higher" if np.isinf(tail["if_failed_high"]) else f"would be {cell(tail['if_failed_high'])}"
        notes.append(
            f"{failed} of {len(members)} members failed. If theirs are the highest stresses, the 95th percentile {top}."
        )
    for column, text in _SHARES.items():
        if column in members and members[column].mean() > 0:
            mean, most = (f"{cell(100 * float(share))}%" for share in (members[column].mean(), members[column].max()))
            notes.append(f"{mean} {text}{f' (on average; at most {most})' * setup.random}.")
    if (clamped := members["peak_at_support"].dropna().mean()) > 0:
        notes.append(
            f"{f'In {clamped:.0%} of the members the' if setup.random else 'The'} peak lies at a clamp or grip, where "
            "stress grows without limit as the mesh is refined. Compare it only between runs on the same mesh."
        )
    if (least := members["least_stress"].median()) < -members["peak_stress"].median():
        notes.append(
            f"Compression exceeds tension, and peak stress measures only tension: the least stress is {cell(least)}."
        )
    if (change := members["volume_change"].max()) > 0.01:
        notes.append(f"An element's volume changes by up to {change:.1%}. Refine the mesh, or check any bulk modulus.")
    if setup.problem.mesh.constraints:
        notes.append(f"As the study says, the deck's {', '.join(setup.problem.mesh.constraints)} had no effect.")
    if any(support.symmetry for support in setup.study.boundary.values()) and _fibres_are_drawn(setup):
        notes.append(
            "The fibre angle varies between members, and oblique fibres are not symmetric about a plane of symmetry: "
            "the plane stops the shear that they cause, which can raise peak stress severalfold. Model the whole "
            "body or, if the fibres follow the tests' axes, fit with --fibres 0."
        )
    for own in setup.tissues.values():
        if population := own.population:
            if own.spec.length:
                notes += population.field_notes(own.spec.within)
            notes += population.caveats
    return list(dict.fromkeys([*notes, *setup.problem.mesh.notes]))
