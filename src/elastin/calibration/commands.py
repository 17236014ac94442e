"""A program as a simulator."""

import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from elastin.calibration.printed import parse_curve
from elastin.calibration.processes import STDOUT, check_timeout, execute
from elastin.calibration.simulators import Case, Identity, RunError
from elastin.calibration.sources import module_files, script_files
from elastin.support import Array, FilePath, InputError, read_bytes

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SCRIPTS = (".py", ".sh", ".bash", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".lua", ".jar", ".bat", ".ps1")
_COPIES = ".arguments"


class Command:
    """A list of arguments, never seen by a shell, in which {name} is a parameter's value and {seed} the run's seed.

    template  a text file with such placeholders, which is filled in and put in each run's folder under its own name
    output    the table that the program writes in that folder; by default it prints one
    timeout   in seconds, for each run
    home      where the template and the files named among the arguments lie

    A script among those files runs where it lies. Of any other, each run gets its own copy, which it may overwrite.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        template: FilePath | None = None,
        output: str | None = None,
        timeout: float | None = None,
        home: FilePath = ".",
    ) -> None:
        if isinstance(arguments, str) or not arguments:
            raise InputError(f'The command is {arguments!r}. Give a list, such as ["python", "model.py", "{{k}}"].')
        check_timeout(timeout)
        self.given, self.home = [str(argument) for argument in arguments], Path(home).resolve()
        self.output, self.timeout = output, timeout
        self.template_name = Path(template).name if template else None
        # Latin-1 maps bytes to themselves, so a template keeps its encoding and line ends.
        self.template = read_bytes(self.home / template).decode("latin_1") if template else ""
        self.files = {
            argument: self.home / argument
            for argument in self.given
            if _is_file(self.home / argument)
            and Path(argument) != Path(output or "")
            and not (template and Path(argument).name == self.template_name)
        }
        program = self.given[0]
        fallback = sys.executable if program in ("python", "python3") else None
        if not (found := self.files.get(program) or shutil.which(program) or fallback):
            raise InputError(f"The command's program {program!r} is not in {self.home} or on the PATH. Give its path.")
        self.program = str(Path(found).absolute())

    def check_receives(self, names: Sequence[str]) -> None:
        used = _PLACEHOLDER.findall(" ".join([*self.given, self.template]))
        if unused := [name for name in names if name not in used]:
            raise InputError(f"The command never receives {unused[0]}. Put {{{unused[0]}}} in it or in its template.")

    def identity(self, names: Sequence[str], x: Array) -> Identity:
        self.check_receives(names)
        files = [Path(self.program), *self.files.values()]
        files += [found for file in self.files.values() if file.suffix == ".py" for found in script_files(file)]
        for option, name in pairwise(self.given):
            if option == "-m" and Path(self.program).name.startswith("python"):
                files += module_files(f"{name}.__main__", self.home)
        return [repr((self.given, self.output)), self.template, *dict.fromkeys(files)]

    def run(self, case: Case) -> tuple[Array, Array]:
        values = {"seed": case.seed, **case.values}

        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)

        case.folder.mkdir(parents=True)
        if self.template_name:
            (case.folder / self.template_name).write_bytes(filled(self.template).encode("latin_1"))
        try:
            arguments = [
                _lent(self.files[argument], case.folder / _COPIES / str(k))
                if argument in self.files
                else filled(argument)
                for k, argument in enumerate(self.given[1:])
            ]
            execute([self.program, *arguments], case.folder, self.timeout)
        finally:
            shutil.rmtree(case.folder / _COPIES, ignore_errors=True)
        if not (table := case.folder / (self.output or STDOUT)).is_file():
            raise RunError("incomplete", f"it wrote no {self.output}")
        return parse_curve(read_bytes(table).decode("utf_8_sig", errors="replace"), case.columns)


def _lent(file: Path, folder: Path) -> str:
    """The path under which a run gets `file`: a copy in `folder`, amid links to the neighbours it may include."""
    if file.suffix.lower() in _SCRIPTS:
        return str(file)
    folder.mkdir(parents=True)
    shutil.copy2(file, folder)
    for neighbour in file.parent.iterdir():
        with suppress(OSError):  # the copy has the name already, or Windows allows no links
            (folder / neighbour.name).symlink_to(neighbour)
    return str(folder / file.name)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # an argument too long to be a name
        return False
