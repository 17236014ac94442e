"""The ledger: a file for each finished run, in a folder named by everything that determines the results."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import filelock
import numpy as np

from elastin.support import Array, InputError, atomic

Cause: TypeAlias = str | bytes | Path
"""Something that determines results. A path stands for its file's contents."""


class Ledger:
    """Runs are numbered, and each result is a mapping of names to numbers, strings or arrays.

    No result is entered once one of the `watched` files has changed, since it may come from the new contents.
    """

    def __init__(self, folder: Path, watched: Collection[Path] = ()) -> None:
        self.folder, self._stamps = folder, {file: _stamp(file) for file in watched}

    def _path(self, run: int) -> Path:
        return self.folder / f"{run}.npz"

    def __contains__(self, run: int) -> bool:
        return self._path(run).exists()

    def __getitem__(self, run: int) -> dict[str, Array]:
        return self.read_all_but(run, ())

    def read(self, run: int, name: str) -> Array:
        with np.load(self._path(run)) as arrays:
            return arrays[name]

    def read_all_but(self, run: int, skipped: Collection[str]) -> dict[str, Array]:
        with np.load(self._path(run)) as arrays:
            return {name: arrays[name] for name in arrays if name not in skipped}

    def __setitem__(self, run: int, result: Mapping[str, Array]) -> None:
        if changed := [file for file, known in self._stamps.items() if _stamp(file) != known]:
            raise InputError(
                f"{changed[0]}: changed during the study. Undo that and run again to keep the finished runs, or run "
                "again as it is to start anew."
            )
        with atomic(self._path(run)) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **result)

    def __delitem__(self, run: int) -> None:
        self._path(run).unlink()


def _stamp(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None


def fingerprint(*causes: Cause) -> str:
    """Their SHA-256, which for one file is that file's own."""
    if len(causes) != 1:
        return fingerprint(b"".join(bytes.fromhex(fingerprint(cause)) for cause in causes))
    if isinstance(cause := causes[0], Path):
        with cause.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(cause.encode() if isinstance(cause, str) else cause).hexdigest()


@contextmanager
def open_ledger(folder: Path, *causes: Cause) -> Iterator[Ledger]:
    """The ledger in `folder` for runs that `causes` determine. Only one process at a time can hold a folder."""
    own, lock = folder / "ledger" / fingerprint(*causes)[:16], filelock.FileLock(folder / "ledger" / "lock", timeout=0)
    try:
        own.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder}: another study is running there. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}). Free space, or choose another folder."
        ) from error
    try:
        yield Ledger(own, [cause for cause in causes if isinstance(cause, Path)])
    finally:
        with suppress(OSError):  # only an empty one goes
            own.rmdir()
        lock.release()
