"""`import`: machine exports to a tidy table, with the recipe that repeats it and a contact sheet to check it."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_type_hints

import pydantic
import tomli_w

from elastin.measurements.exports.importing import Imported, files_in, import_files, is_import
from elastin.measurements.exports.recipe import Recipe
from elastin.measurements.writing import write_table
from elastin.studies.study_file import Section, StudyPath, read_study
from elastin.support import FilePath, InputError, atomic, read_bytes

_OPTIONS: dict[str, Any] = {field.name: (get_type_hints(Recipe)[field.name], None) for field in fields(Recipe)}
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
    sources = [Path(path) for path in ([files] if isinstance(files, str | os.PathLike) else files)] or settings.get(
        "files", []
    )
    sheet = Path(specimens) if specimens else settings.get("specimens")
    chosen = Recipe(**{key: value for key, value in settings.items() if key not in ("files", "specimens")})
    target = None if output is None else Path(output)
    paths = files_in(sources, [sheet, target])
    if target is not None and (
        target.suffix.lower() != ".csv" or target.resolve() in {p.resolve() for p in [*paths, sheet or paths[0]]}
    ):
        raise InputError(f"{target}: is an input, or does not end in .csv. Choose another name with -o.")
    if target is not None:
        _protect(target, paths)
    imported = import_files(paths, chosen, sheet)
    if target is not None:
        _write(imported, target, chosen, sources, paths, sheet)
    return imported


def _protect(target: Path, paths: list[Path]) -> None:
    """Only what an earlier import wrote may be replaced among the inputs, or under the recipe's name."""
    recipe = target.with_suffix(".toml")
    if recipe.exists() and not is_import(target):
        raise InputError(f"{recipe}: is no recipe, and the import would replace it. Choose another name with -o.")
    if target.exists() and not recipe.exists() and target.resolve().parent in {path.resolve().parent for path in paths}:
        raise InputError(f"{target}: lies among the inputs, and no import wrote it. Choose another name with -o.")


def _write(
    imported: Imported, target: Path, recipe: Recipe, sources: list[Path], paths: list[Path], sheet: Path | None
) -> None:
    from elastin.report.contact import contact_sheet

    def relative(path: Path) -> str:
        same_drive = path.resolve().anchor == target.resolve().anchor
        return Path(
            os.path.relpath(path.resolve(), target.resolve().parent) if same_drive else path.resolve()
        ).as_posix()

    content = {"files": [relative(source) for source in sources], "specimens": sheet and relative(sheet)} | asdict(
        recipe
    )
    digest = hashlib.sha256(b"".join(hashlib.sha256(read_bytes(path)).digest() for path in paths)).hexdigest()
    with atomic(target) as table, atomic(target.with_suffix(".toml")) as saved:
        write_table(imported.table, table)
        saved.write_text(tomli_w.dumps({key: value for key, value in content.items() if value}), encoding="utf-8")
        contact_sheet(imported, {"Recipe": target.with_suffix(".toml").name, "SHA-256 of the files": digest}).write(
            target.with_name(f"{target.stem}-import.html")
        )
