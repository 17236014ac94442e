"""`import`: machine exports to a tidy table, with the recipe that repeats it and a contact sheet to check it."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pydantic

from elastin.measurements.exports.files import files_in, is_import
from elastin.measurements.exports.importing import Imported, import_files
from elastin.measurements.exports.recipe import Recipe
from elastin.studies.study_file import Section, StudyPath, read_study
from elastin.support import FilePath, InputError

_OPTIONS: dict[str, Any] = {field.name: (field.type, None) for field in fields(Recipe)}
_RecipeFile = pydantic.create_model(
    "Recipe", __base__=Section, files=(list[StudyPath], []), specimens=(StudyPath | None, None), **_OPTIONS
)


def import_tests(
    files: FilePath | Sequence[FilePath] = (),
    output: FilePath | None = None,
    *,
    recipe: FilePath | None = None,
    specimens: FilePath | None = None,
    **options: Any,
) -> Imported:
    """Reads files and folders of exports. `options` are those of `elastin import`, and override a `recipe` file's.

    With an `output`, it writes the table there, with its recipe and contact sheet beside it.
    """
    saved = read_study(recipe, _RecipeFile).model_dump(exclude_unset=True) if recipe else {}
    given = read_study({key: value for key, value in options.items() if value not in (None, (), [], {})}, _RecipeFile)
    settings = saved | given.model_dump(exclude_unset=True)
    saved_files, saved_sheet = settings.pop("files", []), settings.pop("specimens", None)
    chosen = Recipe(**settings)
    sources = [Path(path) for path in ([files] if isinstance(files, str | os.PathLike) else files)] or saved_files
    sheet, target = Path(specimens) if specimens else saved_sheet, None if output is None else Path(output)
    paths = files_in(sources, [sheet, target])
    if target is None:
        return import_files(paths, chosen, sheet)
    _protect(target, paths, sheet)
    imported = import_files(paths, chosen, sheet)

    from elastin.studies.import_outputs import write_import  # late, so that errors in the files are quick

    write_import(imported, target, chosen, sources, paths, sheet)
    return imported


def _protect(target: Path, paths: list[Path], sheet: Path | None) -> None:
    """Only what an earlier import wrote may be replaced among the inputs, or under the recipe's name."""
    recipe, inputs = target.with_suffix(".toml"), {path.resolve() for path in paths}
    if target.suffix.lower() != ".csv" or target.resolve() in (*inputs, sheet and sheet.resolve()):
        raise InputError(f"{target}: is an input, or does not end in .csv. Choose another name with -o.")
    if recipe.exists() and not is_import(target):
        raise InputError(f"{recipe}: is no recipe, and the import would replace it. Choose another name with -o.")
    if target.exists() and not recipe.exists() and target.resolve().parent in {path.parent for path in inputs}:
        raise InputError(f"{target}: lies among the inputs, and no import wrote it. Choose another name with -o.")
