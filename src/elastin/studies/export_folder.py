"""What every export has in common: the request's checks, and a folder of files with its notes."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from elastin.measurements.units import spelled, stress_factor
from elastin.support import FilePath, InputError, atomic, unknown

ROUTINES = {"abaqus": ("standard.f", "explicit.f"), "calculix": ("umat_user.f", "sdvini.f")}
NOTES = "ELASTIN-NOTES.txt"
_WRITTEN = ".elastin-export"
"""Lists the files that an export wrote."""


def check_request(format: str, unit: str, bulk: float | None = None) -> str:
    """Returns the unit as it is usually spelled."""
    if format not in ROUTINES:
        raise unknown("format", format, ROUTINES)
    if bulk is not None and not 0 < bulk < math.inf:
        raise InputError(f"The bulk modulus is {bulk}. Give a positive one in the deck's unit, or none.")
    stress_factor(unit, "Pa", "--unit")
    return spelled(unit)


@contextmanager
def export_folder(folder: FilePath) -> Iterator[Path]:
    """As `atomic`. An earlier export's files go, since they could be in another unit; a user's own are safe."""
    listing = Path(folder) / _WRITTEN
    earlier = {_WRITTEN, *listing.read_text().split()} if listing.exists() else set()
    with atomic(folder, earlier) as scratch:
        scratch.mkdir()
        yield scratch
        names = sorted(path.name for path in scratch.iterdir())
        if taken := [name for name in names if name not in earlier and (Path(folder) / name).exists()]:
            raise InputError(f"{folder}: holds a {taken[0]} that no export wrote. Export into a folder of its own.")
        (scratch / _WRITTEN).write_text("\n".join(names))


def write_files(folder: Path, files: dict[str, str | Iterable[str] | None]) -> None:
    for name, content in files.items():
        if content is not None:
            with (folder / name).open("w", encoding="utf-8", newline="\n") as file:
                file.writelines([content] if isinstance(content, str) else content)
