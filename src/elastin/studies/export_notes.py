"""The files that go with every export: the routines, the one-element checks and the notes."""

from pathlib import Path
from typing import Any

from elastin.export.cards import Cards
from elastin.export.records import BULK_OVER_STRESS
from elastin.export.text import render
from elastin.mechanics.laws import Laws
from elastin.population.population import Population
from elastin.studies.export_folder import NOTES, ROUTINES, write_files


def write_companions(
    folder: Path, cards: Cards, law: Laws, populations: list[Population], solver: str, **content: Any
) -> None:
    """The checks use `law`, and `content` fills the template of the notes."""
    states = ("unloaded, as fitted" if p.ansatz.prestretch else p.reference for p in populations)
    rule = f"Where needed: {BULK_OVER_STRESS:g} times each law's stress at the largest tested stretch."
    notes = render(
        "notes.txt",
        solver=solver,
        name=cards.name,
        built_in=any(folder.glob("built-in*")),
        tested="; ".join(p.tested.describe() for p in populations) or "None: the law was given, not fitted.",
        reference="; ".join(state or "not stated with the tests" for state in states) or "at rest",
        bulk=f"{cards.bulk:g}" if cards.bulk else rule,
        **content,
    )
    write_files(
        folder, {NOTES: notes, **cards.checks(law, solver), **{file: render(file) for file in ROUTINES[solver]}}
    )
