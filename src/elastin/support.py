"""Errors, progress, and safe reads and writes: the one module that lies under every package."""

import os
import re
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np

Array: TypeAlias = Any
"""A NumPy array or, inside compiled code, a JAX one."""

FilePath: TypeAlias = str | os.PathLike[str]

LARGEST_FILE = 2**30
_SCRATCH = ".elastin-partial-"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]


class ElastinError(Exception):
    """A failure whose message names the place and the remedy."""


class InputError(ElastinError, ValueError):
    """A file or an argument that cannot be used as it is."""


class ConvergenceError(ElastinError, RuntimeError):
    """A fit, solve or sampler that did not reach a result that can be trusted."""


def unknown(kind: str, name: object, known: Iterable[object], place: str = "") -> InputError:
    """The error for a name that is not among the known ones, with the closest of them."""
    import difflib

    names = [str(option) for option in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    remedy = f" Use one of: {listed}." if names else " There are none to choose from."
    return InputError(f"{place + ': ' if place else ''}unknown {kind} {name!r}.{hint}{remedy}")


def namespace(*values: object) -> Any:
    """The array module that can handle all of `values`: NumPy, unless one of them is JAX's."""
    import numpy as np

    modules = (value.__array_namespace__() for value in values if hasattr(value, "__array_namespace__"))
    return next((module for module in modules if module is not np), np)


def random(seed: int, *stream: int) -> "np.random.Generator":
    """The generator for a user's seed. Different `stream`s of one seed are independent."""
    import numpy as np

    return np.random.default_rng([whole("seed", seed, 0), *stream])


def jit(*packages: str, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached on disk wherever a folder can be written.

    numba watches only a function's own file. Here the cache also follows its package, and the `packages` that it calls.
    """
    import numba

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_source_digest(function.__module__.split('.')[1], *packages)}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:
            return numba.njit(**options)(function)

    return decorate


@cache
def _source_digest(*packages: str) -> str:
    files = sorted(path for package in packages for path in (Path(__file__).parent / package).glob("*.py"))
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in files)):08x}"


@contextmanager
def one_thread() -> Iterator[None]:
    """For small linear algebra, which further threads only slow down. Its sums then also have one order."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # the controller sees only libraries that have loaded
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


def whole(name: str, value: int, least: int = 1, most: float = float("inf")) -> int:
    if not isinstance(value, Integral) or not least <= value <= most:
        limit = f"from {least} to {most:,}" if most < float("inf") else f"of at least {least}"
        raise InputError(f"The {name} is {value!r}. Give a whole number {limit}.")
    return int(value)


_bar_is_open = ContextVar("bar_is_open", default=False)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[..., None]]:
    """A bar on standard error that shows only on a terminal. Yields `advance(steps=1)`.

    Work nested in other work shows no bar of its own.
    """
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = _bar_is_open.get() or not (console.is_terminal or console.is_jupyter)
    token = _bar_is_open.set(True)
    try:
        with Progress(console=console, transient=True, disable=hidden) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps=1: bar.advance(task, steps)
    finally:
        _bar_is_open.reset(token)


def check_size(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path}: is a folder. Name a file; elastin import turns a folder of exports into one.")
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path}: is larger than {LARGEST_FILE / 2**30:g} GB. Split or thin it.")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def read_bytes(path: Path) -> bytes:
    check_size(path)
    return path.read_bytes()


def read_text(path: Path) -> str:
    """A user's text file in any usual encoding, with Unix line ends."""
    import charset_normalizer

    matches = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=_ENCODINGS, threshold=1.0)
    match = max(matches, key=lambda match: match.encoding.startswith("utf_8") and "\0" not in str(match), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path}: is not text. Save it as plain text, or name it by its true kind.")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text.strip("\ufeff\x1a")


@contextmanager
def atomic(path: FilePath, stale: str | Collection[str] = ()) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block succeeds. What a killed run left there is cleared.

    If the block makes a folder, its files replace their namesakes in `path`. Other files stay, unless their path
    within it is in `stale`, or matches it as a pattern: those are an earlier run's, and would pass for this one's.
    """
    target = Path(path).resolve()
    if any(part.startswith(_SCRATCH) for part in target.parent.parts):
        target.parent.mkdir(parents=True, exist_ok=True)
        yield target  # the enclosing block answers for it
        return
    try:
        with _workshop(target, path) as scratch:
            yield scratch
            _publish(scratch, target, stale)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). Choose another place or free space."
        ) from error


@contextmanager
def _workshop(target: Path, name: FilePath) -> Iterator[Path]:
    """A free path on the same disk as `target`, which one process at a time can hold."""
    import filelock

    # A folder that exists may be a mount point, or lie in one that cannot be written.
    home = (target if target.is_dir() else target.parent) / f"{_SCRATCH}{target.name}"
    home.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(home / "lock", timeout=0).acquire()
    except filelock.Timeout:
        raise InputError(f"{name}: another run is writing it. Wait for that, or choose another name.") from None
    try:
        with lock:
            shutil.rmtree(home / "new", ignore_errors=True)
            (home / "new").mkdir()
            yield home / "new" / target.name
    finally:
        shutil.rmtree(home, ignore_errors=True)


def _publish(scratch: Path, target: Path, stale: str | Collection[str]) -> None:
    if not scratch.is_dir():
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
    if not (scratch.is_dir() and target.is_dir()):
        scratch.replace(target)
        return
    files = [path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()]
    for old in [*target.glob("*"), *target.glob("*/*")] if stale else []:
        place = old.relative_to(target).as_posix()
        if (re.fullmatch(stale, place) if isinstance(stale, str) else place in stale) and not (
            scratch / place
        ).exists():
            old.unlink()
    # A page speaks for the files beside it, so it comes last.
    for name in sorted(files, key=lambda path: path.suffix == ".html"):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(target / name)
