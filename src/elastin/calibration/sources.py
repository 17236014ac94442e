"""The files that a Python simulator is made of, found without running any of them."""

import ast
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path


def module_files(name: str, home: Path) -> list[Path]:
    """The files of a module in `home` or installed, and of all it imports from its package or the user's own code."""
    return _followed(list(_located(name, home)), home, name.partition(".")[0])


def script_files(script: Path) -> list[Path]:
    """The script, and all it imports from the user's own code."""
    return _followed([(script, "")], script.parent, "")


def _followed(pending: list[tuple[Path, str]], home: Path, own_package: str) -> list[Path]:
    libraries = [*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parents[1])]
    files: list[Path] = []
    while pending:
        file, package = pending.pop(0)
        if file in files:
            continue
        files.append(file)
        for name in _imports(file, package):
            if (top := name.partition(".")[0]) not in sys.stdlib_module_names:
                pending += [
                    (found, parent)
                    for found, parent in _located(name, home)
                    if top == own_package or not any(map(found.is_relative_to, libraries))
                ]
    return files


def _located(name: str, home: Path) -> Iterator[tuple[Path, str]]:
    """The file of each module along a dotted name, with the package from which its relative imports count."""
    parts, folders = name.split("."), [str(home), *sys.path]
    for depth, part in enumerate(parts):
        spec = PathFinder.find_spec(part, folders)
        if depth == 0 and not (spec and spec.has_location):
            with suppress(ValueError):  # a loaded module that has no file
                spec = find_spec(part) or spec  # an editable install has a finder of its own
        if spec is None:
            return
        folders = list(spec.submodule_search_locations or ())
        if spec.origin and Path(spec.origin).is_file():
            yield Path(spec.origin).absolute(), ".".join(parts[: depth + bool(folders)])


def _imports(file: Path, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes() if file.suffix == ".py" else "")
    except (SyntaxError, ValueError):  # the dry run will say so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)
