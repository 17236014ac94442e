"""The model file: a ZIP archive of `model.json` and NumPy arrays. Nothing in it is code.

This module is light, so that a damaged or newer file is refused before any large library loads.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from elastin.support import LARGEST_FILE, FilePath, InputError, atomic, read_bytes

if TYPE_CHECKING:
    from elastin.population.population import Population

FORMAT_VERSION = 1


class Archive(NamedTuple):
    """A model file whose checksums and version are right: its tree of records, and its members by name."""

    path: FilePath
    model: Any
    members: dict[str, bytes]

    @classmethod
    def read(cls, path: FilePath) -> Self:
        data = read_bytes(Path(path))
        with _refusing_damage(path):
            archive = zipfile.ZipFile(BytesIO(data))
            if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
                raise ValueError("it unpacks to more than any model")
            content = json.loads(archive.read("model.json"))
            if (version := content["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path}: is a model of format {version}, newer than this Elastin reads ({FORMAT_VERSION}). "
                    "Upgrade Elastin."
                )
            if content["model"]["kind"] != "population":
                raise ValueError("it holds no population")
            return cls(path, content["model"], {name: archive.read(name) for name in archive.namelist()})

    def population(self) -> "Population":
        from elastin.population.records import decoded

        with _refusing_damage(self.path):
            return decoded(self.model, self.members)


@contextmanager
def _refusing_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path}: is cut off, damaged or not an Elastin model ({error}). "
            "Copy it again, or make one with elastin fit."
        ) from error


def load(path: FilePath) -> "Population":
    """Reads a population that `Population.save` or a command wrote."""
    return Archive.read(path).population()


def save(population: "Population", path: FilePath) -> None:
    from elastin.population.records import encoded, storable

    members: dict[str, bytes] = {}
    model = encoded(storable(population), "arrays", members)
    content = {"format": "elastin", "format_version": FORMAT_VERSION, "model": model}
    members["model.json"] = json.dumps(content, indent=1).encode()
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in members.items():
            # The default date of a ZipInfo is fixed, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
