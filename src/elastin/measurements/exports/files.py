"""Finding the exports in folders, without what an earlier import wrote there."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from elastin.measurements.tables import WORKBOOKS
from elastin.support import InputError, read_text

SUFFIXES = (".csv", ".txt", ".tsv", ".dat", *WORKBOOKS)


def is_import(table: Path) -> bool:
    """Whether a saved recipe lies beside the table."""
    recipe = table.with_suffix(".toml")
    return recipe.is_file() and re.search(r"(?m)^files = \[", read_text(recipe)) is not None


def files_in(sources: Sequence[Path], besides: Sequence[Path | None] = ()) -> list[Path]:
    """The files themselves and the tables in the folders, each once."""
    skipped, files = {path.resolve() for path in besides if path}, dict[Path, Path]()
    for source in sources:
        found = (path for path in _tables(source) if path.resolve() not in skipped) if source.is_dir() else [source]
        files |= {path.resolve(): path for path in found}
    if not sources:
        raise InputError("There is nothing to import. Give files, folders or a --recipe.")
    if not files:
        raise InputError(f"{sources[0]}: holds no table. Give files that end in {', '.join(SUFFIXES)}.")
    return list(files.values())


def _tables(folder: Path) -> Iterator[Path]:
    """Without hidden files and folders, lock files, and Elastin's own."""
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        table = path.suffix.lower() in SUFFIXES and path.is_file()
        if table and not (hidden or is_import(path) or path.parent.name.endswith("-figures")):
            yield path
