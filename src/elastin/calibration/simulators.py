"""What a simulator is, and how its runs become records."""

import errno
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

from elastin.support import Array, ElastinError

Identity: TypeAlias = Sequence[str | bytes | Path]
"""A path stands for its file's contents."""

_NO_SPACE = (os.strerror(errno.ENOSPC), "quota exceeded")


class RunError(Exception):
    """A run without a curve. Its arguments are the status (crashed, timeout, not finite, incomplete) and cause."""


@dataclass(frozen=True, eq=False)
class Case:
    """One run: the parameters' `values`, the inputs `x` at which the data need outputs, and a folder not yet made.

    `columns` names the data's input and output. A `repeat` measures run-to-run variability, so it should draw anew
    whatever the simulator usually keeps fixed.
    """

    values: dict[str, float]
    x: Array
    columns: tuple[str, str]
    seed: int
    folder: Path
    repeat: bool = False


@runtime_checkable
class Simulator(Protocol):
    def identity(self, names: Sequence[str], x: Array) -> Identity:
        """Whatever determines the results for parameters of these names. Runs are reused while it stays the same."""

    def run(self, case: Case) -> tuple[Array, Array]:
        """The inputs and outputs of one curve, which is interpolated to the data's inputs."""


@dataclass(frozen=True, eq=False)
class Task:
    """From a run's number to its curve or its failure. It lives here so that workers need not import a sampler.

    A full disk says nothing about the run's parameters. So it stops the study, and the run is not recorded.
    """

    simulator: Simulator
    cases: Mapping[int, Case]

    def __call__(self, run: int) -> dict[str, Array]:
        case, start = self.cases[run], time.perf_counter()
        shutil.rmtree(case.folder, ignore_errors=True)
        result = self._outcome(case)
        if "failure" in result and any(words in result["failure"][1] for words in _NO_SPACE):
            raise ElastinError(f"{case.folder}: the disk is full. Free space and run again: finished runs are kept.")
        return {**result, "seconds": time.perf_counter() - start}

    def _outcome(self, case: Case) -> dict[str, Array]:
        try:
            x, y = self.simulator.run(case)
            return {"x": list(map(float, x)), "y": list(map(float, y))}
        except RunError as error:
            return {"failure": error.args}
        except Exception as error:
            return {"failure": ("crashed", " ".join(f"{type(error).__name__}: {error}".split())[:300])}
