"""What an import writes: the table, its recipe and its contact sheet, of which no two ever come from different runs."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from elastin.measurements.exports.importing import Imported
from elastin.measurements.exports.recipe import Recipe
from elastin.measurements.writing import write_table
from elastin.report.contact import TITLE, contact_sheet
from elastin.support import InputError, atomic, read_bytes


def write_import(
    imported: Imported, target: Path, recipe: Recipe, sources: list[Path], paths: list[Path], sheet: Path | None
) -> None:
    """`sources` are the files and folders as they were given, and `paths` the files that were read."""
    saved, page = target.with_suffix(".toml"), target.with_name(f"{target.stem}-import.html")
    figures = page.with_name(f"{page.stem}-figures")
    if page.is_file() and TITLE.encode() not in read_bytes(page):
        raise InputError(f"{page}: is no contact sheet, and one would replace it. Choose another name with -o.")
    inputs = {"files": [_relative(path, saved) for path in sources], "specimens": sheet and _relative(sheet, saved)}
    content = {key: value for key, value in (inputs | asdict(recipe)).items() if value}
    record: dict[str, object] = {
        "Recipe": saved.name,
        "SHA-256 of the files": _digest([*paths, *filter(None, [sheet])]),
    }

    with atomic(target) as scratch, TemporaryDirectory(dir=scratch.parent) as folder:
        new_table, new_recipe, new_page, new_figures = (Path(folder, p.name) for p in (target, saved, page, figures))
        write_table(imported.table, new_table)
        new_recipe.write_text(tomli_w.dumps(content), encoding="utf-8")
        contact_sheet(imported, record).write(new_page)
        # Several files cannot be swapped at once. So all that the old recipe made goes first, and the table comes last.
        drawn = {new: figures / new.name for new in new_figures.iterdir()}
        for path in (target.resolve(), page, *drawn.values()):
            path.unlink(missing_ok=True)
        figures.mkdir(exist_ok=True)
        for new, path in {new_recipe: saved, **drawn, new_page: page, new_table: scratch}.items():
            new.replace(path)


def _relative(path: Path, recipe: Path) -> str:
    """From the recipe's folder, unless it lies on another drive."""
    path, folder = path.resolve(), recipe.resolve().parent
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def _digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(read_bytes(path)).digest() for path in paths)).hexdigest()
