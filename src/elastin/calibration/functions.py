"""A Python function as a simulator.

It takes the parameters by name. If it has one more required argument, or one named as the data's input, that gets
the inputs; one called `seed` gets the run's seed. It returns the outputs at those inputs, a pair (inputs, outputs),
or a table with the data's two columns.
"""

import inspect
import pickle
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import cloudpickle
import numpy as np

from elastin.calibration.printed import without_unit
from elastin.calibration.processes import check_timeout, in_own_process
from elastin.calibration.simulators import Case, Identity, RunError
from elastin.calibration.sources import module_files, script_files
from elastin.support import Array, FilePath, InputError


class Function:
    """A callable, or "module:name" with the module in `home` or installed.

    A function that is given by name, or has a `timeout` in seconds, runs in a process of its own, so that the study
    survives whatever it does.
    """

    def __init__(self, function: Callable | str, *, timeout: float | None = None, home: FilePath = ".") -> None:
        check_timeout(timeout)
        if not (all(function.partition(":")) if isinstance(function, str) else callable(function)):
            raise InputError(f'The function is {function!r}. Give a callable, or its place as "module:name".')
        self.function, self.timeout, self.home = function, timeout, Path(home).resolve()
        if isinstance(function, str) and not module_files(module := function.partition(":")[0], self.home):
            raise InputError(f"The function's module {module!r} is not in {self.home} or installed. Check its name.")

    def identity(self, names: Sequence[str], x: Array) -> Identity:
        if isinstance(self.function, str):
            return [self.function, x.tobytes(), *module_files(self.function.partition(":")[0], self.home)]
        try:
            pickled = cloudpickle.dumps(self.function)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f'The function cannot be pickled ({error}). Give it as "module:name".') from error
        return [pickled, x.tobytes(), *self._files_of(self.function)]

    def _files_of(self, function: Callable) -> list[Path]:
        """A pickle holds the code of the main script's functions, but only the names of a module's."""
        inner = function.func if isinstance(function, partial) else function
        if (module := getattr(inner, "__module__", None) or "__main__") != "__main__":
            return module_files(module, self.home)
        script = Path(getattr(sys.modules["__main__"], "__file__", ""))
        return script_files(script.absolute())[1:] if script.is_file() else []

    def run(self, case: Case) -> tuple[Array, Array]:
        if callable(self.function) and self.timeout is None:
            return _call(self.function, case)
        return in_own_process(partial(_call, self.function), case, self.timeout, self.home)


def _call(given: Callable | str, case: Case) -> tuple[Array, Array]:
    function = resolve_name(given) if isinstance(given, str) else given
    arguments: dict[str, Array] = dict(case.values)
    for name, slot in inspect.signature(function).parameters.items():
        required = slot.default is slot.empty and slot.kind not in (slot.VAR_POSITIONAL, slot.VAR_KEYWORD)
        if name == "seed":
            arguments[name] = case.seed
        elif name not in arguments and (required or name == without_unit(case.columns[0])):
            if len(arguments.keys() - {"seed", *case.values}):
                raise TypeError(f"the function takes {name!r}, which is no parameter. Give it a prior or a default")
            arguments[name] = case.x.copy()
    result = function(**arguments)
    if hasattr(result, "keys"):
        result = [result[name if name in result else without_unit(name)] for name in case.columns]
    curve = np.atleast_1d(np.asarray(result, float))
    if curve.shape == case.x.shape:
        return case.x, curve
    if curve.ndim != 2 or len(curve) != 2:
        raise RunError("incomplete", f"it returned shape {curve.shape}, not {case.x.shape} or (inputs, outputs)")
    return curve[0], curve[1]
