"""A population's laws, or its fields on a mesh, as material cards for another solver."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from elastin.export import cards as decks
from elastin.export.cards import Cards
from elastin.export.study_deck import mesh_cards
from elastin.export.text import label
from elastin.measurements.units import stress_factor
from elastin.mechanics.laws import Laws
from elastin.meshes.frames import Fibres, material_frames
from elastin.meshes.mesh import Mesh
from elastin.population.material_field import Fields
from elastin.population.population import Population
from elastin.studies.export_folder import NOTES, check_request, export_folder, write_files
from elastin.studies.export_notes import write_companions
from elastin.support import FilePath, InputError, progress, unknown, whole

_FIELD_OPTIONS = ["within", "kernel", "nu", "accuracy", "method", "steps"]
_FRAMES = {
    "abaqus": "Fibres lie in the plane of the orientation's first two axes, which are the tests' x and y.",
    "calculix": "The mesh's frames are written into the laws.",
}
_TYPES = {"hexahedron": "C3D8H", "tetra": "C3D4H", "tetra10": "C3D10H", "wedge": "C3D6H"}
_TYPES |= {"triangle": "M3D3", "triangle6": "M3D6", "quad": "M3D4", "line": "T3D2", "line3": "T3D3"}


def export_laws(
    population: Population,
    folder: FilePath,
    *,
    format: str,
    unit: str,
    specimen: str | None = None,
    draws: int | None = None,
    mesh: Mesh | None = None,
    length: float | Sequence[float] | None = None,
    fibres: Fibres = None,
    bulk: float | None = None,
    name: str | None = None,
    seed: int = 0,
    **field_options: Any,
) -> Path:
    """Writes the typical law, a `specimen`'s, some `draws`, or with a `mesh` and a `length` that many fields.

    `unit` is the deck's unit of stress, and `name` the material's. Returns the path of the notes.
    """
    unit = check_request(format, unit, bulk)
    factor = stress_factor(population.unit, unit)
    if wrong := sorted(field_options.keys() - set(_FIELD_OPTIONS)):
        raise unknown("option", wrong[0], [*signature(export_laws).parameters][2:-1] + _FIELD_OPTIONS)
    if specimen and (draws or length or (population.dependence.chosen and not population.evidence)):
        raise InputError("A specimen has one law. Export it, or a group's typical law, or draws, or fields.")
    if (mesh is None and (length or fibres is not None)) or (
        length is None and any(v is not None for v in field_options.values())
    ):
        raise InputError(
            "Fields need both a mesh and a length, and fibres need a mesh. Give them, or drop those options."
        )
    if format == "calculix" and draws and mesh is None:
        raise InputError("CalculiX takes laws element by element. Give your deck with --mesh, or export a study.")
    count = 1 if draws is None else whole("number of draws", draws, 1, 100_000)
    frames = _frames(population, mesh, fibres, format)
    fields = Fields(population, mesh, length, fibres=fibres, seed=seed, **field_options) if mesh and length else None
    if fields:
        what, laws = f"{count} field{'s' * (count > 1)}", population.typical()[None]
    elif draws:
        what, laws = f"{count} draws", population.sample(count, seed=seed)
    elif specimen:
        what, laws = f"the law of {specimen}", population.fitted(specimen)[None]
    else:
        what, laws = "the typical law", population.typical()[None]
    laws, numbered = replace(laws, prestretch=None).scaled(factor), bool(draws and not fields)

    cards = Cards(
        _name(name, mesh, format), f"Elastin, in {unit}: {what} from {population.description}", population.tested, bulk
    )
    compressible = format != "abaqus" or (mesh is not None and decks.needs_bulk(mesh.elements))
    with export_folder(folder) as scratch, progress("Exporting", count) as advance:
        if mesh is not None:
            write_files(scratch, _for_mesh(mesh, cards, laws[0], format, None if fibres is None else frames))
        for member in range(count):
            suffix, law = f"-{member:04}" * numbered, laws[member * numbered]
            own = fields[member].in_own_axes().scaled(factor) if fields else law
            files: dict[str, Any] = (
                {} if fields else {f"built-in{suffix}.inp": cards.built_in(law, format, compressible)}
            )
            if format == "abaqus":
                files[f"material{suffix}.inp"] = cards.abaqus(law, compressible=compressible, field=bool(fields))
                files[f"explicit-material{suffix}.inp"] = cards.abaqus(law, explicit=True, field=bool(fields))
                files[f"field-{member:04}.inp"] = cards.abaqus_field(own, fields.mesh.elements) if fields else None
            elif mesh is not None:
                files["material.inp"] = cards.calculix(law) + decks.READ_LAWS
                placed = own if frames is None else own.rotated(frames)
                files[f"field-{member:04}.laws"] = decks.laws_file([(cards, placed, mesh.elements["label"])])
            write_files(scratch, files)
            advance()
        source = f"{population.description}, fitted to {len(population.specimens)} specimens (seed {seed})"
        write_companions(
            scratch,
            cards,
            laws[0],
            [population],
            format,
            unit=unit,
            study=False,
            description=f"{what[0].upper()}{what[1:]} from {source}.",
            frame=_frame_note(laws[0], format, alone=not (draws or fields)),
            first=f"material{'-0000' * numbered}.inp",
            field=bool(fields or (mesh and format == "calculix")),
            notes=[*(fields.notes if fields else []), *population.caveats],
        )
    return Path(folder) / NOTES


def _frame_note(law: Laws, format: str, alone: bool) -> str:
    if not law.fibrous:
        return "None is needed: the law is isotropic."
    first = np.degrees(np.arctan2(law.fibres[0, 1], law.fibres[0, 0]))
    return _FRAMES[format] + f" The first family lies at {first:.0f} degrees from x towards y." * alone


def _frames(population: Population, mesh: Mesh | None, fibres: Fibres, format: str) -> Any:
    if mesh is None:
        return None
    if format == "calculix" and mesh.elements["label"].duplicated().any():
        raise InputError(
            f"{mesh.source}: its instances share labels, and CalculiX has no instances. Choose one with --instance."
        )
    if not population.ansatz.families:
        return None
    if (frames := material_frames(mesh, fibres)) is None:
        raise InputError(f"{mesh.source}: gives no frame for the law's fibres. Give one with --fibres, such as 1,0,0.")
    if format == "abaqus" and fibres is not None and (mesh.elements["instance"].nunique() > 1 or mesh.turned):
        raise InputError(
            f"{mesh.source}: an orientation belongs to one part. Define it in the deck, and drop --fibres."
        )
    return frames


def _name(name: str | None, mesh: Mesh | None, format: str) -> str:
    """By default the deck's own, so that its sections stay as they are."""
    used = sorted(set(mesh.elements.get("material", [])) - {""}) if mesh else []
    if len(used) > 1 and name is None:
        raise InputError(
            f"These elements have the materials {', '.join(used)}. Choose some with --element-set, or give a --name."
        )
    name = name or (used[0] if used else "ELASTIN")
    # CalculiX knows a user material by its name.
    name = f"USER_{name}" if format == "calculix" and not name.upper().startswith("USER") else name
    label(name)
    return name


def _for_mesh(mesh: Mesh, cards: Cards, law: Laws, format: str, frames: Any) -> dict[str, Any]:
    files: dict[str, Any] = {}
    if "type" not in mesh.elements:
        if (mesh.elements["label"] != np.arange(1, len(mesh) + 1)).any():
            raise InputError(
                f"{mesh.source}: only a deck can be exported in part. Save those elements as a file of their own."
            )
        files["mesh.inp"] = mesh_cards(
            mesh, _TYPES if format == "abaqus" else {s: t.rstrip("H") for s, t in _TYPES.items()}
        )
    if format == "abaqus":
        files["section.inp"] = cards.section(law, mesh.elements)
        files["orientation.inp"] = None if frames is None else decks.orientation(frames, mesh.elements)
    return files
