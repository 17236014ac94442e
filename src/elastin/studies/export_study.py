"""A study's members as whole decks for CalculiX."""

from pathlib import Path
from typing import Any

from elastin.export.cards import Cards, laws_file
from elastin.export.study_deck import study_deck
from elastin.measurements.units import stress_factor
from elastin.studies.export_folder import NOTES, check_request, export_folder, write_files
from elastin.studies.export_notes import write_companions
from elastin.studies.setup import set_up
from elastin.support import FilePath, InputError, whole

_ELEMENTS = "CalculiX has no mixed elements. Hexahedra are C3D8I; linear tetrahedra and wedges are too stiff."


def export_study(
    study: FilePath | dict[str, Any], folder: FilePath, *, unit: str, draws: int | None = None, seed: int | None = None
) -> Path:
    """Writes a CalculiX deck for each of a study's first `draws` members, with the laws that `simulate` gives them.

    Returns the path of the notes.
    """
    unit, setup = check_request("calculix", unit), set_up(study, seed)
    count = 1 if draws is None else whole("number of draws", draws, 1, 100_000)
    if (own_unit := setup.study.unit) is not None and stress_factor(own_unit, unit) != 1:
        raise InputError(f"The study's loads are in {own_unit}, so its deck is too. Give --unit {own_unit}.")
    setup.prepare()
    tissues = list(setup.tissues.values())
    cards = [Cards("USER", f"Elastin, in {unit}", own.tested, own.spec.bulk) for own in tissues]
    populations = [own.population for own in tissues if own.population]
    with export_folder(folder) as scratch:
        for member in range(count):
            materials, stem = list(zip(cards, setup.laws(member), strict=True)), f"member-{member:04}"
            placed = [(*own, region.elements + 1) for own, region in zip(materials, setup.problem.regions, strict=True)]
            write_files(
                scratch, {f"{stem}.inp": study_deck(setup.problem, materials), f"{stem}.laws": laws_file(placed)}
            )
        write_companions(
            scratch,
            cards[0],
            tissues[0].in_own_axes(None),
            populations,
            "calculix",
            unit=unit,
            study=True,
            description="A study's members.",
            frame="The study's frames are written into the laws.",
            first="",
            field=False,
            notes=[_ELEMENTS, *(note for population in populations for note in population.caveats)],
        )
    return Path(folder) / NOTES
